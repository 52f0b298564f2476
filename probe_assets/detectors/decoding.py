"""From a network's proposals to detections. Unlike Ultralytics' NMS, this has no time limit."""

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.errors import ProbeError
from probe_assets.settings.model import MOST_DETECTIONS, ModelSettings

_MATRIX_ROWS = 512
_SMALLEST_STOCK_CAP = 100
"""A model built to give fewer detections than DETR's is meant to fill them."""


def best_classes(xyxy: Floats, scores: Floats) -> Detections:
    """Each anchor proposes its box once, for its best class."""
    return np.column_stack([xyxy, scores.max(axis=1), scores.argmax(axis=1)]).astype(np.float64)


def every_class(xyxy: Floats, scores: Floats, floor: float) -> Detections:
    """An NMS-free head proposes a box once for each class that passes the floor."""
    anchors, classes = np.nonzero(scores > floor)
    return np.column_stack([xyxy[anchors], scores[anchors, classes], classes]).astype(np.float64)


def above_floor(detections: Detections, settings: ModelSettings) -> Detections:
    confident = detections[detections[:, CONFIDENCE] > settings.confidence_floor]
    return np.asarray(confident[np.argsort(-confident[:, CONFIDENCE], kind="stable")])


def suppress(detections: Detections, settings: ModelSettings) -> Detections:
    """Greedy class-aware NMS, most confident first."""

    def covers(stronger: Detections, weaker: Detections) -> np.ndarray:
        same_class = stronger[:, CLASS, None] == weaker[:, CLASS]
        return np.asarray(same_class & (pairwise_iou(stronger, weaker) > settings.nms_iou))

    ranked = above_floor(detections, settings)[:MOST_DETECTIONS]
    kept = ranked[:0]
    for start in range(0, len(ranked), _MATRIX_ROWS):
        block = ranked[start : start + _MATRIX_ROWS]
        alive = covers(kept, block).sum(axis=0) == 0
        for row in range(len(block)):
            if alive[row]:
                alive[row + 1 :] &= ~covers(block[row : row + 1], block[row + 1 :])[0]
        kept = np.vstack([kept, block[alive]])
        if len(kept) > settings.max_detections:
            break
    return capped(kept, settings)


def capped(ranked: Detections, settings: ModelSettings) -> Detections:
    """The cap may drop only detections too weak to count, or its victims would pass as missed."""
    cap = settings.max_detections
    if len(ranked) > cap and ranked[cap, CONFIDENCE] >= settings.confident:
        cause = f"is {cap}, but an image has more confident detections than that"
        raise ProbeError("model.max_detections", cause, "Raise it in --settings.")
    return ranked[:cap]


def without_nms(
    proposals: Detections, settings: ModelSettings, origin: str, own_cap: int | None
) -> Detections:
    """For a model that gives an object one box, and at most `own_cap` boxes in all."""
    confident = int((proposals[:, CONFIDENCE] >= settings.confident).sum())
    if own_cap and confident >= own_cap >= _SMALLEST_STOCK_CAP:
        cause = f"gives at most {own_cap} detections, and an image needs them all, or more"
        remedy = "Export it with a larger `max_det`, or run it on tiles with `model.tile`."
        raise ProbeError(origin, cause, remedy)
    return capped(above_floor(proposals, settings), settings)
