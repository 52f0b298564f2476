"""The false detections that faults add to one image's own, numbered by place."""

from collections.abc import Iterator

import numpy as np

from probe_assets.core.arrays import Detections, Floats
from probe_assets.core.boxes import overlapping_pairs
from probe_assets.core.verdicts import SAME_PLACE_IOU
from probe_assets.evaluation.matching import FALSE, MATCH_IOU, match
from probe_assets.search.evaluator import Evaluation, Evaluator


class FalseDetections:
    def __init__(self, evaluator: Evaluator) -> None:
        self._tested, self._thresholds = evaluator.tested, evaluator.thresholds
        self._places = self._among(self._tested.clean, clearance=0.0)
        self._when_clean = len(self._places)

    def new_in(self, evaluation: Evaluation) -> Iterator[tuple[int, Floats]]:
        """Each with the number of its place. A place with one on the clean image is left out."""
        if not len(found := self._among(evaluation.detections, self._thresholds.clearance)):
            return
        rows, columns, iou = overlapping_pairs(found, self._places)
        is_same = iou > SAME_PLACE_IOU
        places = np.full(len(found), len(self._places))
        np.minimum.at(places, rows[is_same], columns[is_same])
        is_new = places == len(self._places)
        places[is_new] += np.arange(is_new.sum())
        self._places = np.vstack([self._places, found[is_new]])
        for place, box in zip(places.tolist(), found, strict=True):
            if place >= self._when_clean:
                yield place, box

    def _among(self, detections: Detections, clearance: float) -> Detections:
        confident = detections[self._thresholds.are_confident(detections, clearance)]
        truth, crowds = self._tested.truth, self._tested.sample.crowds
        return np.asarray(
            confident[match(truth, confident, crowds, MATCH_IOU - clearance)[:, 0] == FALSE]
        )
