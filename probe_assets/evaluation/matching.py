"""The one way in which detections are paired with objects: COCO's."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections, Integers, Mask, Truth
from probe_assets.core.boxes import areas, pairwise_iou, pairwise_shared_area

MATCH_IOU = 0.5
FALSE, IGNORED = -1, -2
"""Of a detection that takes no object. The labels cannot refute one that is ignored."""
NO_CROWDS: Truth = np.zeros((0, 5))


def match(
    truth: Truth, detections: Detections, crowds: Truth = NO_CROWDS, ious: ArrayLike = MATCH_IOU
) -> Integers:
    """Detections x IoUs: the row of `truth` that each takes, or `FALSE`, or `IGNORED`.

    The surer detection chooses first, among the objects of its class, so raising the confidence
    threshold afterwards changes no pair. One that takes nothing is ignored if it lies in a crowd
    of its class, or if its class is negative, which means that the dataset does not label it.
    """
    ious = np.atleast_1d(ious)
    shared = pairwise_shared_area(detections, crowds) * (
        same_class(detections, crowds) | (crowds.shape[1] == 4)
    )
    in_crowd = shared.max(axis=1, initial=0) / np.maximum(areas(detections), 1e-9)
    taken = np.where((in_crowd[:, None] >= ious) | (detections[:, CLASS, None] < 0), IGNORED, FALSE)
    overlaps = pairwise_iou(detections, truth) * same_class(detections, truth)
    free = np.ones((len(ious), len(truth)), dtype=bool)
    ranked = np.argsort(-detections[:, CONFIDENCE], kind="stable")
    for row in ranked[overlaps.max(axis=1, initial=0)[ranked] >= ious.min()]:
        offered = overlaps[row] * free
        hits = offered.max(axis=1) >= ious
        taken[row, hits] = offered.argmax(axis=1)[hits]
        free[hits, taken[row, hits]] = False
    return taken


def same_class(first: Truth | Detections, second: Truth | Detections) -> Mask:
    """Of every row of `first` with every row of `second`."""
    rows, columns = first[:, CLASS, None], second[:, CLASS]
    return np.asarray((rows == columns) | (rows == ANY_CLASS) | (columns == ANY_CLASS))


def are_false(truth: Truth, detections: Detections, crowds: Truth = NO_CROWDS) -> Mask:
    """Which take no object, duplicates and parts of one included, whatever their confidence."""
    return np.asarray(match(truth, detections, crowds)[:, 0] == FALSE)


def pair_detections(first: Detections, second: Detections, iou: float = MATCH_IOU) -> Integers:
    """For each of `first`, the row of `second` that it pairs with, or a negative number."""
    return match(second, first, ious=iou)[:, 0]


def false_rate(false_detections: int, objects_per_image: Iterable[int]) -> float:
    """Per labelled object, an empty frame counting as one."""
    return false_detections / sum(max(objects, 1) for objects in objects_per_image)
