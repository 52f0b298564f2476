"""Give every object's search a place in each frame, or a turn at the frame that all share."""

from collections.abc import Sequence

import numpy as np

from probe_assets.faults.protocol import Candidate
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.everyday_space import EverydaySpace
from probe_assets.search.margins import margins
from probe_assets.search.methods.mildest.severity_search import SeveritySearch


class Mildest:
    def __init__(self, space: EverydaySpace, clean: Evaluation, rng: np.random.Generator) -> None:
        self._space = space
        self._clean_margins = np.maximum(margins(clean), 1e-3)
        self._searches = {
            row: SeveritySearch(space.fault, space.box_of(row), rng)
            for row in np.flatnonzero(~clean.wrong).tolist()
        }

    def ask(self, remaining: int) -> list[Candidate]:
        searches = self._searches
        if self._space.fault.is_local:
            rows = self._space.sharing.frame(sorted(searches, key=lambda r: searches[r].turns))
        else:
            rows = [max(searches, key=lambda row: searches[row].room)]
        others = [search.lead for search in searches.values() if search.lead]
        return [tuple(searches[row].propose(remaining, others) for row in rows)]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for evaluation in evaluations:
            left = margins(evaluation)
            for row, search in self._searches.items():
                if fault := self._space.fault_on(evaluation.candidate, row):
                    progress = (1 - left[row] / self._clean_margins[row]).max()
                    search.observe(fault, bool(evaluation.broken[row]), progress)
