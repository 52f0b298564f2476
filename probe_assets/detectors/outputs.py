"""The layouts in which YOLO-family networks, in PyTorch or ONNX, give their boxes."""

from enum import Enum, auto

import numpy as np

from probe_assets.core.arrays import Detections, Floats
from probe_assets.core.boxes import corners_from_centres
from probe_assets.detectors.decoding import above_floor, from_class_scores
from probe_assets.settings.model import ModelSettings


class Layout(Enum):
    ANCHORS = auto()
    """A column an anchor: centre, size, class scores, then any mask coefficients."""
    OBJECTNESS = auto()
    """YOLOv5: a row an anchor, with an objectness that scales its class scores."""
    FINISHED = auto()
    """NMS is built in, or not needed: rows of corners, confidence and class."""
    QUERIES = auto()
    """RT-DETR: rows of centre and size in 0..1, confidence and class."""


def decode(
    output: Floats, layout: Layout, classes: int, input_hw: tuple[int, ...], settings: ModelSettings
) -> Detections:
    """One image's raw output, to detections in the input's pixels."""
    if layout is Layout.FINISHED:
        return above_floor(output[:, :6].astype(np.float64), settings)
    if layout is Layout.QUERIES:
        xyxy = corners_from_centres(output[:, :4]) * (input_hw[::-1] * 2)
        return above_floor(np.hstack([xyxy, output[:, 4:6]]), settings)
    if layout is Layout.ANCHORS:
        xywh, scores = output[:4].T, output[4 : 4 + classes].T
    else:
        xywh, scores = output[:, :4], output[:, 5 : 5 + classes] * output[:, 4:5]
    confident = scores.max(axis=1) > settings.confidence_floor
    return from_class_scores(corners_from_centres(xywh[confident]), scores[confident], settings)
