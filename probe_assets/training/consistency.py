"""The loss of a retrain: match the labels, ignore a patch, and keep what the parent knew."""

import random
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from probe_assets.settings.project import TrainingSettings
from probe_assets.training.head import Outputs
from probe_assets.training.patchers import Patcher, painted
from probe_assets.training.separation import FAINTEST_SCORE, confusion

_BOX_GAIN, _CLASS_GAIN = 7.5, 0.5
"""As in Ultralytics' own loss, so that a weight of 1 counts about as much as the labels."""
_FORGETTING_GAIN, _MOST_CLASS_WEIGHT = 2.0, 10.0
_AIMED_AT_CLASSES = 0.6
"""With separation, the share of batches whose patches are aimed to confuse classes."""

Batch = dict[str, Any]
"""Ultralytics' batch, with a `View` of each image under `views`.

`familiar` has the positions of the images that are neither cases nor of a new camera.
"""


class LabelLoss:
    """Ultralytics' loss, on the outputs that the labels speak of."""

    def __init__(self, network: Any, outputs: Outputs) -> None:
        self._criterion, self._outputs = network.init_criterion(), outputs

    def __call__(self, answer: Any, batch: Batch) -> tuple[torch.Tensor, Any]:
        losses, items = self._criterion(self._outputs.as_labelled(answer), batch)
        return losses.sum(), items

    def update(self) -> None:
        """After each epoch, YOLO26 shifts weight from one of its heads to the other."""
        if hasattr(self._criterion, "update"):
            self._criterion.update()


class ConsistencyLoss(LabelLoss):
    """With a patcher, it shows the network each batch once more, patched.

    Labels are too loose to teach that a box should not move at all, so the patched answer is also
    held to the clean one. That alone blurs the boxes, so both are held to the parent's too.
    """

    def __init__(
        self,
        network: Any,
        parent: Any,
        outputs: Outputs,
        patcher: Patcher | None,
        settings: TrainingSettings,
    ) -> None:
        """`parent` is `network` as it starts."""
        super().__init__(network, outputs)
        self._network, self._parent = network, parent
        self._patcher, self._settings = patcher, settings

    def __call__(self, answer: Any, batch: Batch) -> tuple[torch.Tensor, Any]:
        images, answers = batch["img"], [answer]
        loss, items = super().__call__(answer, batch)
        aim, gaps, separation = loss, images.new_zeros(()), self._settings.separation
        if separation:
            confused = confusion(self._outputs.as_labelled(answer), batch)
            gaps += separation * confused
            aim = confused if random.random() < _AIMED_AT_CLASSES else loss
        if self._patcher:
            gradients = None
            if self._patcher.needs_gradient:
                (gradients,) = torch.autograd.grad(aim, images, retain_graph=True)
            patched = self._network(painted(images, batch["views"], self._patcher, gradients))
            if separation:
                gaps += separation * confusion(self._outputs.as_labelled(patched), batch)
            answers.append(patched)
            loss = loss + super().__call__(patched, batch)[0]
            gaps += self._settings.consistency * disagreement(patched, _fixed(answer), slice(None))
        return loss + len(images) * (gaps + self._from_the_parent(answers, batch)), items

    def _from_the_parent(self, answers: list[Any], batch: Batch) -> torch.Tensor | float:
        """Nothing else keeps a class that has no labels, so that is held whatever the setting."""
        weight, known, held = (
            self._settings.distillation,
            self._outputs.inherited,
            batch["familiar"],
        )
        if not weight:
            weight, known = 1.0, self._outputs.untaught
        if not (known and held):
            return 0.0
        with torch.no_grad():
            _, parents = self._parent(batch["img"][held])
        gaps = [disagreement(_of_images(answer, held), parents, known) for answer in answers]
        gaps.append(_FORGETTING_GAIN * forgetting(_of_images(answers[0], held), parents, known))
        return weight * torch.stack(gaps).sum()


def disagreement(answer: Any, reference: Any, classes: list[int] | slice) -> torch.Tensor:
    """How far scores differ, and boxes too where the reference sees something, per object seen."""
    if "boxes" not in answer:
        return torch.stack([disagreement(answer[k], reference[k], classes) for k in answer]).mean()
    scores, wanted_scores = (head["scores"][:, classes].sigmoid() for head in (answer, reference))
    edges, wanted_edges = (_edges(head["boxes"]) for head in (answer, reference))
    seen = wanted_scores.detach().amax(dim=1)
    seen = seen * (seen > FAINTEST_SCORE)
    sides = (wanted_edges.detach().sum(dim=1) / 2).clamp(min=0.5)
    moved = ((edges - wanted_edges).abs().sum(dim=1) / sides * seen).sum()
    rescored = (scores - wanted_scores).abs().sum()
    gap: torch.Tensor = (_BOX_GAIN * moved + _CLASS_GAIN * rescored) / seen.sum().clamp(min=1)
    return gap


def forgetting(answer: Any, reference: Any, classes: list[int]) -> torch.Tensor:
    """Cross-entropy with the reference's scores, per object seen, with rare classes weighted up.

    `disagreement` has no gradient left once a score has faded, and a common class drowns it.
    """
    if "scores" not in answer:
        return torch.stack([forgetting(answer[k], reference[k], classes) for k in answer]).mean()
    wanted = reference["scores"][:, classes].sigmoid()
    seen = (wanted * (wanted > FAINTEST_SCORE)).sum(dim=(0, 2))
    weights = (seen.mean() / seen.clamp(min=1)).clamp(1, _MOST_CLASS_WEIGHT)[:, None]
    loss = binary_cross_entropy_with_logits(
        answer["scores"][:, classes], wanted, weights, reduction="sum"
    )
    gap: torch.Tensor = loss / seen.sum().clamp(min=1)
    return gap


def _fixed(answer: Any) -> Any:
    if "boxes" not in answer:
        return {head: _fixed(answer[head]) for head in answer}
    return {part: answer[part].detach() for part in ("boxes", "scores")}


def _of_images(answer: Any, images: list[int]) -> Any:
    if "boxes" not in answer:
        return {head: _of_images(answer[head], images) for head in answer}
    return {part: answer[part][images] for part in ("boxes", "scores")}


def _edges(boxes: torch.Tensor) -> torch.Tensor:
    """Each anchor's distance to four edges. Before YOLO26, each is a distribution over bins."""
    bins: torch.Tensor = boxes.unflatten(1, (4, -1))
    if bins.shape[2] == 1:
        return boxes
    return (bins.softmax(dim=2) * torch.arange(bins.shape[2]).to(boxes)[:, None]).sum(dim=2)
