"""Put candidates before a model, and judge what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probe_assets.core.arrays import Detections, Floats, Mask
from probe_assets.core.verdicts import Matches, Thresholds, Verdict
from probe_assets.detectors.base import (
    Aims,
    GradientDetector,
    JudgingDetector,
    Labels,
    PaintedDetector,
    Ruling,
)
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.protocol import Candidate


@dataclass(frozen=True)
class GradientRequest:
    """A candidate whose evaluation also goes backward, along one route for each of some objects."""

    candidate: Candidate
    routes: Mapping[int, int]


@dataclass(frozen=True)
class Evaluation:
    candidate: Candidate
    size: float
    """A patch's budget, or an everyday fault's severity."""
    detections: Detections
    matches: Matches
    thresholds: Thresholds
    right_when_clean: Mask
    gradient: Floats | None = None
    ruling: Ruling | None = None
    """From a model that judges on its own device."""

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return self.ruling.verdicts if self.ruling else self.matches.verdicts(self.thresholds)

    @cached_property
    def wrong(self) -> Mask:
        return np.array([verdict is not Verdict.CORRECT for verdict in self.verdicts], dtype=bool)

    @cached_property
    def induced(self) -> Mask:
        return self.wrong & self.right_when_clean

    @cached_property
    def broken(self) -> Mask:
        """Induced by a clear margin, so that it replays on other batches and devices."""
        if not self.induced.any():
            return self.induced
        if self.ruling:
            return self.induced & self.ruling.are_decisive
        return self.induced & self.matches.are_decisive(self.thresholds, self.thresholds.clearance)

    @cached_property
    def objectives(self) -> tuple[float, float, float]:
        confidence, iou = self.matches.best_of_same_class()
        return float(confidence.mean()), float(iou.mean()), self.size


class Evaluator:
    def __init__(self, tested: ImageUnderTest, thresholds: Thresholds) -> None:
        self.tested, self.thresholds = tested, thresholds.for_classes(tested.classes.names)
        self._right = ~Matches(tested.truth, tested.clean).are_wrong(self.thresholds)
        self.clean = self._judged((), 0.0, tested.clean)
        self._confirmed: dict[Candidate, Evaluation] = {(): self.clean}

    @property
    def confirmed(self) -> list[Evaluation]:
        """Every reference pass so far."""
        return list(self._confirmed.values())

    def evaluate(self, candidates: Sequence[Candidate], sizes: Sequence[float]) -> list[Evaluation]:
        """One batch, as the reference pass would answer it but for float32's rounding."""
        return self._batch(self.tested.detect_painted, candidates, sizes)

    def screen(self, candidates: Sequence[Candidate], sizes: Sequence[float]) -> list[Evaluation]:
        """Faster and rougher, where the processor allows. Only a search may go by it."""
        return self._batch(self.tested.screen_painted, candidates, sizes)

    def differentiate(
        self, requests: Sequence[GradientRequest], sizes: Sequence[float]
    ) -> list[Evaluation]:
        classes, candidates = self.tested.classes, [request.candidate for request in requests]
        answers = self._differentiate(candidates, [self._aims(one.routes) for one in requests])
        return [
            replace(self._judged(candidate, size, classes.translate(found)), gradient=gradient)
            for candidate, size, (found, gradient) in zip(candidates, sizes, answers, strict=True)
        ]

    def confirm(self, candidate: Candidate, size: float) -> Evaluation:
        """By the reference pass, once for each candidate."""
        if candidate not in self._confirmed:
            found = self.tested.reference_painted(candidate)
            self._confirmed[candidate] = self._judged(candidate, size, found)
        return self._confirmed[candidate]

    def _batch(
        self, detect: PaintedDetector, candidates: Sequence[Candidate], sizes: Sequence[float]
    ) -> list[Evaluation]:
        if not (judge := self._judge_on_device):
            answers = zip(candidates, sizes, detect(candidates), strict=True)
            return [self._judged(*each) for each in answers]
        translate = self.tested.classes.translate
        return [
            replace(self._judged(candidate, size, translate(found)), ruling=ruling)
            for candidate, size, (found, ruling) in zip(
                candidates, sizes, judge(candidates), strict=True
            )
        ]

    @cached_property
    def _judge_on_device(self) -> JudgingDetector | None:
        tested = self.tested
        return tested.detector.prepare_verdicts(tested.image, self._labels, self._by_model_class)

    @cached_property
    def _differentiate(self) -> GradientDetector:
        return self.tested.detector.prepare_gradients(self.tested.image, self._by_model_class)

    @cached_property
    def _by_model_class(self) -> Thresholds:
        """A detector's own work is on its class ids, before they are translated."""
        ids, names = self.tested.classes.ids, self.tested.classes.names
        return self.thresholds.for_classes({own: names[ids[own]] for own in ids})

    @cached_property
    def _labels(self) -> Labels:
        truth = self.tested.truth
        return Labels(truth[:, :4], self.tested.classes.counted_as(truth))

    def _aims(self, routes: Mapping[int, int]) -> Aims:
        rows, (xyxy, own_classes) = list(routes), self._labels
        return Aims(xyxy[rows], own_classes[rows], np.array(list(routes.values())))

    def _judged(self, candidate: Candidate, size: float, found: Detections) -> Evaluation:
        matches = Matches(self.tested.truth, found)
        return Evaluation(candidate, size, found, matches, self.thresholds, self._right)
