"""Share an image's evaluations among its objects, in turn, so that none is starved."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from probe_assets.core.verdicts import Verdict
from probe_assets.faults.colours import strongest_shifts
from probe_assets.faults.patch import PARAMETERS, Patch, patches_in
from probe_assets.faults.protocol import Candidate
from probe_assets.search.driver import Batch
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.margins import margins
from probe_assets.search.methods.targeted.object_search import ObjectSearch
from probe_assets.search.methods.targeted.palette import Palette
from probe_assets.search.patch_space import PatchSpace

_SMALLEST_BATCH, _LARGEST_BATCH = 4, 8
_COMBINED_SHARE = 0.1


class Targeted:
    object_search = ObjectSearch

    def __init__(
        self,
        space: PatchSpace,
        evaluator: Evaluator,
        seed: int,
        patches: int,
        warm_start: Sequence[Candidate] = (),
    ) -> None:
        self._space, self._patches, self._warm_start = space, patches, warm_start
        self._tested, self._rng = evaluator.tested, np.random.default_rng(seed)
        rows = np.flatnonzero(~evaluator.clean.wrong).tolist()
        truth, clean_margins = self._tested.truth, margins(evaluator.clean)
        self._palette = Palette(strongest_shifts(space.bounds.colours), len(rows), self._rng)
        self._searches = {
            row: self.object_search(truth[row], clean_margins[row], space, self._palette, self._rng)
            for row in rows
        }
        self._in_turn = cycle(self._searches.values())
        self._reserved: int | None = None

    def ask(self, remaining: int) -> Batch:
        if self._reserved is None:
            combines = self._patches > 1 and len(self._searches) > 1
            self._reserved = int(_COMBINED_SHARE * remaining) if combines else 0
            if earlier := self._warm_start[: remaining // 2]:
                return earlier
        if self._searches and remaining > self._reserved:
            return self._tries(remaining - self._reserved)
        smallest = list(dict.fromkeys((s.best.patch,) for s in self._searches.values() if s.best))
        if len(smallest) > 1:
            return [self._combined(smallest) for _ in range(remaining)]
        # With nothing left to break, what remains can still find spurious detections.
        self._searches = {}
        return self._space.uniform(self._rng, _LARGEST_BATCH)

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for evaluation in evaluations:
            found = margins(evaluation)
            for row, patch in self._causes(patches_in(evaluation.candidate)).items():
                verdict = evaluation.verdicts[row] if evaluation.broken[row] else Verdict.CORRECT
                budget = self._space.budget((patch,))
                self._searches[row].observe(patch, budget, verdict, found[row])

    def _tries(self, most: int) -> Batch:
        size = min(max(len(self._searches), _SMALLEST_BATCH), _LARGEST_BATCH, most)
        return [(search.propose(),) for search in islice(self._in_turn, size)]

    def _causes(self, patches: list[Patch]) -> dict[int, Patch]:
        """What each object learns from. A patch aimed at one often tells on its neighbours too."""
        return dict.fromkeys(self._searches, patches[0]) if len(patches) == 1 else {}

    def _combined(self, singles: Sequence[Candidate]) -> Candidate:
        """Several objects' own patches at once, each a little larger in case they interfere."""
        chosen = self._rng.permutation(len(singles))[: self._patches]
        numbers = np.array([[getattr(singles[i][0], name) for name in PARAMETERS] for i in chosen])
        numbers[:, PARAMETERS.index("radius")] *= self._rng.uniform(1.0, 1.3, len(chosen))
        return self._space.candidate(numbers)
