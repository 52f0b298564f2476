"""Why a search's score may say little about the model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Floats
from probe_assets.core.boxes import sides
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import LoadedModel
from probe_assets.search.scores import LOWEST_BUDGET

_FEWEST_PIXELS = 8
"""A YOLO's finest grid has a cell for every eight."""
_WORTH_SAYING = 0.2
"""A share of the objects."""


def caveats(objects: pd.DataFrame, samples: Sequence[Sample], model: LoadedModel) -> Iterator[str]:
    name, is_right = model.model.name, objects["clean_verdict"] == Verdict.CORRECT
    if not is_right.any():
        yield (
            f"{name} gets no object right on clean images, so there is nothing to break. The "
            "likely causes are a wrong --imgsz, classes in another order than the labels' (see "
            "`model.classes`), labels that belong to other images, and an export whose input or "
            "output is not as Ultralytics writes it."
        )
    seen = _sides_as_seen(samples, model)
    if len(seen) and (tiny := np.mean(seen < _FEWEST_PIXELS)) >= _WORTH_SAYING:
        yield (
            f"{tiny:.0%} of the objects shrink to under {_FEWEST_PIXELS} px at the input of "
            f"{name}; the median is {np.median(seen):.1f} px. Raise --imgsz, or use --tile if the "
            "detector runs on tiles."
        )
    at_floor = is_right & (objects["breaking_budget"] <= LOWEST_BUDGET)
    if at_floor.any() and at_floor.sum() >= _WORTH_SAYING * is_right.sum():
        yield (
            f"On {name}, {at_floor.sum()} objects break under a patch so small beside the frame "
            "that it scores 0. On large frames read `object_budget`, or use --faults everyday."
        )


def _sides_as_seen(samples: Sequence[Sample], model: LoadedModel) -> Floats:
    """In the pixels of the model's input, where its size is known."""
    if not (imgsz := model.preprocessing.get("imgsz")):
        return np.zeros(0)
    tile = model.model.settings.tile or np.inf
    return np.concatenate(
        [sides(s.truth) * imgsz / min(max(s.height, s.width), tile) for s in samples]
    )
