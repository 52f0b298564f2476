"""Keep the smallest cause of each failure, once the reference pass has confirmed it."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from probe_assets.catalogue.failure import failure_row
from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.routes import ROUTE_TO
from probe_assets.core.verdicts import SPURIOUS, Verdict
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import Row, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.false_detections import FalseDetections
from probe_assets.search.space import Space

CAUTION = 1.3
"""A fault that uses up half of a margin is taken to need 2 ** 1.3 times its size."""
_SPACING = 1.1
"""Each claim that is refuted widens the step to the next by this factor."""
_SLACK, _MOST_GROWTH = 1.05, 3.0
_EXTRA_TRIES = 2
"""For a false detection, or an object's further verdicts. Only its first is in the score."""
_BY_SIZE = attrgetter("size")


class _Claim(NamedTuple):
    """That this candidate, alone on the image, gives this verdict."""

    size: float
    candidate: Candidate
    verdict: str
    was_alone: bool = False


class Archive:
    """Its targets are the objects' rows, and after them the places of false detections."""

    def __init__(self, evaluator: Evaluator, space: Space, *, scores_only: bool = False) -> None:
        """With `scores_only` it keeps no false detection, and one failure for each object."""
        self._evaluator, self._space, self._truth = evaluator, space, evaluator.tested.truth
        self._false = None if scores_only else FalseDetections(evaluator)
        self._keeps_each_verdict = space.keeps_each_verdict and not scores_only
        self._claims: dict[int, list[_Claim]] = defaultdict(list)
        self._confirmed: dict[tuple[int, str], Row] = {}
        self._tried: set[Candidate] = set()
        self._most_broken = evaluator.clean

    def observe(self, evaluation: Evaluation) -> None:
        whole, size_of = evaluation.candidate, self._space.size_of
        for target, _, verdict, cause in self._findings(evaluation):
            self._claims[target].append(_Claim(size_of(cause), cause, verdict, cause == whole))
            if 1 < len(whole) <= self._space.most_faults:
                self._claims[target].append(_Claim(size_of(whole), whole, verdict, True))
        if len(whole) <= self._space.most_faults:
            self._keep_if_it_breaks_most(evaluation)

    def confirm(self) -> Tables:
        """The `failures` and `spurious` detections that the reference pass gives too."""
        for target, claims in sorted(self._claims.items()):
            self._try_smallest_first(target, sorted(claims, key=_BY_SIZE))
        tables: Tables = {"failures": [], "spurious": []}
        for (target, _), row in sorted(self._confirmed.items()):
            tables["failures" if target < len(self._truth) else "spurious"].append(row)
        return tables

    def most_broken(self) -> Evaluation:
        """Under the candidate that broke most objects at once, by the reference pass."""
        candidate = self._most_broken.candidate
        return self._evaluator.confirm(candidate) if candidate else self._evaluator.clean

    def _try_smallest_first(self, target: int, waiting: list[_Claim]) -> None:
        """A fault from a shared frame may have needed its neighbours, and is then made stronger."""
        tries: Counter[str] = Counter()
        least: dict[str, float] = defaultdict(float)
        while waiting:
            size, candidate, verdict, was_alone = waiting.pop(0)
            key = self._key(target, verdict)
            # A false detection that is in the catalogue is worth no pass to make its cause smaller.
            is_known = self._smallest(key) <= size or (
                verdict == SPURIOUS and key in self._confirmed
            )
            if candidate in self._tried or is_known:
                continue
            smallest = min(self._smallest(self._key(target, one)) for one in Verdict)
            if verdict == SPURIOUS or smallest <= size:
                is_worth_it = tries[key[1]] < _EXTRA_TRIES and size >= least[key[1]]
            else:
                is_worth_it = size >= least[key[1]] or was_alone or not waiting
            if not is_worth_it:
                continue
            alone = self._try(candidate, size)
            tries[key[1]] += 1
            step = _SPACING ** tries[key[1]]
            least[key[1]] = step * size
            if verdict == SPURIOUS or not alone.broken[target]:
                growth = max(self._shortfall(alone, target, verdict), _SLACK * step)
                stronger = self._space.stronger(candidate, growth)
                if (larger := self._space.size_of(stronger)) > _SLACK * size:
                    insort(waiting, _Claim(larger, stronger, verdict), key=_BY_SIZE)

    def _try(self, candidate: Candidate, size: float) -> Evaluation:
        """Whatever it does is kept, for any target."""
        self._tried.add(candidate)
        alone = self._evaluator.confirm(candidate)
        self._keep_if_it_breaks_most(alone)
        for target, box, verdict, _ in self._findings(alone):
            if size < self._smallest(key := self._key(target, verdict)):
                row = self._row(alone, target, box, verdict)
                self._confirmed[key] = row | {self._space.size_column: size}
        return alone

    def _findings(self, evaluation: Evaluation) -> Iterator[tuple[int, Floats, str, Candidate]]:
        """Each target that is wrong, with its box, its verdict and the likeliest cause."""
        if not (candidate := evaluation.candidate):
            return
        rows = np.flatnonzero(evaluation.broken & self._space.counts_against(candidate)).tolist()
        found = [(row, self._truth[row], str(evaluation.verdicts[row])) for row in rows]
        for place, box in self._false.new_in(evaluation) if self._false else ():
            found.append((len(self._truth) + place, box, SPURIOUS))
        boxes = np.reshape([box[:4] for _, box, _ in found], (-1, 4))
        for finding, cause in zip(found, self._space.causes(candidate, boxes), strict=True):
            if cause:
                yield *finding, cause

    def _row(self, alone: Evaluation, target: int, box: Floats, verdict: str) -> Row:
        tested = self._evaluator.tested
        row = failure_row(tested, box, verdict, alone.candidate, alone.detections, alone.matrix)
        if verdict == SPURIOUS:
            name = tested.classes.names[int(box[CLASS])]
            return row | {"detected_class": name, "confidence": box[CONFIDENCE]}
        confidence, iou = alone.closest[target]
        measured = {"confidence": confidence, "iou": iou, "labelled": True}
        return object_fields(tested, target) | row | measured

    def _key(self, target: int, verdict: str) -> tuple[int, str]:
        return target, verdict if self._keeps_each_verdict else ""

    def _smallest(self, key: tuple[int, str]) -> float:
        return float(self._confirmed.get(key, {}).get(self._space.size_column, math.inf))

    def _shortfall(self, alone: Evaluation, target: int, verdict: str) -> float:
        """By how much a fault must grow, going by the margin that it left."""
        if verdict == SPURIOUS:
            return 1.0
        used = alone.progress_from(self._evaluator.clean)[target, ROUTE_TO[Verdict(verdict)]]
        return float(min(_SLACK / max(used, 1e-3) ** CAUTION, _MOST_GROWTH))

    def _keep_if_it_breaks_most(self, evaluation: Evaluation) -> None:
        def worth(one: Evaluation) -> tuple[int, float]:
            return int(one.induced.sum()), -self._space.size_of(one.candidate)

        self._most_broken = max(self._most_broken, evaluation, key=worth)
