"""How small and how large a loss may really be. Whole groups of images are the units."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from probe_assets.core.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    loss: float
    variance: float
    """Of that mean."""
    pairs: float
    groups: float

    @classmethod
    def of(cls, losses: Floats, pairs: Floats) -> Self:
        """From each group's summed loss and number of pairs."""
        count, groups = pairs.sum(), int(np.count_nonzero(pairs))
        mean = losses.sum() / count
        spread = ((losses - mean * pairs) ** 2).sum() * groups / max(groups - 1, 1)
        return cls(float(mean), float(spread / count**2), float(count), groups)

    def on_more_images(self, times: float) -> Self:
        grown = {"pairs": self.pairs * times, "groups": self.groups * times}
        return replace(self, variance=self.variance / times, **grown)

    def lower_bound(self, alpha: float) -> float:
        """By Student's t: a percentile bootstrap is too narrow this far into the tail."""
        return self.loss - self._quantile(alpha) * math.sqrt(self.variance)

    def upper_bound(self, alpha: float, one_failure: float) -> float:
        """The largest loss that could look this small, its own noise included.

        Without that noise, a few images on which nothing happened would rule out any loss at all.
        """
        return self.loss + self._reach(alpha, one_failure)

    def smallest_visible(self, tolerance: float, alpha: float, one_failure: float) -> float:
        """The loss that would fail half the time, if it struck pairs at random."""
        noisier = self.variance + tolerance * one_failure / self.pairs
        return tolerance + replace(self, variance=noisier)._reach(alpha, one_failure)

    def _reach(self, alpha: float, one_failure: float) -> float:
        """Solves reach = quantile x sqrt(variance + reach x one_failure / pairs)."""
        squared = self._quantile(alpha) ** 2
        half = squared * one_failure / self.pairs / 2
        return half + math.sqrt(half**2 + squared * self.variance)

    def _quantile(self, alpha: float) -> float:
        return float(stdtrit(self.groups - 1, 1 - alpha))
