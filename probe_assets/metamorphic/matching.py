"""Whether a transformed image gave the same detections, and how its detections rank for AP."""

from dataclasses import dataclass

import numpy as np

from probe_assets.core.arrays import CLASS, Detections, Floats, Integers, Mask
from probe_assets.faults.scenarios.geometry import Overlap


@dataclass(frozen=True)
class Pairing:
    lost: Mask
    """Clean detections that are still in the frame, and have no partner."""
    extra: int

    @property
    def matches(self) -> bool:
        return not self.lost.any() and not self.extra


def pair_up(clean: Detections, found: Detections, overlap: Overlap, iou: float) -> Pairing:
    close = overlap.iou >= iou
    allowed = close & (clean[:, CLASS, None] == found[:, CLASS])
    # An excused object must not take the partner of one that is still required.
    worth = allowed * np.where(overlap.excused, 1.0, len(clean) + 1.0)[:, None]
    from scipy.optimize import linear_sum_assignment  # Slow, and every report imports this file.

    rows, columns = linear_sum_assignment(worth, maximize=True)
    paired = allowed[rows, columns]
    lost, extra = ~overlap.excused, close[overlap.excused].sum(axis=0) == 0
    lost[rows[paired]] = False
    extra[columns[paired]] = False
    return Pairing(lost, int(extra.sum()))


def rank_for_precision(truth: Floats, found: Detections, overlap: Overlap, iou: float) -> Integers:
    """For detections by falling confidence: 1 a hit, 0 a false alarm, -1 on an excused object."""
    same_class = truth[:, CLASS, None] == found[:, CLASS]
    candidates = np.where(same_class & (overlap.iou >= iou), overlap.iou, 0)
    free = ~overlap.excused
    outcomes = np.zeros(len(found), dtype=np.int64)
    for column, overlaps in enumerate(candidates.T):
        if (overlaps * free).any():
            free[(overlaps * free).argmax()] = False
            outcomes[column] = 1
        elif overlaps[overlap.excused].any():
            outcomes[column] = -1
    return outcomes
