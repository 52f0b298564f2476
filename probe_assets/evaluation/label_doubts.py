"""Labels that the model contradicts, most doubtful first."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np
import pandas as pd

from probe_assets.core.arrays import (
    ANY_CLASS,
    CLASS,
    CONFIDENCE,
    Detections,
    Floats,
    Integers,
    Truth,
)
from probe_assets.core.boxes import pairwise_iou, sides
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.evaluation.matching import IGNORED, MATCH_IOU, match, same_class
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.execution.unit import Row
from probe_assets.storage.records import Record

LABEL_DOUBTS = "label_doubts"
SUGGESTED_BOX = [f"suggested_{edge}" for edge in BOX_COLUMNS]
_COLUMNS = {
    **dict.fromkeys(("image", "kind"), "str"),
    **dict.fromkeys((*BOX_COLUMNS, "score"), "float64"),
    **dict.fromkeys(("image_sha256", "labelled_class", "suggested_class"), "str"),
    **dict.fromkeys(SUGGESTED_BOX, "float64"),
}
STRONG = 0.5
_LEAST_SCORE = 0.1
_MOST_LISTED = 100
_NEAR_IOU = 0.1
_MISSING_WEIGHT = 0.85
"""With no label beside it, a detection may be of nothing at all."""
_LOOSE_IOUS = (0.5, 0.75)
"""A box is wholly in doubt up to the first, and not at all from the second."""
_REPEATED_IOUS = (0.7, 0.9)


class DoubtKind(StrEnum):
    MISSING = "missing"
    CLASS = "class"
    BOX = "box"
    REPEATED = "repeated"


class LabelDoubt(Record):
    image: str
    kind: DoubtKind
    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    labelled_class: str | None
    suggested_class: str | None


def first_doubts(doubts: pd.DataFrame) -> list[LabelDoubt]:
    first = doubts.head(_MOST_LISTED).replace({np.nan: None})
    return [*map(LabelDoubt.model_validate, first.to_dict("records"))]


def label_doubts(predictions: Predictions) -> pd.DataFrame:
    """The box is the label's, or for a missing label the model's. A score ranks, from 0 to 1."""
    rows = [row for image in predictions for row in _doubts(image) if row["score"] >= _LEAST_SCORE]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _doubts(image: ImagePredictions) -> Iterator[Row]:
    # Every label, since an object of a class that the model lacks is not unlabelled.
    labels = image.sample.truth
    among_labels = np.tril(pairwise_iou(labels, labels), -1).max(axis=1, initial=0)
    repeats = np.interp(among_labels, _REPEATED_IOUS, (0, 1))
    for row in np.flatnonzero(repeats).tolist():
        yield _row(image, DoubtKind.REPEATED, repeats[row], labels[row], None)

    found = image.clean[(image.clean[:, CONFIDENCE] >= _LEAST_SCORE) & (image.taken != IGNORED)]
    overlaps, is_same = pairwise_iou(found, labels), same_class(found[:, None], labels)
    support = (found[:, CONFIDENCE, None] * (is_same & (overlaps >= MATCH_IOU))).max(0, initial=0)
    is_surer = found[:, CONFIDENCE, None] < found[:, CONFIDENCE]
    explained = np.hstack([overlaps, pairwise_iou(found, found) * is_surer]).max(axis=1, initial=0)
    is_known = image.classes.in_scope(labels)
    for row, column in enumerate(_labels_of(found, labels)):
        detection, sure = found[row], found[row, CONFIDENCE]
        if column < 0:
            unexplained = np.interp(explained[row], (0.2, 0.7), (1, 0))
            yield _row(
                image, DoubtKind.MISSING, _MISSING_WEIGHT * sure * unexplained, None, detection
            )
        elif is_same[row, column]:
            looseness = np.interp(overlaps[row, column], _LOOSE_IOUS, (1, 0))
            # A detection that is larger than its label has often joined two objects.
            labelled, detected = sides(np.array([labels[column, :4], detection[:4]]))
            score = sure * looseness * min(labelled / detected, 1)
            yield _row(image, DoubtKind.BOX, score, labels[column], detection)
        elif is_known[column]:
            score = np.sqrt(sure) * (1 - support[column])  # Models seldom mistake a class.
            yield _row(image, DoubtKind.CLASS, score, labels[column], detection)


def _labels_of(found: Detections, labels: Truth) -> Integers:
    """Each detection's label: one of any class that it fits, or else a free one of its own."""
    of_any_class = np.insert(labels[:, :4], 4, ANY_CLASS, axis=1)
    taken = match(of_any_class, found)[:, 0]
    left, free = taken < 0, np.setdiff1d(np.arange(len(labels)), taken)
    nearby = match(labels[free], found[left], ious=_NEAR_IOU)[:, 0]
    taken[np.flatnonzero(left)[nearby >= 0]] = free[nearby[nearby >= 0]]
    return taken


def _row(
    image: ImagePredictions,
    kind: DoubtKind,
    score: float,
    label: Floats | None,
    found: Floats | None,
) -> Row:
    row: Row = {"image": image.sample.name, "image_sha256": image.sample.sha256}
    row |= {"kind": kind.value, "score": score}
    if found is not None:
        row |= dict(zip([*BOX_COLUMNS, *SUGGESTED_BOX], np.tile(found[:4], 2), strict=True))
        row["suggested_class"] = image.classes.names[int(found[CLASS])]
    if label is not None:
        row |= dict(zip(BOX_COLUMNS, label[:4], strict=True))
        row["labelled_class"] = image.classes.names[int(label[CLASS])]
    return row
