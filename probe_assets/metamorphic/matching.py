"""Pair detections with boxes of the clean image, across a change of geometry."""

import numpy as np

from probe_assets.catalogue.trial import Trial
from probe_assets.core.arrays import Floats, Integers, Mask, Truth
from probe_assets.evaluation.matching import FALSE, IGNORED, MATCH_IOU, NO_CROWDS, match
from probe_assets.faults.scenarios.geometry import moved_boxes


def pair_up(
    boxes: Floats, trial: Trial, iou: float = MATCH_IOU, crowds: Truth = NO_CROWDS
) -> tuple[Integers, Mask, Mask]:
    """What each detection takes, as in `match`; which boxes are lost; and which are excused."""
    overlap = trial.overlap(boxes)
    required = overlap.iou * ~overlap.excused[:, None]
    crowds = np.hstack([moved_boxes(crowds, trial.matrix), crowds[:, 4:]])
    taken = match(boxes, trial.found, crowds, iou, required.T)[:, 0]
    taken[(taken == FALSE) & (overlap.iou[overlap.excused] >= iou).any(axis=0)] = IGNORED
    return taken, ~np.isin(np.arange(len(boxes)), taken) & ~overlap.excused, overlap.excused
