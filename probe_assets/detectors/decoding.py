"""From a network's raw boxes to detections. Unlike Ultralytics' NMS, this has no time limit."""

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats
from probe_assets.core.boxes import pairwise_iou
from probe_assets.settings.model import ModelSettings

MAX_DETECTIONS = 300
_MAX_CANDIDATES = 30_000
_MATRIX_ROWS = 512


def from_class_scores(xyxy: Floats, scores: Floats, settings: ModelSettings) -> Detections:
    """Each anchor proposes its box once, for its best class."""
    rows = np.column_stack([xyxy, scores.max(axis=1), scores.argmax(axis=1)])
    return suppress(rows.astype(np.float64), settings)


def above_floor(detections: Detections, settings: ModelSettings) -> Detections:
    confident = detections[detections[:, CONFIDENCE] > settings.confidence_floor]
    return np.asarray(confident[np.argsort(-confident[:, CONFIDENCE], kind="stable")])


def suppress(detections: Detections, settings: ModelSettings) -> Detections:
    """Greedy class-aware NMS, most confident first."""

    def covers(stronger: Detections, weaker: Detections) -> np.ndarray:
        same_class = stronger[:, CLASS, None] == weaker[:, CLASS]
        return np.asarray(same_class & (pairwise_iou(stronger, weaker) > settings.nms_iou))

    ranked = above_floor(detections, settings)[:_MAX_CANDIDATES]
    kept = ranked[:0]
    for start in range(0, len(ranked), _MATRIX_ROWS):
        block = ranked[start : start + _MATRIX_ROWS]
        alive = covers(kept, block).sum(axis=0) == 0
        for row in range(len(block)):
            if alive[row]:
                alive[row + 1 :] &= ~covers(block[row : row + 1], block[row + 1 :])[0]
        kept = np.vstack([kept, block[alive]])
        if len(kept) >= MAX_DETECTIONS:
            break
    return kept[:MAX_DETECTIONS]
