"""The bounds of a patch's seven numbers on one image."""

from dataclasses import dataclass, field

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.colours import nearest_allowed
from probe_assets.faults.patch import Patch, candidate_from_numbers, patches_in
from probe_assets.faults.protocol import Candidate
from probe_assets.settings.measuring import PatchBounds


@dataclass(frozen=True)
class PatchSpace:
    low: Floats
    high: Floats
    bounds: PatchBounds
    height: int
    width: int
    _budgets: dict[Patch, float] = field(default_factory=dict, repr=False)

    @classmethod
    def around(cls, sample: Sample, bounds: PatchBounds) -> "PatchSpace":
        """Round every labelled box, even of classes a model lacks: all models share one space."""
        last_pixel = [sample.width - 1, sample.height - 1]
        near = np.clip(sample.truth[:, :2].min(axis=0) - bounds.margin, 0, last_pixel)
        far = np.clip(sample.truth[:, 2:4].max(axis=0) + bounds.margin, 0, last_pixel)
        radius = bounds.radius_on(sample.height, sample.width)
        low = np.array([*near, radius[0], bounds.spread[0], *[-bounds.epsilon] * 3])
        high = np.array([*far, radius[1], bounds.spread[1], *[bounds.epsilon] * 3])
        return cls(low, high, bounds, sample.height, sample.width)

    def limits(self, patches: int) -> tuple[Floats, Floats]:
        return np.tile(self.low, patches), np.tile(self.high, patches)

    def uniform(self, rng: np.random.Generator, count: int, patches: int = 1) -> list[Candidate]:
        low, high = self.limits(patches)
        return [self.candidate(numbers) for numbers in rng.uniform(low, high, (count, len(low)))]

    def candidate(self, numbers: Floats) -> tuple[Patch, ...]:
        inside = np.clip(numbers.reshape(-1, len(self.low)), self.low, self.high)
        inside[:, -3:] = nearest_allowed(inside[:, -3:], self.bounds.colours)
        return candidate_from_numbers(inside, self.bounds.cutoff)

    def budget(self, candidate: Candidate) -> float:
        """Several patches cost the sum of their budgets."""
        return sum(map(self._budget_of, patches_in(candidate)))

    def _budget_of(self, patch: Patch) -> float:
        if patch not in self._budgets:
            self._budgets[patch] = patch.budget(
                self.height, self.width, epsilon=self.bounds.epsilon
            )
        return self._budgets[patch]
