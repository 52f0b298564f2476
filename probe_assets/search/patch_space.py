"""The patches that may be painted on one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.colours import nearest_allowed
from probe_assets.faults.patch import Patch, candidate_from_numbers, deltas_of, patches_in, sigma_of
from probe_assets.faults.protocol import Candidate
from probe_assets.search.space import SearchSpace
from probe_assets.settings.measuring import PatchBounds

_COUNTED_SIGMAS = math.sqrt(-2 * math.log(0.01))
_RADIUS, _SPREAD = 2, 3


@dataclass
class PatchSpace(SearchSpace):
    size_column, keeps_each_verdict = "budget", True

    low: Floats
    high: Floats
    bounds: PatchBounds
    height: int
    width: int
    most_faults: int = 1
    _budgets: dict[Patch, float] = field(default_factory=dict, repr=False)

    @classmethod
    def around(cls, sample: Sample, bounds: PatchBounds, patches: int = 1) -> Self:
        """Round every labelled box, even of classes a model lacks: all models share one space."""
        last_pixel = [sample.width - 1, sample.height - 1]
        near = np.clip(sample.truth[:, :2].min(axis=0) - bounds.margin, 0, last_pixel)
        far = np.clip(sample.truth[:, 2:4].max(axis=0) + bounds.margin, 0, last_pixel)
        radius = bounds.radius_on(sample.height, sample.width)
        low = np.array([*near, radius[0], bounds.spread[0], *[-bounds.epsilon] * 3])
        high = np.array([*far, radius[1], bounds.spread[1], *[bounds.epsilon] * 3])
        return cls(low, high, bounds, sample.height, sample.width, patches)

    @property
    def widest_sigma(self) -> float:
        return self.bounds.widest_sigma_on(self.height, self.width)

    def size_of(self, candidate: Candidate) -> float:
        """Several patches cost the sum of their budgets."""
        for patch in (patches := patches_in(candidate)):
            if patch not in self._budgets:
                epsilon = self.bounds.epsilon
                self._budgets[patch] = patch.budget(self.height, self.width, epsilon=epsilon)
        return sum(self._budgets[patch] for patch in patches)

    def draw(self, rng: np.random.Generator, count: int) -> list[Candidate]:
        drawn = rng.uniform(self.low, self.high, (count, self.most_faults, len(self.low)))
        return [*map(self.candidate, drawn)]

    def causes(self, candidate: Candidate, boxes: Floats) -> list[Candidate]:
        nearest = sigmas_away(patches_in(candidate), boxes).argmin(axis=0)
        return [(candidate[index],) for index in nearest]

    def stronger(self, cause: Candidate, factor: float) -> Candidate:
        """In colour first, and then in width."""
        stronger = []
        for patch in patches_in(cause):
            gain = 1 / max(np.abs(colour := self.colour_of(patch)).max(), 1 / factor)
            sigma = sigma_of(patch) * math.sqrt(factor / gain)
            stronger.append(self.of_width(centre_of(patch), sigma, gain * colour))
        return tuple(stronger)

    def candidate(self, numbers: Floats) -> tuple[Patch, ...]:
        inside = np.clip(numbers.reshape(-1, len(self.low)), self.low, self.high)
        inside[:, -3:] = nearest_allowed(inside[:, -3:], self.bounds.colours)
        return candidate_from_numbers(inside, self.bounds.cutoff)

    def colour_of(self, patch: Patch) -> Floats:
        """Its shifts, from −1 to 1."""
        return deltas_of(patch) / self.bounds.epsilon

    def of_width(self, centre: Floats, sigma: float, colour: Floats) -> Patch:
        """The widest spread is the cheapest: its cutoff trims a faint skirt that costs area."""
        radius = min(max(sigma / self.high[_SPREAD], self.low[_RADIUS]), self.high[_RADIUS])
        deltas = colour * self.bounds.epsilon
        return self.candidate(np.array([*centre, radius, sigma / radius, *deltas]))[0]

    def of_budget(self, centre: Floats, budget: float, colour: Floats) -> Patch:
        """As wide as the budget allows at this colour; fainter, if the narrowest is too dear."""
        sigma = 8.0
        for _ in range(3):
            patch = self.of_width(centre, sigma, colour)
            excess = self._rough_budget(patch) / budget
            sigma = sigma_of(patch) / math.sqrt(excess)
        return self.of_width(centre, sigma, colour / excess if excess > 1.3 else colour)

    def _rough_budget(self, patch: Patch) -> float:
        """For a continuous disc, clear of the image's edges."""
        sigmas = min(_COUNTED_SIGMAS, patch.cutoff * patch.radius / sigma_of(patch))
        shifts = np.abs(self.colour_of(patch))
        strong = shifts[shifts >= 0.7 * shifts.max()]
        magnitude = strong.mean() * math.exp(-0.5 * sigmas**2 * 0.15 / len(strong))
        area = math.pi * (sigmas * sigma_of(patch)) ** 2 / (self.height * self.width)
        return max(float(area * magnitude), 1e-12)


def centre_of(patch: Patch) -> Floats:
    return np.array([patch.cx, patch.cy])


def sigmas_away(patches: Sequence[Patch], boxes: Floats) -> Floats:
    """Patches x boxes: how far a patch's centre is outside a box, in the patch's own sigmas."""
    x, y, sigma = np.array([[one.cx, one.cy, sigma_of(one)] for one in patches]).T[..., None]
    across = np.maximum(boxes[:, 0] - x, x - boxes[:, 2]).clip(min=0)
    down = np.maximum(boxes[:, 1] - y, y - boxes[:, 3]).clip(min=0)
    return np.asarray(np.sqrt(across**2 + down**2) / sigma)
