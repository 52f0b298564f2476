"""A frame seen again at another scale. Boxes that do not survive that are probably wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Image, Mask
from probe_assets.core.boxes import areas, clip_to_frame
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.evaluation.matching import pair_detections
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, Tables, Unit

STEADY_IOU = 0.7
_SUSPECT_RISK = 0.5
_PADDING = (114, 114, 114)


class View(NamedTuple):
    """The frame keeps its size, or a letterbox would undo the zoom. It is padded or cropped."""

    zoom: float
    is_mirrored: bool = False

    def of(self, image: Image) -> Image:
        height, width = image.shape[:2]
        gains, middle = self._gains, np.array([width - 1, height - 1]) / 2
        matrix = np.column_stack([np.diag(gains), middle * (1 - gains)])
        return np.asarray(cv2.warpAffine(image, matrix, (width, height), borderValue=_PADDING))

    def to_frame(self, boxes: Floats, height: int, width: int) -> Floats:
        """Rows that start with xyxy, from the view to the frame, less those in the padding."""
        middle = np.array([width, height]) / 2
        corners = np.sort((boxes[:, :4].reshape(-1, 2, 2) - middle) / self._gains + middle, axis=1)
        moved = np.hstack([clip_to_frame(corners.reshape(-1, 4), height, width), boxes[:, 4:]])
        return moved[areas(moved) > 0]

    def shows(self, boxes: Floats, height: int, width: int) -> Mask:
        """Which of the frame's boxes are whole in the view."""
        shown = self.to_frame(np.array([[0.0, 0, width, height]]), height, width)[0]
        return np.asarray(((boxes[:, :2] >= shown[:2]) & (boxes[:, 2:4] <= shown[2:])).all(axis=1))

    @property
    def _gains(self) -> Floats:
        return np.array([-self.zoom if self.is_mirrored else self.zoom, self.zoom])


SECOND_VIEW = View(0.8)
"""More views rank errors no better, and a mirrored one is wrong where left and right matter."""


@dataclass(frozen=True)
class ViewJob(Job):
    view: View

    def run(self, tested: ImageUnderTest) -> Tables:
        found = tested.reference(self.view.of(tested.image))
        return {
            "detections": [{"rows": self.view.to_frame(found, *tested.image.shape[:2]).tolist()}]
        }


def predict_in_view(
    engine: Engine, model: LoadedModel, samples: Sequence[Sample], view: View = SECOND_VIEW
) -> Predictions:
    """The boxes are in the frames' own pixels."""
    results = engine.run(model, [Unit(one, ViewJob(view)) for one in samples], "Looking again")
    detections = [np.reshape(tables["detections"][0]["rows"], (-1, 6)) for tables in results]
    return Predictions(samples, detections, model.classes)


class RatedBoxes(NamedTuple):
    """A frame's confident boxes, and then those that only the second view has."""

    boxes: Detections
    is_detected: Mask
    is_steady: Mask
    """Both views have it, confidently."""
    risk: Floats
    """About the chance that it is wrong or, if it is not detected, that it is a missed object."""

    def of(self, class_id: int | None) -> "RatedBoxes":
        """Those of one class, or all."""
        if class_id is None:
            return self
        return RatedBoxes._make(field[self.boxes[:, CLASS] == class_id] for field in self)

    @property
    def are_suspect(self) -> Mask:
        return ~self.is_steady & (self.risk >= _SUSPECT_RISK)


def rate_boxes(
    plain: ImagePredictions, other: ImagePredictions, thresholds: Thresholds
) -> RatedBoxes:
    own, others = plain.confident(thresholds), other.confident(thresholds)
    partners = pair_detections(own, other.clean, STEADY_IOU)
    support = np.append(other.clean[:, CONFIDENCE], 0)[np.maximum(partners, -1)]
    missed = others[pair_detections(others, own) < 0]
    is_steady = pair_detections(own, others, STEADY_IOU) >= 0
    return RatedBoxes(
        np.vstack([own, missed]),
        np.arange(len(own) + len(missed)) < len(own),
        np.append(is_steady, np.zeros(len(missed), bool)),
        np.append(1 - (own[:, CONFIDENCE] + support) / 2, missed[:, CONFIDENCE]),
    )
