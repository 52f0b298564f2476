"""Compare boxes across a change of geometry, without knowing the shapes inside them.

A box says only that its object touches all four sides. After a warp, each edge of the object's
new box lies between two bounds: the moved corners outside, and the points that must be touched
inside. A detection is compared with the nearest box within those bounds, and the original box
likewise with the detection moved back. A perfect detector scores 1 on any shape.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Mask
from probe_assets.core.boxes import areas, pairwise_iou

_WHOLE = 0.98
_IN_FRAME = 0.75


@dataclass(frozen=True)
class Overlap:
    iou: Floats
    """Original boxes x detections."""
    excused: Mask
    """Boxes that have left the frame by more than a quarter."""


def overlap_after(
    matrix: Floats | None, boxes: Floats, detections: Floats, frame_hw: tuple[int, ...]
) -> Overlap:
    if matrix is None:
        return Overlap(pairwise_iou(boxes, detections), np.zeros(len(boxes), dtype=bool))
    corners = _moved_corners(boxes, matrix)
    forwards = _iou_with_nearest(corners, detections)
    inverse = np.asarray(np.linalg.inv(matrix), dtype=np.float64)
    backwards = _iou_with_nearest(_moved_corners(detections, inverse), boxes).T
    visible = np.array([_visible_share(outline, frame_hw) for outline in corners])
    # What is left of a cut object can be any part of it, so a detection need only lie within.
    within = _iou_with_nearest(corners, detections, must_span=False)
    iou = np.where(visible[:, None] >= _WHOLE, np.minimum(forwards, backwards), within)
    return Overlap(iou, visible < _IN_FRAME)


def moved_boxes(boxes: Floats, matrix: Floats | None) -> Floats:
    """The outer bounds."""
    corners = _moved_corners(boxes, np.eye(3) if matrix is None else matrix)
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _moved_corners(boxes: Floats, matrix: Floats) -> Floats:
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    moved = corners @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[..., :2] / moved[..., 2:])


def _iou_with_nearest(corners: Floats, others: Floats, *, must_span: bool = True) -> Floats:
    outer_near, outer_far = corners.min(axis=1), corners.max(axis=1)
    inner_near, inner_far = outer_far, outer_near
    if must_span:
        side_ends = np.roll(corners, 1, axis=1)
        inner_near = np.maximum(corners, side_ends).min(axis=1)
        inner_far = np.minimum(corners, side_ends).max(axis=1)
    near = np.clip(others[:, :2], outer_near[:, None], inner_near[:, None])
    far = np.clip(others[:, 2:4], inner_far[:, None], outer_far[:, None])
    sides = np.minimum(far, others[:, 2:4]) - np.maximum(near, others[:, :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    union = np.maximum(far - near, 0).prod(axis=2) + areas(others) - shared
    return np.asarray(shared / np.maximum(union, 1e-9))


def _visible_share(outline: Floats, frame_hw: tuple[int, ...]) -> float:
    height, width = frame_hw[:2]
    if (outline >= 0).all() and (outline <= [width, height]).all():
        return 1.0
    # A hair larger than the frame: OpenCV's intersection is unreliable on shared edges.
    frame = np.array([[0, 0], [width, 0], [width, height], [0, height]]) * 1.0002 - 0.01
    points = outline.astype(np.float32)
    shared, _ = cv2.intersectConvexConvex(points, frame.astype(np.float32))
    return float(shared / max(cv2.contourArea(points), 1e-9))
