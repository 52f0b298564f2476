"""The search for one object: try the colours, push until it breaks, then shrink the patch."""

import math
from bisect import insort
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.routes import ROUTE_TO, ROUTES
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import Patch, deltas_of, sigma_of
from probe_assets.search.methods.targeted.palette import Palette
from probe_assets.search.methods.targeted.shapes import patch_of_budget, patch_of_width
from probe_assets.search.patch_space import PatchSpace

# Widths and distances are in object sizes.
_OPENING_WIDTH = 0.3
_NARROWEST_TRY = 0.08
_FRESH_RISE, _FRESH_TRIES = 0.08, 0.6
"""While an object holds, the share of tries that ignore every lead rises each turn, up to this."""
_OTHER_ROUTES = 0.12
"""Once it has broken, the share of tries spent on other ways to break it."""
_STRIDE = (0.6, 1.6)
"""The most that a try undercuts the best budget, as a logarithm. Success lengthens it."""
_LEADS = 4
_FAINTEST_PROGRESS = 0.02
CAUTION = 1.3
"""A patch that goes half the way is taken to need 2 ** 1.3 times its budget."""
_TIRING = 1.03
"""Each use makes a lead look worse, so that a dead end is left."""
_BY_ESTIMATE = attrgetter("estimate")


@dataclass(slots=True)
class _Lead:
    """A patch that was tried, and the budget at which its like should break the object."""

    patch: Patch
    budget: float
    estimate: float


class Breaking(NamedTuple):
    patch: Patch
    budget: float


class ObjectSearch:
    def __init__(
        self,
        box: Floats,
        clean_margins: Floats,
        space: PatchSpace,
        palette: Palette,
        rng: np.random.Generator,
    ) -> None:
        self._centre, self._size = (box[:2] + box[2:4]) / 2 - 0.5, box[2:4] - box[:2]
        self._side = math.sqrt(self._size.prod())
        self._clean_margins = np.maximum(clean_margins, 1e-3)
        self._space, self._palette, self._rng = space, palette, rng
        self._opened: dict[Patch, int] = {}
        self._leads: list[list[_Lead]] = [[] for _ in ROUTES]
        self._smallest = [math.inf for _ in ROUTES]
        self._furthest: tuple[float, Patch | None] = _FAINTEST_PROGRESS, None
        self._turns, self._stride = 0, _STRIDE[0]
        self.best: Breaking | None = None

    def propose(self) -> Patch:
        self._turns += 1
        if self._turns <= self._palette.openings:
            return self._opening()
        return self._smaller(self.best.budget) if self.best else self._stronger()

    def observe(self, patch: Patch, budget: float, verdict: Verdict, margins: Floats) -> None:
        """Progress is the share of a margin that a patch used up; 1 or more is a failure."""
        used = 1 - margins / self._clean_margins
        progress = np.minimum(used, 0.95)
        if verdict is not Verdict.CORRECT:
            route = ROUTE_TO[verdict]
            progress[route] = np.clip(used[route], 1.0, 1.5)
            self._smallest[route] = min(self._smallest[route], budget)
            if self.best is None or budget < self.best.budget:
                self.best, self._stride = (
                    Breaking(patch, budget),
                    min(1.5 * self._stride, _STRIDE[1]),
                )
        if patch in self._opened:
            self._palette.record(self._opened[patch], float(progress.max()))
        if progress.max() > self._furthest[0]:
            self._furthest = progress.max(), patch
        for leads, share in zip(self._leads, progress, strict=True):
            if share > _FAINTEST_PROGRESS:
                estimate = budget / share**CAUTION
                insort(leads, _Lead(patch, budget, estimate), key=_BY_ESTIMATE)
                del leads[_LEADS:]

    def _opening(self) -> Patch:
        corner = self._palette.suggest(set(self._opened.values()))
        centre, colour = (
            self._centre + self._rng.normal(0, 0.12, 2) * self._size,
            self._palette.corners[corner],
        )
        if self.best:
            patch = patch_of_budget(self._space, centre, 0.6 * self.best.budget, colour)
        else:
            patch = patch_of_width(self._space, centre, _OPENING_WIDTH * self._side, colour)
        self._opened[patch] = corner
        return patch

    def _stronger(self) -> Patch:
        """Cost is no object yet: a hardened model must not look robust for want of a hard push."""
        rng, (_, furthest) = self._rng, self._furthest
        fresh = min(_FRESH_RISE * (self._turns - self._palette.openings - 1), _FRESH_TRIES)
        if furthest is None or rng.random() < fresh:
            widest = self._space.bounds.widest_sigma_on(self._space.height, self._space.width)
            narrowest = min(_NARROWEST_TRY * self._side, widest / 4)
            sigma = narrowest * (widest / narrowest) ** rng.random()
            centre = self._centre + rng.normal(0, 0.25, 2) * self._size
            return patch_of_width(self._space, centre, sigma, rng.choice(self._palette.corners))
        centre, colour = self._varied(furthest)
        sigma = sigma_of(furthest) * 2 ** rng.uniform(-0.3, 0.7)
        return patch_of_width(self._space, centre, sigma, colour)

    def _smaller(self, ceiling: float) -> Patch:
        rng, routes = self._rng, [route for route in ROUTES if self._leads[route]]
        route = min(routes, key=lambda route: self._leads[route][0].estimate)
        if rng.random() < _OTHER_ROUTES:
            route = int(rng.choice(routes))
            ceiling = self._smallest[route]
        leads = self._leads[route]
        lead = leads[min(rng.geometric(0.6), len(leads)) - 1]
        lead.estimate *= _TIRING
        leads.sort(key=_BY_ESTIMATE)
        undercut = math.exp(-rng.uniform(0.05, self._stride))
        self._stride = max(0.9 * self._stride, _STRIDE[0])
        budget = min(ceiling * undercut, lead.budget * rng.uniform(1.2, 2.8))
        centre, colour = self._varied(lead.patch)
        return patch_of_budget(self._space, centre, budget, colour)

    def _varied(self, patch: Patch) -> tuple[Floats, Floats]:
        """A centre and a colour like the patch's, but for one change."""
        rng, centre = self._rng, np.array([patch.cx, patch.cy])
        colour = deltas_of(patch) / self._space.bounds.epsilon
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
