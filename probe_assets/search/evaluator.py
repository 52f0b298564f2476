"""Put candidates before a model, and judge what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.arrays import Detections, Floats, Mask
from probe_assets.core.verdicts import Matches, Thresholds, Verdict
from probe_assets.detectors.base import Aims, GradientDetector, JudgingDetector, Labels, Ruling
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Row
from probe_assets.faults.protocol import Candidate

_UNSEEN = 0.03
"""Stands for the confidence of a detection that is not there."""


@dataclass(frozen=True)
class Evaluation:
    candidate: Candidate
    detections: Detections
    matches: Matches
    thresholds: Thresholds
    can_break: Mask
    """The objects that are right when clean, and still in the frame."""
    matrix: Floats | None = None
    """Where the candidate moves pixels."""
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
        return self.wrong & self.can_break

    @cached_property
    def broken(self) -> Mask:
        """Induced by a clear margin, so that it replays on other batches and devices."""
        if not self.induced.any():
            return self.induced
        if self.ruling:
            return self.induced & self.ruling.are_decisive
        return self.induced & self.matches.are_decisive(self.thresholds, self.thresholds.clearance)

    @cached_property
    def closest(self) -> Floats:
        """Rows of the confidence and the IoU of each object's closest detection of its class."""
        return np.column_stack(self.matches.best_of_same_class())

    @cached_property
    def margins(self) -> Floats:
        """Objects x routes: how far each is from failing that way, in logits or in IoU."""
        _, iou, confidence, class_ids, same_class = self.matches.overlaps
        covers, least = iou >= self.thresholds.iou, self.thresholds.confidences(class_ids)
        own = _logit(np.where(covers & same_class, confidence, 0))
        rival = _logit(np.where(covers & ~same_class, confidence, 0))
        tightest = np.where(covers & (confidence >= least), iou, 0).max(axis=1)
        surest = np.arange(len(own)), own.argmax(axis=1)
        return np.column_stack(
            [
                own[surest] - _logit(least[surest]),
                # With no confident box left, nothing has shifted.
                np.where(tightest > 0, tightest - self.thresholds.localization, np.inf),
                own[surest] - rival.max(axis=1),
            ]
        )

    def progress_from(self, clean: "Evaluation") -> Floats:
        """Objects x routes: the share of each margin that is used up; 1 or more is a failure."""
        return np.asarray(1 - self.margins / clean.margins.clip(1e-3, 1e3))


@dataclass(frozen=True)
class GradientRequest:
    """A candidate whose evaluation also goes backward, along one route for each of some objects."""

    candidate: Candidate
    routes: Mapping[int, int]


class Evaluator:
    def __init__(self, tested: ImageUnderTest, thresholds: Thresholds) -> None:
        self.tested, self.thresholds = tested, thresholds.for_classes(tested.classes.names)
        self._right = ~Matches(tested.truth, tested.clean).are_wrong(self.thresholds)
        self.clean = self._judged((), tested.clean)
        self.reference_passes = 1

    def clean_objects(self) -> list[Row]:
        """A search's `objects`, before anything has broken them."""
        is_firm = self.clean.matches.are_decisive(self.thresholds, self.thresholds.borderline)
        return [
            object_fields(self.tested, row)
            | {
                "clean_verdict": str(self.clean.verdicts[row]),
                "clean_confidence": confidence,
                "clean_iou": iou,
                "borderline": not is_firm[row],
            }
            for row, (confidence, iou) in enumerate(self.clean.closest.tolist())
        ]

    def evaluate(self, candidates: Sequence[Candidate], *, rough: bool = False) -> list[Evaluation]:
        """One batch, as the reference pass would answer it but for float32's rounding.

        A `rough` one is faster where the processor allows, and only a search may go by it.
        """
        self.tested.advance(len(candidates))
        if judge := self._judge_on_device:
            return [
                replace(self._judged(one, self.tested.classes.translate(found)), ruling=ruling)
                for one, (found, ruling) in zip(candidates, judge(candidates), strict=True)
            ]
        detect = self.tested.screen_painted if rough else self.tested.detect_painted
        return [*map(self._judged, candidates, detect(candidates))]

    def differentiate(self, requests: Sequence[GradientRequest]) -> list[Evaluation]:
        self.tested.advance(len(requests))
        classes, candidates = self.tested.classes, [request.candidate for request in requests]
        answers = self._differentiate(candidates, [self._aims(one.routes) for one in requests])
        return [
            replace(self._judged(candidate, classes.translate(found)), gradient=gradient)
            for candidate, (found, gradient) in zip(candidates, answers, strict=True)
        ]

    def confirm(self, candidate: Candidate) -> Evaluation:
        """By the reference pass."""
        self.reference_passes += 1
        self.tested.advance(1)
        if all(fault.is_local for fault in candidate):
            return self._judged(candidate, self.tested.reference_painted(candidate))
        return self.judge(candidate, reference_trial(self.tested, candidate))

    def judge(self, candidate: Candidate, trial: Trial) -> Evaluation:
        """For a candidate that may move pixels."""
        if trial.matrix is None:
            return self._judged(candidate, trial.found)
        matches, excused = trial.against(self.tested.truth)
        can_break = self._right & ~excused
        return Evaluation(candidate, trial.found, matches, self.thresholds, can_break, trial.matrix)

    def _judged(self, candidate: Candidate, found: Detections) -> Evaluation:
        matches = Matches(self.tested.truth, found)
        return Evaluation(candidate, found, matches, self.thresholds, self._right)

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


def _logit(confidence: Floats) -> Floats:
    bounded = np.clip(confidence, _UNSEEN, 0.999)
    return np.asarray(np.log(bounded / (1 - bounded)))
