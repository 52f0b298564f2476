"""Fill each frame with a patch for as many objects as fit, and take a gradient now and then."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from probe_assets.core.routes import ROUTES
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.colours import strongest_shifts
from probe_assets.faults.patch import Patch, patches_in
from probe_assets.faults.protocol import Candidate
from probe_assets.search.driver import Batch, Task
from probe_assets.search.evaluator import Evaluation, GradientRequest
from probe_assets.search.methods.guided.object_search import ObjectSearch
from probe_assets.search.methods.guided.palette import Palette
from probe_assets.search.methods.guided.slopes import Slopes
from probe_assets.search.patch_space import PatchSpace, sigmas_away
from probe_assets.search.scores import LOWEST_BUDGET
from probe_assets.search.sharing import Sharing

_REACH = 1.5
"""In sigmas. Two objects share a frame only if neither's patch is this near to the other."""
_FRAMES_A_BATCH = 4
_GRADIENT_EVERY = (12, 4)
"""In frames: when every object has broken, and when none has."""
_SETTLED = 0.8 * LOWEST_BUDGET
"""Below the score's floor a smaller patch changes nothing, so other objects have the turns."""
_COMBINED_SHARE = 0.1
_CLOSING_FRAMES, _CLOSING_SHARE = 16, 0.3
"""At the end, objects that hold get wide patches, and no gradients: those say nothing of a change
so large, and a search that followed them to the end would miss what a blind one breaks."""


class SmallestPatches:
    def __init__(self, task: Task, space: PatchSpace) -> None:
        self._task, self._space, self._rng = task, space, np.random.default_rng(task.seed)
        self._tested, self._clean = task.evaluator.tested, task.evaluator.clean
        rows = np.flatnonzero(~self._clean.wrong).tolist()
        self._palette = Palette(strongest_shifts(space.bounds.colours), len(rows), self._rng)
        self._searches = {
            row: ObjectSearch(self._tested.truth[row], space, self._palette, self._rng)
            for row in rows
        }
        self._reserved: int | None = None
        self._slopes: Slopes | None = None
        self._requests: list[GradientRequest] = []
        self._waiting: dict[int, Patch] = {}
        self._turns: Counter[int] = Counter()
        self._gradient_turns: Counter[int] = Counter()
        self._since_gradient, self._closing, self._is_closing = 0, 0.0, False

    def ask(self, remaining: int) -> Batch:
        if self._reserved is None:
            combines = self._space.most_faults > 1 and len(self._searches) > 1
            self._reserved = int(_COMBINED_SHARE * remaining) if combines else 0
            self._closing = self._reserved + max(_CLOSING_FRAMES, _CLOSING_SHARE * remaining)
            if earlier := self._task.warm_start[: remaining // 2]:
                return earlier
        self._is_closing = remaining <= self._closing
        if self._searches and remaining > self._reserved:
            return self._tries(remaining - self._reserved)
        smallest = list(dict.fromkeys(s.best.patch for s in self._searches.values() if s.best))
        if len(smallest) > 1:
            return [self._combined(smallest) for _ in range(remaining)]
        # With nothing left to break, what remains can still find false detections.
        return self._space.draw(self._rng, _FRAMES_A_BATCH)

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for request, evaluation in zip(self._requests, evaluations, strict=False):
            if (gradient := evaluation.gradient) is not None:
                image, colours = self._tested.image, self._palette.corners
                self._slopes = self._slopes or Slopes(image, gradient.shape, colours)
                for row, route in request.routes.items():
                    self._searches[row].follow(self._slopes, route, gradient)
        for evaluation in evaluations:
            progress = evaluation.progress_from(self._clean)
            for row, patch in self._causes(patches_in(evaluation.candidate)).items():
                verdict = evaluation.verdicts[row] if evaluation.broken[row] else Verdict.CORRECT
                self._searches[row].observe(patch, verdict, progress[row])

    def _tries(self, most: int) -> Batch:
        searches = self._searches
        rows = [row for row, one in searches.items() if not one.best or one.best.budget > _SETTLED]
        rows = rows or list(searches)
        self._requests = self._gradients_due(rows, most)
        if self._requests:
            self._since_gradient = 0
            return self._requests
        self._since_gradient += _FRAMES_A_BATCH
        return [self._frame(rows) for _ in range(min(_FRAMES_A_BATCH, most))]

    def _causes(self, patches: list[Patch]) -> dict[int, Patch]:
        """What each object learns from: a lone patch, or else the nearest if it is near enough."""
        if len(patches) <= 1:
            return dict.fromkeys(self._searches, *patches) if patches else {}
        away = sigmas_away(patches, self._tested.truth)
        nearest, is_near = away.argmin(axis=0), away.min(axis=0) < _REACH
        return {row: patches[nearest[row]] for row in self._searches if is_near[row]}

    def _gradients_due(self, rows: list[int], remaining: int) -> list[GradientRequest]:
        holding = np.mean([not self._searches[row].best for row in rows])
        is_too_late = remaining <= _FRAMES_A_BATCH or (holding and self._is_closing)
        if is_too_late or not self._task.use_gradients:
            return []
        if not self._slopes:
            return [GradientRequest((), dict.fromkeys(self._searches, route)) for route in ROUTES]
        if self._since_gradient < np.interp(holding, (0, 1), _GRADIENT_EVERY):
            return []
        rows = sorted(rows, key=self._gradient_turns.__getitem__)
        wanted = {row: self._searches[row].propose_for_gradient() for row in rows}
        chosen = self._fitting({row: patch for row, (patch, _) in wanted.items()})
        self._gradient_turns.update(chosen)
        patches = tuple(wanted[row][0] for row in chosen)
        return [GradientRequest(patches, {row: wanted[row][1] for row in chosen})]

    def _frame(self, rows: list[int]) -> Candidate:
        """Objects that have had fewest turns come first, and a patch that does not fit waits."""
        rows = sorted(rows, key=self._turns.__getitem__)
        for row in rows:
            if row not in self._waiting:
                self._waiting[row] = self._searches[row].propose(is_closing=self._is_closing)
        chosen = self._fitting({row: self._waiting[row] for row in rows})
        self._turns.update(chosen)
        return tuple(self._waiting.pop(row) for row in chosen)

    def _fitting(self, patches: Mapping[int, Patch]) -> list[int]:
        rows = list(patches)
        reaches = sigmas_away(list(patches.values()), self._tested.truth[rows]) < _REACH
        sharing = Sharing(np.argwhere(reaches).tolist())
        return [rows[index] for index in sharing.frame(range(len(rows)))]

    def _combined(self, smallest: Sequence[Patch]) -> Candidate:
        """Several objects' own patches at once, a little stronger in case they interfere."""
        chosen = self._rng.permutation(len(smallest))[: self._space.most_faults]
        return self._space.stronger(tuple(smallest[i] for i in chosen), self._rng.uniform(1, 1.7))
