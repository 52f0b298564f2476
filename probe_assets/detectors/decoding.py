"""From a network's proposals to detections. Unlike Ultralytics' NMS, this has no time limit."""

import cv2
import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats
from probe_assets.core.errors import ProbeError
from probe_assets.settings.model import MOST_DETECTIONS, ModelSettings

_SMALLEST_STOCK_CAP = 100
"""A model built to give fewer detections than DETR's is meant to fill them."""


def require_numbers(output: Floats, origin: str) -> None:
    """NaN passes no threshold, so its objects would count as missed."""
    if np.isnan(output).any():
        remedy = "Check its weights, and whether it overflows in half precision."
        raise ProbeError(origin, "gives NaN", remedy)


def nms_used(settings: ModelSettings, is_run: bool) -> dict[str, float | bool | None]:
    """For a detector's `preprocessing`. The IoU is None where no NMS is added to the model."""
    return {
        "nms_iou": settings.nms_threshold if is_run else None,
        "agnostic_nms": is_run and settings.agnostic_nms,
    }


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
    """Greedy NMS, most confident first."""
    ranked = above_floor(detections, settings)[:MOST_DETECTIONS]
    # OpenCV keeps classes apart by shifting their boxes, which takes coordinates from 0 up.
    corners = ranked[:, :2] - ranked[:, :2].min(initial=0)
    kept = cv2.dnn.NMSBoxesBatched(
        np.hstack([corners, ranked[:, 2:4] - ranked[:, :2]]).tolist(),
        ranked[:, CONFIDENCE].tolist(),
        (ranked[:, CLASS] * (not settings.agnostic_nms)).astype(int).tolist(),
        score_threshold=0,
        nms_threshold=settings.nms_threshold,
    )
    return capped(ranked[np.asarray(kept, int)], settings)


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
