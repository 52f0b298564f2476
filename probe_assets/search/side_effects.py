"""What else patches do to an image: conjure detections, and break several objects at once."""

from collections.abc import Callable, Iterator

import numpy as np

from probe_assets.catalogue.failure import failure_row
from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Mask
from probe_assets.core.boxes import pairwise_iou
from probe_assets.core.verdicts import SAME_PLACE_IOU, SPURIOUS, spurious_among
from probe_assets.execution.unit import Row
from probe_assets.faults.stored import candidate_to_json
from probe_assets.search.archive import RESERVES, Claim, keep_smallest
from probe_assets.search.evaluator import Evaluation, Evaluator


class SpuriousArchive:
    """For each place where a patch conjures a detection, the smallest patch that does."""

    def __init__(self, evaluator: Evaluator, blame: Callable[[Evaluation, Floats], Claim]) -> None:
        """`blame` says which part of a candidate may have conjured a box."""
        self._evaluator, self._tested, self._blame = evaluator, evaluator.tested, blame
        self._places: list[tuple[Detections, list[Claim]]] = []
        clean = self._tested.clean
        already_seen = clean[evaluator.thresholds.are_confident(clean)]
        self._explained = np.vstack([self._tested.sample.truth[:, :4], already_seen[:, :4]])

    def observe(self, evaluation: Evaluation) -> None:
        for found in self._spurious_in(evaluation)[:, None] if evaluation.candidate else ():
            claim = self._blame(evaluation, found[0])
            if known := [claims for place, claims in self._places if _are_at(found, place)[0]]:
                keep_smallest(known[0], claim, RESERVES)
            else:
                self._places.append((found, [claim]))

    def rows(self) -> Iterator[Row]:
        for place, claims in self._places:
            for size, candidate, _ in claims:
                confirmed = self._evaluator.confirm(candidate, size)
                found = self._spurious_in(confirmed)
                if len(found := found[_are_at(found, place)]):
                    tested, first = self._tested, found[0]
                    yield failure_row(tested, first, SPURIOUS, candidate, confirmed.detections) | {
                        "budget": size,
                        "detected_class": tested.classes.names[int(first[CLASS])],
                        "confidence": first[CONFIDENCE],
                    }
                    break

    def _spurious_in(self, evaluation: Evaluation) -> Detections:
        found, thresholds = self._tested.checkable(evaluation.detections), evaluation.thresholds
        return spurious_among(found, self._explained, thresholds, thresholds.clearance)


class MostBroken:
    """The candidate, of at most so many patches, that broke most objects at once."""

    def __init__(self, evaluator: Evaluator, patches: int) -> None:
        self._evaluator, self._patches, self._best = evaluator, patches, evaluator.clean

    def observe(self, evaluation: Evaluation) -> None:
        if 0 < len(evaluation.candidate) <= self._patches:
            self._best = max(self._best, evaluation, key=lambda one: (one.induced.sum(), -one.size))

    def row(self) -> Row:
        candidate = self._best.candidate
        return {
            "most_broken": int(self._evaluator.confirm(candidate, self._best.size).induced.sum()),
            "most_broken_perturbation": candidate_to_json(candidate) if candidate else None,
        }


def _are_at(found: Detections, place: Detections) -> Mask:
    return np.asarray(pairwise_iou(found, place)[:, 0] > SAME_PLACE_IOU)
