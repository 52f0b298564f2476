"""Two models on the same images: what changed, and whether they give the same boxes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Mask
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.evaluation.intervals import share_interval
from probe_assets.evaluation.matching import pair_detections
from probe_assets.evaluation.predictions import Predictions
from probe_assets.storage.records import Interval, Measure, ModelRecord, Record

SAME_IOU, SAME_CONFIDENCE = 0.9, 0.05
_ALIKE = 0.99
_CHANGED = ["change", "image", "object", "class_name", *BOX_COLUMNS, "old_verdict", "new_verdict"]
_CAUSES = {
    "imgsz": "Their inputs are {} px against {}. Export with the same `imgsz`.",
    "padding": (
        "They pad the image differently. An export of fixed size pads to a square, and one made "
        "with `dynamic=True` does not."
    ),
    "precision": "Their arithmetic is {} against {}.",
    "nms_iou": "Their NMS runs at an IoU of {} against {}.",
    "confidence_floor": "They give no box below a confidence of {} against {}.",
}
_UNSTATED = {"precision": "float32"}


class Agreement(Record):
    boxes: int
    """The confident boxes of both models."""
    share: Measure
    """Of those, the ones that the other model gives too, at nearly that place and confidence."""
    share_interval: Interval
    causes: list[str]
    """Known differences in how the two are run, where their boxes differ."""


def agreement(
    old: Predictions,
    new: Predictions,
    thresholds: Thresholds,
    models: tuple[ModelRecord, ModelRecord],
) -> Agreement:
    """A box may agree with one just below the threshold, so that a near tie is no difference."""
    agree, groups = list[bool](), list[str]()
    for pair in zip(old, new, strict=True):
        for own, other in (pair, pair[::-1]):
            boxes = own.confident(thresholds)
            boxes = boxes[boxes[:, CLASS] >= 0]
            agree += _are_given(boxes, other.clean).tolist()
            groups += [own.sample.group] * len(boxes)
    share = float(np.mean(agree)) if agree else None
    is_square = all(sample.height == sample.width for sample in new.samples)
    causes = _causes(models[1].preprocessing, models[0].preprocessing, is_square=is_square)
    return Agreement(
        boxes=len(agree),
        share=share,
        share_interval=share_interval(agree, groups) if agree else None,
        causes=[*causes] if share is not None and share < _ALIKE else [],
    )


def changed_objects(old: Predictions, new: Predictions, thresholds: Thresholds) -> pd.DataFrame:
    """Those that are correct on one model alone: the `lost`, and then the `gained`."""
    rows = []
    for before, after in zip(old, new, strict=True):
        earlier = dict(zip(before.objects, before.verdicts(thresholds), strict=True))
        for number, box, now in zip(
            after.objects, after.truth, after.verdicts(thresholds), strict=True
        ):
            was = earlier.get(number, now)
            if (was is Verdict.CORRECT) != (now is Verdict.CORRECT):
                change, name = "gained" if now is Verdict.CORRECT else "lost", after.sample.name
                class_name = new.classes.names[int(box[CLASS])]
                rows.append((change, name, number, class_name, *box[:4], was.value, now.value))
    table = pd.DataFrame(rows, columns=_CHANGED)
    return table.sort_values("change", ascending=False, kind="stable", ignore_index=True)


def _are_given(boxes: Detections, others: Detections) -> Mask:
    paired = pair_detections(boxes, others, SAME_IOU)
    are_given = paired >= 0
    gaps = boxes[are_given, CONFIDENCE] - others[paired[are_given], CONFIDENCE]
    are_given[are_given] = np.abs(gaps) <= SAME_CONFIDENCE
    return are_given


def _causes(new: dict[str, Any], old: dict[str, Any], *, is_square: bool) -> Iterator[str]:
    for key, sentence in _CAUSES.items():
        values = [one.get(key, _UNSTATED.get(key)) for one in (new, old)]
        if None not in values and values[0] != values[1] and not (key == "padding" and is_square):
            yield sentence.format(*values)
