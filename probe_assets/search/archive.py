"""Keep the smallest failures among all evaluations, and confirm them with a full pass."""

import json
from bisect import insort
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.identity import failure_id
from probe_assets.core.verdicts import SAME_PLACE_IOU, SPURIOUS, Verdict, spurious_among
from probe_assets.execution.rows import box_fields, detections_near, object_fields
from probe_assets.execution.unit import Row
from probe_assets.faults.patch import PARAMETERS, candidate_to_json
from probe_assets.faults.protocol import Candidate, render
from probe_assets.search.evaluator import Evaluation, Evaluator

_RESERVES = 3
"""Runners-up are kept, in case the full pass does not confirm the smallest."""


class Archive:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._subject = evaluator, evaluator.subject
        self._thresholds = evaluator.thresholds
        self._failures: dict[tuple[int, Verdict], list[Evaluation]] = {}
        self._spurious: list[tuple[Detections, list[Evaluation]]] = []
        self._full_passes: dict[Candidate, Evaluation] = {}
        self._widest = evaluator.clean
        clean = self._subject.clean
        already_seen = clean[clean[:, CONFIDENCE] >= self._thresholds.confidence]
        self._explained = np.vstack([self._subject.sample.truth[:, :4], already_seen[:, :4]])
        evaluator.observers.append(self._observe)

    @property
    def full_passes(self) -> int:
        return len(self._full_passes) + 1

    def failures(self) -> Iterator[Row]:
        """For each object and failure type, the smallest induced failure."""
        for (row, verdict), reserves in sorted(self._failures.items()):
            for confirmed in map(self._full_pass, reserves):
                if confirmed.verdicts[row] is verdict and self._decisive(confirmed)[row]:
                    box = self._subject.truth[row]
                    confidence, iou = confirmed.matches.best_of_same_class()
                    yield object_fields(self._subject, row) | {
                        **self._finding_fields(confirmed, box, verdict),
                        "confidence": confidence[row],
                        "iou": iou[row],
                        "labelled": True,
                    }
                    break

    def spurious(self) -> Iterator[Row]:
        """For each place where a patch conjures a detection, the smallest patch that does."""
        for place, reserves in self._spurious:
            for confirmed in map(self._full_pass, reserves):
                found = self._spurious_in(confirmed)
                if len(found := found[_same_place(found, place)]):
                    yield box_fields(found[0]) | {
                        **self._finding_fields(confirmed, found[0], SPURIOUS),
                        "detected_class": self._subject.classes.names[int(found[0, CLASS])],
                        "confidence": found[0, CONFIDENCE],
                    }
                    break

    def widest(self) -> Row:
        """The candidate that broke most objects at once."""
        if not self._widest.candidate:
            return {"most_broken": 0, "most_broken_perturbation": None}
        confirmed = self._full_pass(self._widest)
        return {
            "most_broken": int(self._evaluator.induced(confirmed).sum()),
            "most_broken_perturbation": candidate_to_json(confirmed.candidate),
        }

    def _observe(self, evaluation: Evaluation) -> None:
        induced = self._evaluator.induced(evaluation)
        record = self._evaluator.induced(self._widest).sum(), -self._widest.budget
        if (induced.sum(), -evaluation.budget) > record:
            self._widest = evaluation

        places = {
            row: self._failures.setdefault((row, evaluation.verdicts[row]), [])
            for row in np.flatnonzero(induced).tolist()
        }
        if any(_would_keep(reserves, evaluation) for reserves in places.values()):
            decisive = self._decisive(evaluation)
            for row, reserves in places.items():
                if decisive[row]:
                    _keep(reserves, evaluation)

        for phantom in self._spurious_in(evaluation)[:, None]:
            known = [kept for place, kept in self._spurious if _same_place(phantom, place)[0]]
            if known:
                _keep(known[0], evaluation)
            else:
                self._spurious.append((phantom, [evaluation]))

    def _full_pass(self, evaluation: Evaluation) -> Evaluation:
        candidate = evaluation.candidate
        if candidate not in self._full_passes:
            found = self._subject.reference(render(self._subject.image, candidate)[0])
            self._full_passes[candidate] = self._evaluator.judged(candidate, found)
        return self._full_passes[candidate]

    def _decisive(self, evaluation: Evaluation) -> np.ndarray:
        return evaluation.matches.are_decisive(self._thresholds, self._thresholds.clearance)

    def _spurious_in(self, evaluation: Evaluation) -> Detections:
        """A class that the dataset does not label may really be there, so it is not counted."""
        labelled = evaluation.detections[evaluation.detections[:, CLASS] >= 0]
        clearance = self._thresholds.clearance
        return spurious_among(labelled, self._explained, self._thresholds, clearance)

    def _finding_fields(self, evaluation: Evaluation, box: np.ndarray, verdict: str) -> Row:
        perturbation = candidate_to_json(evaluation.candidate)
        is_single = len(evaluation.candidate) == 1
        numbers = asdict(evaluation.candidate[0])
        return {
            "id": failure_id(self._subject.sample.sha256, box[:4], verdict, perturbation),
            "kind": "patch" if is_single else "patches",
            "perturbation": perturbation,
            "verdict": str(verdict),
            "budget": evaluation.budget,
            **{name: numbers[name] if is_single else None for name in PARAMETERS},
            "detections": json.dumps(detections_near(self._subject, evaluation.detections, box)),
            "clean_detections": json.dumps(
                detections_near(self._subject, self._subject.clean, box)
            ),
        }


def _would_keep(reserves: list[Evaluation], evaluation: Evaluation) -> bool:
    return len(reserves) < _RESERVES or evaluation.budget < reserves[-1].budget


def _keep(reserves: list[Evaluation], evaluation: Evaluation) -> None:
    insort(reserves, evaluation, key=lambda kept: kept.budget)
    del reserves[_RESERVES:]


def _same_place(found: Detections, place: Detections) -> np.ndarray:
    return np.asarray(pairwise_iou(found, place)[:, 0] > SAME_PLACE_IOU)
