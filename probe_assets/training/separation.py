"""Keep classes apart, for a parent that mostly fails by taking one for another.

Ultralytics scores each class alone, and only a few anchors learn an object's class. One of the rest
that favours a wrong class makes the object `ambiguous`, at almost no cost in that loss.
"""

from typing import Any

import pandas as pd
import torch

from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import PATCH, PATCHES
from probe_assets.settings.project import TrainingSettings

FAINTEST_SCORE = 0.05
_WEIGHT = 2.0
_TEMPERATURE = 2.0
"""Above 1, so that a class which already wins is still pushed to win by more."""


def with_separation(settings: TrainingSettings, failures: pd.DataFrame) -> TrainingSettings:
    """Unless the user has set it, it is on when most failures are of a wrong class.

    Patches decide where there are any. Everyday faults mostly hide objects, and would outvote them.
    """
    if settings.separation is not None:
        return settings
    if (by_patch := failures["kind"].isin([PATCH, PATCHES])).any():
        failures = failures[by_patch]
    confused = failures["verdict"].isin([Verdict.AMBIGUOUS, Verdict.MISCLASSIFIED]).sum()
    weight = _WEIGHT if 2 * confused > len(failures) else 0.0
    return settings.model_copy(update={"separation": weight})


def confusion(answer: Any, batch: dict[str, Any]) -> torch.Tensor:
    """Cross-entropy among the classes, over every anchor in a labelled box that sees something."""
    if "scores" not in answer:
        return torch.stack([confusion(head, batch) for head in answer.values()]).mean()
    logits = answer["scores"]
    anchors = torch.cat([_cell_centres(grid) for grid in answer["feats"]])
    boxes = batch["bboxes"][:, None]
    inside = ((anchors - boxes[..., :2]).abs() <= boxes[..., 2:] / 2).all(dim=2)
    owners = batch["batch_idx"].long(), batch["cls"].flatten().long()
    # Where boxes overlap, the class of either is right.
    right = torch.zeros_like(logits).index_put_(owners, inside.to(logits), accumulate=True) > 0
    seen = logits.detach().amax(dim=1).sigmoid()
    seen = seen * (seen > FAINTEST_SCORE) * right.any(dim=1)
    belief = ((logits / _TEMPERATURE).softmax(dim=1) * right).sum(dim=1)
    loss: torch.Tensor = (-(belief + 1e-9).log() * seen).sum() / seen.sum().clamp(min=1)
    return loss


def _cell_centres(grid: torch.Tensor) -> torch.Tensor:
    """Rows of `x y`, as shares of the image, in the order of a head's anchors."""
    ys, xs = ((torch.arange(side, device=grid.device) + 0.5) / side for side in grid.shape[2:])
    return torch.cartesian_prod(ys, xs).flip(1)
