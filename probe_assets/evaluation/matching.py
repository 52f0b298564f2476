"""The one way in which detections are paired with objects: COCO's."""

import numpy as np
from numpy.typing import ArrayLike

from probe_assets.core.arrays import (
    ANY_CLASS,
    CLASS,
    CONFIDENCE,
    Detections,
    Floats,
    Integers,
    Mask,
    Truth,
)
from probe_assets.core.boxes import areas, overlapping_pairs, pairwise_shared_area

MATCH_IOU = 0.5
FALSE, IGNORED = -1, -2
"""Of a detection that takes no object. The labels cannot refute one that is ignored."""
NO_CROWDS: Truth = np.zeros((0, 5))


def match(
    truth: Truth,
    detections: Detections,
    crowds: Truth = NO_CROWDS,
    ious: ArrayLike = MATCH_IOU,
    overlaps: Floats | None = None,
) -> Integers:
    """Detections x IoUs: the row of `truth` that each takes, or `FALSE`, or `IGNORED`.

    The surer detection chooses first, among the objects of its class, so raising the confidence
    threshold afterwards changes no pair. One that takes nothing is ignored if it lies in a crowd
    of its class, or if its class is negative, which means that the dataset does not label it.
    Give `overlaps`, detections x objects, where plain IoU is not the measure.
    """
    ious = np.atleast_1d(ious)
    shared = pairwise_shared_area(detections, crowds)
    shared *= same_class(detections[:, None], crowds)
    in_crowd = shared.max(axis=1, initial=0) / np.maximum(areas(detections), 1e-9)
    taken = np.where((in_crowd[:, None] >= ious) | (detections[:, CLASS, None] < 0), IGNORED, FALSE)

    if overlaps is None:
        rows, columns, iou = overlapping_pairs(detections, truth)
    else:
        (rows, columns), iou = overlaps.nonzero(), overlaps[overlaps > 0]
    order = np.lexsort((-iou, rows, -detections[rows, CONFIDENCE]))
    order = order[same_class(detections[rows[order]], truth[columns[order]])]
    for level, least in enumerate(ious):
        offered = order[iou[order] >= least]
        chosen = _first_come(rows[offered].tolist(), columns[offered].tolist())
        taken[[*chosen], level] = [*chosen.values()]
    return taken


def same_class(first: Truth | Detections, second: Truth | Detections) -> Mask:
    """Row by row; `first[:, None]` gives every pair."""
    own, other = first[..., CLASS], second[..., CLASS]
    return np.asarray((own == other) | (own == ANY_CLASS) | (other == ANY_CLASS))


def are_false(truth: Truth, detections: Detections, crowds: Truth = NO_CROWDS) -> Mask:
    """Which take no object, duplicates and parts of one included, whatever their confidence."""
    return np.asarray(match(truth, detections, crowds)[:, 0] == FALSE)


def pair_detections(first: Detections, second: Detections, iou: float = MATCH_IOU) -> Integers:
    """For each of `first`, the row of `second` that it pairs with, or a negative number."""
    return match(second, first, ious=iou)[:, 0]


def _first_come(rows: list[int], columns: list[int]) -> dict[int, int]:
    chosen, gone = {}, set()
    for row, column in zip(rows, columns, strict=True):
        if row not in chosen and column not in gone:
            chosen[row] = column
            gone.add(column)
    return chosen
