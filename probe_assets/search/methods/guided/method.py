"""Fill each frame with a patch for as many objects as fit, and take a gradient now and then."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from probe_assets.core.routes import ROUTES
from probe_assets.faults.patch import Patch
from probe_assets.faults.protocol import Candidate
from probe_assets.search.blame import sigmas_away
from probe_assets.search.driver import Batch
from probe_assets.search.evaluator import Evaluation, Evaluator, GradientRequest
from probe_assets.search.methods.guided.object_search import GuidedObjectSearch
from probe_assets.search.methods.guided.slopes import Slopes
from probe_assets.search.methods.targeted import Targeted
from probe_assets.search.patch_space import PatchSpace
from probe_assets.search.scores import LOWEST_BUDGET
from probe_assets.search.sharing import without_clashes

_REACH = 1.5
"""In sigmas. Two objects share a frame only if neither's patch is this near to the other."""
_FRAMES_A_BATCH = 4
_GRADIENT_EVERY = (12, 4)
"""In frames: when every object has broken, and when none has."""
_SETTLED = 0.8 * LOWEST_BUDGET


class Guided(Targeted):
    object_search = GuidedObjectSearch
    _searches: dict[int, GuidedObjectSearch]  # type: ignore[assignment]

    def __init__(
        self,
        space: PatchSpace,
        evaluator: Evaluator,
        seed: int,
        patches: int,
        warm_start: Sequence[Candidate] = (),
        *,
        use_gradients: bool,
    ) -> None:
        super().__init__(space, evaluator, seed, patches, warm_start)
        self._use_gradients = use_gradients
        self._slopes: Slopes | None = None
        self._requests: list[GradientRequest] = []
        self._waiting: dict[int, Patch] = {}
        self._turns: Counter[int] = Counter()
        self._gradient_turns: Counter[int] = Counter()
        self._since_gradient = 0

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for request, evaluation in zip(self._requests, evaluations, strict=False):
            if (gradient := evaluation.gradient) is not None:
                image, colours = self._tested.image, self._palette.corners
                self._slopes = self._slopes or Slopes(image, gradient.shape, colours)
                for row, route in request.routes.items():
                    self._searches[row].follow(self._slopes, route, gradient)
        super().tell(evaluations)

    def _tries(self, most: int) -> Batch:
        # Below the score's floor a smaller patch changes nothing, so others have the turns.
        rows = [
            row
            for row, search in self._searches.items()
            if not search.best or search.best.budget > _SETTLED
        ] or list(self._searches)
        self._requests = self._gradients_due(rows, most)
        if self._requests:
            self._since_gradient = 0
            return self._requests
        self._since_gradient += _FRAMES_A_BATCH
        return [self._frame(rows) for _ in range(min(_FRAMES_A_BATCH, most))]

    def _causes(self, patches: list[Patch]) -> dict[int, Patch]:
        """The patch nearest to each object, if it is near enough."""
        if len(patches) <= 1:
            return super()._causes(patches)
        away = sigmas_away(patches, self._tested.truth).T
        return {
            row: patches[away[row].argmin()] for row in self._searches if away[row].min() < _REACH
        }

    def _gradients_due(self, rows: list[int], remaining: int) -> list[GradientRequest]:
        if not self._use_gradients or remaining <= _FRAMES_A_BATCH:
            return []
        if not self._slopes:
            return [GradientRequest((), dict.fromkeys(self._searches, route)) for route in ROUTES]
        holding = np.mean([not self._searches[row].best for row in rows])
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
                self._waiting[row] = self._searches[row].propose()
        chosen = self._fitting({row: self._waiting[row] for row in rows})
        self._turns.update(chosen)
        return tuple(self._waiting.pop(row) for row in chosen)

    def _fitting(self, patches: Mapping[int, Patch]) -> list[int]:
        rows = list(patches)
        reaches = sigmas_away(list(patches.values()), self._tested.truth[rows]) < _REACH
        return [rows[index] for index in without_clashes(range(len(rows)), reaches | reaches.T)]
