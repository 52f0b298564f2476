"""Of a frame with many patches, find the one that does the harm alone."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.routes import ROUTE_TO
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import Patch, patches_in, sigma_of
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.margins import margins
from probe_assets.search.methods.targeted.object_search import CAUTION
from probe_assets.search.methods.targeted.shapes import enlarged
from probe_assets.search.patch_space import PatchSpace

_SPACING = 1.1
"""Each suspect that is cleared widens the step to the next of its verdict by this factor."""
_MOST_GROWTH = 3.0
_SLACK = 1.05
_TRIES_ONCE_BROKEN = 2
"""For each further verdict. Only an object's first failure counts in its score."""
_BY_BUDGET = attrgetter("budget")


class _Suspect(NamedTuple):
    budget: float
    patch: Patch
    verdict: Verdict
    was_alone: bool = False


class Suspects:
    """For each object that broke, the patches that were nearest to it at the time."""

    def __init__(self, evaluator: Evaluator, space: PatchSpace) -> None:
        self._evaluator, self._space = evaluator, space
        self._suspects: dict[int, list[_Suspect]] = defaultdict(list)

    def observe(self, evaluation: Evaluation) -> None:
        patches = patches_in(evaluation.candidate)
        for row in np.flatnonzero(evaluation.broken).tolist() if patches else ():
            patch = nearest_patch(patches, self._evaluator.tested.truth[row])
            budget, verdict = self._space.budget((patch,)), evaluation.verdicts[row]
            self._suspects[row].append(_Suspect(budget, patch, verdict, len(patches) == 1))

    def try_alone(self) -> None:
        """By the reference pass, smallest first, until each object has failed in each way."""
        for row, suspects in sorted(self._suspects.items()):
            self._try_on(row, sorted(suspects, key=_BY_BUDGET))

    def _try_on(self, row: int, waiting: list[_Suspect]) -> None:
        shown: set[Verdict] = set()
        tries: Counter[Verdict] = Counter()
        least: dict[Verdict, float] = defaultdict(float)
        last_resort = waiting[-1]
        while waiting:
            budget, patch, verdict, was_alone = suspect = waiting.pop(0)
            if shown:
                is_worth_it = tries[verdict] < _TRIES_ONCE_BROKEN and budget >= least[verdict]
            else:
                is_worth_it = budget >= least[verdict] or was_alone or suspect is last_resort
            if verdict in shown or not is_worth_it:
                continue
            alone = self._evaluator.confirm((patch,), budget)
            tries[verdict] += 1
            step = _SPACING ** tries[verdict]
            least[verdict] = step * budget
            if alone.broken[row]:
                shown.add(alone.verdicts[row])
            else:
                growth = max(self._shortfall(alone, row, verdict), _SLACK * step)
                larger = enlarged(self._space, patch, growth)
                retry = _Suspect(self._space.budget((larger,)), larger, verdict)
                insort(waiting, retry, key=_BY_BUDGET)

    def _shortfall(self, alone: Evaluation, row: int, verdict: Verdict) -> float:
        """By how much a patch's budget must grow, going by the margin that it left."""
        left, clean = (
            margins(one)[row, ROUTE_TO[verdict]] for one in (alone, self._evaluator.clean)
        )
        used = max(1 - left / max(clean, 1e-3), 1e-3)
        return float(min(_SLACK / used**CAUTION, _MOST_GROWTH))


def sigmas_away(patches: Sequence[Patch], boxes: Floats) -> Floats:
    """Patches x boxes: how far a patch's centre is outside a box, in the patch's own sigmas."""
    centres = np.array([[patch.cx, patch.cy] for patch in patches])[:, None]
    gaps = np.maximum(boxes[:, :2] - centres, centres - boxes[:, 2:4]).clip(min=0)
    return np.asarray(np.linalg.norm(gaps, axis=2) / [[sigma_of(patch)] for patch in patches])


def nearest_patch(patches: Sequence[Patch], box: Floats) -> Patch:
    return patches[int(sigmas_away(patches, box[None]).argmin())]
