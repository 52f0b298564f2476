"""`targeted`'s search for one object, with some of its tries placed by gradients."""

import math
from collections import defaultdict

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.routes import CONFUSE, FADE, ROUTES, SHIFT
from probe_assets.faults.patch import Patch, deltas_of, sigma_of
from probe_assets.search.methods.guided.slopes import Place, Slopes
from probe_assets.search.methods.targeted.object_search import ObjectSearch
from probe_assets.search.methods.targeted.palette import Palette
from probe_assets.search.methods.targeted.shapes import patch_of_budget, patch_of_width
from probe_assets.search.patch_space import PatchSpace

_OPENINGS = [(route, width) for width in (0.15, 0.3) for route in (SHIFT, CONFUSE, FADE)]
"""Widths are in object sizes."""
_BLIND_OPENINGS = 2
_GUIDED_WHILE_HOLDING, _GUIDED_ONCE_BROKEN = 0.7, 0.3
"""Gradients are good at finding a start, and random variations at refining it."""
_OTHER_ROUTES = 0.25
_NARROW_SHARE, _NARROW_WIDTHS = 0.5, (0.02, 0.1)
"""A model that was retrained on patches tends to stay weak against ones of a few pixels."""


class GuidedObjectSearch(ObjectSearch):
    def __init__(
        self,
        box: Floats,
        clean_margins: Floats,
        space: PatchSpace,
        palette: Palette,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(box, clean_margins, space, palette, rng)
        self._box = box
        self._slopes: Slopes | None = None
        self._gradients: dict[int, list[Floats]] = defaultdict(list)
        self._tried: dict[int, list[Place]] = defaultdict(list)
        self._openings = _OPENINGS.copy()

    def follow(self, slopes: Slopes, route: int, gradient: Floats) -> None:
        """The first gradient, of the clean image, is kept beside the latest."""
        if not self._slopes:
            self._turns = max(self._turns, self._palette.openings - _BLIND_OPENINGS)
        self._slopes = slopes
        self._gradients[route][1:] = [gradient]

    def propose(self) -> Patch:
        rng, (_, furthest) = self._rng, self._furthest
        if self._slopes and self._openings:
            route, width = self._openings.pop(0)
            return self._steepest(self._slopes, route, width * self._side)
        share = _GUIDED_ONCE_BROKEN if self.best else _GUIDED_WHILE_HOLDING
        if not self._slopes or self._turns < self._palette.openings or rng.random() > share:
            return super().propose()
        route = int(rng.choice(ROUTES)) if rng.random() < _OTHER_ROUTES else self._nearest_route()
        sigma = sigma_of(furthest) if furthest else _OPENINGS[-1][1] * self._side
        if rng.random() < _NARROW_SHARE:
            sigma = self._side * math.exp(rng.uniform(*np.log(_NARROW_WIDTHS)))
        widest = self._space.bounds.widest_sigma_on(self._space.height, self._space.width)
        return self._steepest(self._slopes, route, min(sigma * 2 ** rng.uniform(-0.7, 0.8), widest))

    def propose_for_gradient(self) -> tuple[Patch, int]:
        """The slope that matters is the one just short of failure."""
        route, (_, furthest) = self._nearest_route(), self._furthest
        if not self._leads[route]:
            return self.propose(), route
        patch = self._leads[route][0].patch if self.best or not furthest else furthest
        centre = np.array([patch.cx, patch.cy])
        colour = deltas_of(patch) / self._space.bounds.epsilon
        if self.best:
            budget = self.best.budget * self._rng.uniform(0.7, 0.95)
            return patch_of_budget(self._space, centre, budget, colour), route
        sigma = sigma_of(patch) * self._rng.uniform(0.9, 1.2)
        return patch_of_width(self._space, centre, sigma, colour), route

    def _nearest_route(self) -> int:
        estimates = {route: leads[0].estimate for route, leads in enumerate(self._leads) if leads}
        return min(estimates, key=estimates.__getitem__, default=int(self._rng.choice(ROUTES)))

    def _steepest(self, slopes: Slopes, route: int, sigma: float) -> Patch:
        """Of this width while the object holds; after that, of less than its best budget."""
        space, budget = self._space, None
        if self.best:
            budget = self.best.budget * math.exp(-self._rng.uniform(0.05, self._stride))
            sigma = sigma_of(patch_of_budget(space, self._centre, budget, np.ones(3)))
        tried = self._tried[route]
        place, colour = slopes.steepest(self._gradients[route], self._box, sigma, tried)
        tried.append(place)
        centre = np.array([place.x, place.y])
        if budget:
            return patch_of_budget(space, centre, budget, colour)
        return patch_of_width(space, centre, sigma, colour)
