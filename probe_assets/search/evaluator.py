"""The only way that a search method reaches the model, so that every evaluation is counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probe_assets.core.arrays import Detections, Mask
from probe_assets.core.verdicts import Matches, Thresholds, Verdict
from probe_assets.execution.unit import Subject
from probe_assets.faults.protocol import Candidate
from probe_assets.search.space import Space


@dataclass(frozen=True)
class Evaluation:
    candidate: Candidate
    budget: float
    detections: Detections
    matches: Matches
    verdicts: list[Verdict]

    @cached_property
    def objectives(self) -> tuple[float, float, float]:
        confidence, iou = self.matches.best_of_same_class()
        return float(confidence.mean()), float(iou.mean()), self.budget

    @cached_property
    def wrong(self) -> Mask:
        return np.array([verdict is not Verdict.CORRECT for verdict in self.verdicts], dtype=bool)


class Evaluator:
    def __init__(
        self, subject: Subject, space: Space, thresholds: Thresholds, allowance: int
    ) -> None:
        self.subject, self.space, self.thresholds = subject, space, thresholds
        self.allowance, self.spent = allowance, 0
        self.observers: list[Callable[[Evaluation], None]] = []
        self.clean = self.judged((), subject.clean)

    @property
    def remaining(self) -> int:
        return self.allowance - self.spent

    def evaluate(self, candidates: Sequence[Candidate]) -> list[Evaluation]:
        """One batch, cut short where the allowance ends."""
        batch = candidates[: self.remaining]
        self.spent += len(batch)
        found = self.subject.detect_painted(batch)
        evaluations = [self.judged(*pair) for pair in zip(batch, found, strict=True)]
        for evaluation in evaluations:
            for observe in self.observers:
                observe(evaluation)
        return evaluations

    def induced(self, evaluation: Evaluation) -> Mask:
        return evaluation.wrong & ~self.clean.wrong

    def judged(self, candidate: Candidate, detections: Detections) -> Evaluation:
        matches = Matches(self.subject.truth, detections)
        verdicts = matches.verdicts(self.thresholds)
        return Evaluation(candidate, self.space.budget(candidate), detections, matches, verdicts)
