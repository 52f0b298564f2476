"""The layouts in which YOLO-family networks, in PyTorch or ONNX, give their boxes."""

from enum import Enum

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats
from probe_assets.core.boxes import corners_from_centres
from probe_assets.detectors.decoding import best_classes

_ROUNDING = 1e-2
NOISE = 0.05
"""Weaker rows may be padding, whose boxes and classes mean nothing."""


class Layout(Enum):
    """Mask coefficients or keypoints may follow the fields that are named."""

    ANCHORS = "a column an anchor, of centre, size and class scores"
    ANCHOR_ROWS = "rows of centre, size and class scores"
    OBJECTNESS = "rows of centre, size, objectness and class scores"
    FINISHED = "rows of corners, confidence and class"
    QUERIES = "rows of centre and size in 0..1, confidence and class"
    QUERY_SCORES = "rows of centre and size in 0..1, and class scores"

    @property
    def needs_nms(self) -> bool:
        return self in (Layout.ANCHORS, Layout.ANCHOR_ROWS, Layout.OBJECTNESS)

    @property
    def has_class_ids(self) -> bool:
        return self in (Layout.FINISHED, Layout.QUERIES)

    @property
    def is_detr(self) -> bool:
        return self in (Layout.QUERIES, Layout.QUERY_SCORES)


def proposals(
    output: Floats, layout: Layout, classes: int, input_hw: tuple[int, ...]
) -> Detections:
    """One image's raw output, as rows of corners in the input's pixels, confidence and class."""
    rows = output.T if layout is Layout.ANCHORS else output
    if layout is Layout.FINISHED:
        return rows[:, :6].astype(np.float64)
    xyxy = corners_from_centres(rows[:, :4])
    if layout.is_detr:
        xyxy = xyxy * (input_hw[::-1] * 2)
    if layout is Layout.QUERIES:
        return np.hstack([xyxy, rows[:, 4:6]])
    if layout is Layout.OBJECTNESS:
        return best_classes(xyxy, rows[:, 5 : 5 + classes] * rows[:, 4:5])
    return best_classes(xyxy, rows[:, 4 : 4 + classes])


def implausible(rows: Detections, classes: int, input_hw: tuple[int, ...]) -> str | None:
    """Why these cannot be proposals, as happens when an output is read in the wrong layout."""
    if not np.isfinite(rows).all():
        return "some values are not finite"
    if ((rows[:, CONFIDENCE] < -_ROUNDING) | (rows[:, CONFIDENCE] > 1 + _ROUNDING)).any():
        return "scores lie outside 0 to 1"
    scored = rows[rows[:, CONFIDENCE] > NOISE]
    if not np.isin(scored[:, CLASS], np.arange(classes)).all():
        return f"class ids are not whole numbers from 0 to {classes - 1}"
    if not len(scored):
        return None
    # A sound model may give a few odd boxes, so most of them decide.
    sizes, centres = scored[:, 2:4] - scored[:, :2], (scored[:, 2:4] + scored[:, :2]) / 2
    if (sizes < 0).any(axis=1).mean() > 0.5:
        return "most boxes end before they begin"
    if (np.abs(centres) > 2 * max(input_hw)).any(axis=1).mean() > 0.5:
        return "most boxes lie far outside the image"
    if (np.abs(centres) <= 1.5).all(axis=1).mean() > 0.5:
        return "most boxes lie in the first pixel, so they are not in pixels"
    return None
