"""The search for one object: try the colours, push until it breaks, then shrink the patch."""

import math
from bisect import insort
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.routes import CONFUSE, FADE, ROUTE_TO, ROUTES, SHIFT
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import Patch, sigma_of
from probe_assets.search.archive import CAUTION
from probe_assets.search.methods.guided.palette import Palette
from probe_assets.search.methods.guided.slopes import Place, Slopes
from probe_assets.search.patch_space import PatchSpace, centre_of

# Widths and distances are in object sides.
_OPENING_WIDTH, _NARROWEST_TRY, _NARROWEST_PUSH = 0.3, 0.08, 0.4
_STEEP_OPENINGS = [(route, width) for width in (0.15, 0.3) for route in (SHIFT, CONFUSE, FADE)]
_BLIND_OPENINGS = 2
_STEEP_WHILE_HOLDING, _STEEP_ONCE_BROKEN = 0.7, 0.3
"""Gradients are good at finding a start, and random variations at refining it."""
_NARROW_SHARE, _NARROW_WIDTHS = 0.5, (0.02, 0.1)
"""A model that was retrained on patches tends to stay weak against ones of a few pixels."""
_FRESH_RISE, _FRESH_TRIES = 0.08, 0.6
"""While an object holds, the share of tries that ignore every lead rises each turn, up to this."""
_OTHER_ROUTES, _OTHER_STEEP_ROUTES = 0.12, 0.25
"""The share of tries spent on other ways to break it than the most promising."""
_STRIDE = (0.6, 1.6)
"""The most that a try undercuts the best budget, as a logarithm. Success lengthens it."""
_LEADS, _FAINTEST_PROGRESS = 4, 0.02
_DISCOUNT = 1.03
"""Each use makes a lead look worse, so that a dead end is left."""
_BY_ESTIMATE = attrgetter("estimate")


@dataclass(slots=True)
class Lead:
    """A patch that was tried, and the budget at which its like should break the object."""

    patch: Patch
    budget: float
    estimate: float


class ObjectSearch:
    def __init__(
        self, box: Floats, space: PatchSpace, palette: Palette, rng: np.random.Generator
    ) -> None:
        self._box, self._space, self._palette, self._rng = box, space, palette, rng
        self._centre, self._size = (box[:2] + box[2:4]) / 2 - 0.5, box[2:4] - box[:2]
        self._side = math.sqrt(self._size.prod())
        self._opened: dict[Patch, int] = {}
        self._leads: list[list[Lead]] = [[] for _ in ROUTES]
        self._smallest = [math.inf for _ in ROUTES]
        self._furthest: Patch | None = None
        self._most_progress, self._blind_turns, self._stride = _FAINTEST_PROGRESS, 0, _STRIDE[0]
        self._slopes: Slopes | None = None
        self._gradients: list[list[Floats]] = [[] for _ in ROUTES]
        self._tried: list[list[Place]] = [[] for _ in ROUTES]
        self._steep_openings = _STEEP_OPENINGS.copy()
        self._pushes: dict[Patch, float] = {}
        (self._push_rng,) = rng.spawn(1)
        self.best: Lead | None = None

    def propose(self, *, is_closing: bool = False) -> Patch:
        must_push = is_closing and not self.best
        if self._slopes and not must_push and (patch := self._steep(self._slopes)):
            return patch
        self._blind_turns += 1
        if self._blind_turns <= self._palette.openings:
            return self._opening()
        if must_push:
            return self._push()
        return self._smaller(self.best.budget) if self.best else self._stronger()

    def propose_for_gradient(self) -> tuple[Patch, int]:
        """The slope that matters is the one just short of failure."""
        route, space = self._nearest_route(), self._space
        if not self._leads[route]:
            return self.propose(), route
        patch = (None if self.best else self._furthest) or self._leads[route][0].patch
        centre, colour = centre_of(patch), space.colour_of(patch)
        if self.best:
            budget = self.best.budget * self._rng.uniform(0.7, 0.95)
            return space.of_budget(centre, budget, colour), route
        return space.of_width(centre, sigma_of(patch) * self._rng.uniform(0.9, 1.2), colour), route

    def observe(self, patch: Patch, verdict: Verdict, used: Floats) -> None:
        """`used` is the share of each margin that the patch used up."""
        budget, progress = self._space.size_of((patch,)), np.minimum(used, 0.95)
        if verdict is not Verdict.CORRECT:
            route = ROUTE_TO[verdict]
            progress[route] = min(max(used[route], 1.0), 1.5)
            self._smallest[route] = min(self._smallest[route], budget)
            if self.best is None or budget < self.best.budget:
                self.best = Lead(patch, budget, budget)
                self._stride = min(1.5 * self._stride, _STRIDE[1])
        if patch in self._pushes:
            self._pushes[patch] = progress.max()
        if patch in self._opened:
            self._palette.record(self._opened[patch], progress.max())
        if progress.max() > self._most_progress:
            self._most_progress, self._furthest = progress.max(), patch
        for leads, share in zip(self._leads, progress.tolist(), strict=True):
            if share > _FAINTEST_PROGRESS:
                insort(leads, Lead(patch, budget, budget / share**CAUTION), key=_BY_ESTIMATE)
                del leads[_LEADS:]

    def follow(self, slopes: Slopes, route: int, gradient: Floats) -> None:
        """The first gradient, of the clean image, is kept beside the latest."""
        if not self._slopes:
            self._blind_turns = max(self._blind_turns, self._palette.openings - _BLIND_OPENINGS)
        self._slopes = slopes
        self._gradients[route][1:] = [gradient]

    def _steep(self, slopes: Slopes) -> Patch | None:
        """A try that is placed by the gradients, if it is their turn."""
        rng = self._rng
        if self._steep_openings:
            route, width = self._steep_openings.pop(0)
            return self._steepest(slopes, route, width * self._side)
        share = _STEEP_ONCE_BROKEN if self.best else _STEEP_WHILE_HOLDING
        if self._blind_turns < self._palette.openings or rng.random() > share:
            return None
        is_other = rng.random() < _OTHER_STEEP_ROUTES
        route = int(rng.choice(ROUTES)) if is_other else self._nearest_route()
        sigma = sigma_of(self._furthest) if self._furthest else _OPENING_WIDTH * self._side
        if rng.random() < _NARROW_SHARE:
            sigma = self._side * math.exp(rng.uniform(*np.log(_NARROW_WIDTHS)))
        return self._steepest(slopes, route, sigma * 2 ** rng.uniform(-0.7, 0.8))

    def _steepest(self, slopes: Slopes, route: int, sigma: float) -> Patch:
        """Of this width while the object holds; after that, of less than its best budget."""
        space, budget = self._space, None
        if self.best:
            budget = self.best.budget * math.exp(-self._rng.uniform(0.05, self._stride))
            sigma = sigma_of(space.of_budget(self._centre, budget, np.ones(3)))
        sigma, tried = min(sigma, space.widest_sigma), self._tried[route]
        place, colour = slopes.steepest(self._gradients[route], self._box, sigma, tried)
        tried.append(place)
        centre = np.array([place.x, place.y])
        if budget:
            return space.of_budget(centre, budget, colour)
        return space.of_width(centre, sigma, colour)

    def _opening(self) -> Patch:
        corner = self._palette.suggest(set(self._opened.values()))
        centre = self._centre + self._rng.normal(0, 0.12, 2) * self._size
        colour = self._palette.corners[corner]
        if self.best:
            patch = self._space.of_budget(centre, 0.6 * self.best.budget, colour)
        else:
            patch = self._space.of_width(centre, _OPENING_WIDTH * self._side, colour)
        self._opened[patch] = corner
        return patch

    def _stronger(self) -> Patch:
        """Cost is no object yet: a hardened model must not look robust for want of a hard push."""
        rng, widest = self._rng, self._space.widest_sigma
        fresh = min(_FRESH_RISE * (self._blind_turns - self._palette.openings - 1), _FRESH_TRIES)
        if self._furthest is None or rng.random() < fresh:
            narrowest = min(_NARROWEST_TRY * self._side, widest / 4)
            sigma = narrowest * (widest / narrowest) ** rng.random()
            centre = self._centre + rng.normal(0, 0.25, 2) * self._size
            return self._space.of_width(centre, sigma, rng.choice(self._palette.corners))
        centre, colour = self._varied(self._furthest)
        sigma = sigma_of(self._furthest) * 2 ** rng.uniform(-0.3, 0.7)
        return self._space.of_width(centre, sigma, colour)

    def _push(self) -> Patch:
        """A wide patch. Pushes learn only from each other, so gradients cannot mislead them."""
        rng, space, pushes = self._push_rng, self._space, self._pushes
        narrowest = min(_NARROWEST_PUSH * self._side, space.widest_sigma / 2)
        sigma = narrowest * (space.widest_sigma / narrowest) ** rng.random()
        centre = self._centre + rng.normal(0, 0.25, 2) * self._size
        colour = rng.choice(self._palette.corners)
        if len(pushes) % 3 == 2:
            furthest = max(pushes, key=pushes.__getitem__)
            centre, colour = centre_of(furthest), space.colour_of(furthest)
        pushes[patch := space.of_width(centre, sigma, colour)] = 0.0
        return patch

    def _smaller(self, ceiling: float) -> Patch:
        rng, route = self._rng, self._nearest_route()
        if rng.random() < _OTHER_ROUTES:
            route = int(rng.choice([route for route in ROUTES if self._leads[route]]))
            ceiling = self._smallest[route]
        leads = self._leads[route]
        lead = leads[min(rng.geometric(0.6), len(leads)) - 1]
        lead.estimate *= _DISCOUNT
        leads.sort(key=_BY_ESTIMATE)
        undercut = math.exp(-rng.uniform(0.05, self._stride))
        self._stride = max(0.9 * self._stride, _STRIDE[0])
        budget = min(ceiling * undercut, lead.budget * rng.uniform(1.2, 2.8))
        centre, colour = self._varied(lead.patch)
        return self._space.of_budget(centre, budget, colour)

    def _nearest_route(self) -> int:
        estimates = {route: leads[0].estimate for route, leads in enumerate(self._leads) if leads}
        return min(estimates, key=estimates.__getitem__, default=int(self._rng.choice(ROUTES)))

    def _varied(self, patch: Patch) -> tuple[Floats, Floats]:
        """A centre and a colour like the patch's, but for one change."""
        rng, centre, colour = self._rng, centre_of(patch), self._space.colour_of(patch)
        match rng.choice(["nudge", "recolour", "jump", "fade"], p=[0.62, 0.2, 0.12, 0.06]):
            case "nudge":
                reach = min(sigma_of(patch), 0.4 * self._side)
                centre += rng.normal(0, rng.uniform(0.12, 0.7), 2) * reach
            case "recolour":
                channel = rng.integers(3)
                colour[channel] = rng.choice([v for v in (-1, 1, -1, 1, 0) if v != colour[channel]])
            case "jump":
                centre = self._centre + rng.uniform(-0.6, 0.6, 2) * self._size
            case "fade":
                colour = np.clip(colour * rng.choice([0.6, 1.7]), -1, 1)
        return centre, colour if colour.any() else rng.choice(self._palette.corners)
