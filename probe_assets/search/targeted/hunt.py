"""The search for one object: try the colours, keep what bites, and shrink it."""

import math
from bisect import insort
from dataclasses import dataclass

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.core.patch import Candidate, Patch, deltas_of, sigma_of
from probe_assets.core.verdicts import Verdict
from probe_assets.search.evaluator import Evaluation
from probe_assets.search.space import Space
from probe_assets.search.targeted.margins import ROUTE_TO, ROUTES
from probe_assets.search.targeted.palette import CORNERS, Palette
from probe_assets.search.targeted.shapes import patch_of_budget, patch_of_width

P = dict(
    open=0.3,
    gamma=1.3,
    other=0.12,
    shrink=0.55,
    hi=0.95,
    move=0.6,
    flip=0.2,
    faint=0.06,
    jump=0.12,
    grow=2.0,
    top=0.6,
    age=1.03,
    opens=4,
    leads=4,
    scan=0,
    scanb=0.45,
    push=0,
    same=0,
)


@dataclass(slots=True)
class _Lead:
    """A patch that was tried, and the budget at which its like should break the object."""

    patch: Patch
    budget: float
    estimate: float


class Hunt:
    def __init__(
        self,
        box: Floats,
        clean_margins: Floats,
        space: Space,
        palette: Palette,
        rng: np.random.Generator,
        turns: int,
        objects: int,
    ) -> None:
        self._centre, self._size = (box[:2] + box[2:4]) / 2 - 0.5, box[2:4] - box[:2]
        self._clean_margins = np.maximum(clean_margins, 1e-3)
        self._space, self._palette, self._rng = space, palette, rng
        self._openings = min(max(P["opens"], -(-16 // objects)), len(CORNERS))
        self._opened: dict[Candidate, int] = {}
        self._leads: list[list[_Lead]] = [[] for _ in ROUTES]
        self._smallest = [math.inf for _ in ROUTES]
        self.best: Evaluation | None = None
        self._turn, self._turns = 0, turns
        self._phase = rng.uniform(0, 6.28)

    def propose(self) -> Candidate:
        rng = self._rng
        self._turn += 1
        if self._turn <= self._openings or not any(self._leads):
            corner = self._palette.suggest(set(self._opened.values()) if self._turn <= 8 else set())
            centre = self._centre + rng.normal(0, 0.12, 2) * self._size
            if self.best:
                candidate = patch_of_budget(
                    self._space, centre, self.best.budget * 0.6, CORNERS[corner]
                )
            else:
                candidate = patch_of_width(
                    self._space, centre, P["open"] * math.sqrt(self._size.prod()), CORNERS[corner]
                )
            self._opened[candidate] = corner
            return candidate

        open_routes = [route for route in ROUTES if self._leads[route]]
        route = min(open_routes, key=lambda route: self._leads[route][0].estimate)
        ceiling = self.best.budget if self.best else math.inf
        if rng.random() < P["other"]:
            route = int(rng.choice(open_routes))
            ceiling = self._smallest[route]
        leads = self._leads[route]
        lead = leads[min(rng.geometric(P["top"]), len(leads)) - 1]
        lead.estimate *= P["age"]
        leads.sort(key=lambda lead: lead.estimate)
        budget = min(
            ceiling * rng.uniform(P["shrink"], P["hi"]),
            lead.budget * P["grow"] * rng.uniform(0.6, 1.4),
        )
        centre, colour = self._varied(lead.patch)
        step, count = self._turn - self._openings, int(P["scan"] * self._turns)
        if 3 < step <= 3 + count:
            angle, reach = self._phase + 2.4 * step, 0.6 * math.sqrt((step - 3.5) / count)
            centre = (
                self._centre + reach * np.array([math.cos(angle), math.sin(angle)]) * self._size
            )
            colour = deltas_of(lead.patch) / self._space.bounds.epsilon
            if self.best:
                budget = min(budget, self.best.budget * P["scanb"])
        return patch_of_budget(self._space, centre, budget, colour)

    def observe(self, evaluation: Evaluation, verdict: Verdict, margins: Floats) -> None:
        progress = np.minimum(1 - margins / self._clean_margins, 0.95)
        if verdict is not Verdict.CORRECT:
            route = ROUTE_TO[verdict]
            progress[route] = max(1.0, min(1 - margins[route] / self._clean_margins[route], 1.5))
            self._smallest[route] = min(self._smallest[route], evaluation.budget)
            if self.best is None or evaluation.budget < self.best.budget:
                self.best = evaluation
        if evaluation.candidate in self._opened:
            self._palette.record(self._opened[evaluation.candidate], float(progress.max()))
        for route, leads in enumerate(self._leads):
            if progress[route] > 0.02:
                estimate = evaluation.budget / progress[route] ** P["gamma"]
                if P["push"] and progress[route] < P["push"]:
                    estimate *= P["push"] / progress[route]
                insort(
                    leads,
                    _Lead(evaluation.candidate[0], evaluation.budget, estimate),
                    key=lambda lead: lead.estimate,
                )
                del leads[P["leads"] :]

    def _varied(self, patch: Patch) -> tuple[Floats, Floats]:
        rng = self._rng
        centre, colour = (
            np.array([patch.cx, patch.cy]),
            deltas_of(patch) / self._space.bounds.epsilon,
        )
        roll = rng.random()
        if roll < P["jump"]:
            return self._centre + rng.uniform(-0.6, 0.6, 2) * self._size, colour
        if roll < P["jump"] + P["flip"]:
            channel = rng.integers(3)
            colour[channel] = rng.choice([v for v in (-1, 1, -1, 1, 0) if v != colour[channel]])
            return centre, colour if colour.any() else rng.choice(CORNERS)
        if roll < P["jump"] + P["flip"] + P["faint"]:
            return centre, np.clip(colour * rng.choice([0.6, 1.7]), -1, 1)
        reach = min(sigma_of(patch), 0.4 * math.sqrt(self._size.prod()))
        return centre + rng.normal(0, P["move"] * rng.uniform(0.3, 1.5), 2) * reach, colour
