"""How small and how large a loss may really be. Whole groups of images are the units."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammainc, ndtr, stdtrit

from probe_assets.gate.tally import Sums

_TINY = 1e-9


class Estimate(NamedTuple):
    """What the pairs of the whole, of a class or of a fault say of its loss."""

    pairs: float
    groups: float
    baseline: float
    candidate: float
    loss: float
    variance: float
    """Of that mean."""
    worse: float
    """How many pairs the candidate is worse on."""
    better: float
    squares: float
    """The sum of the pairs' squared losses."""
    one_scene: float
    """What the mean loses if the model goes blind in the group of a typical object."""
    one_scene_squared: float
    """The mean of its square, which grows when a few groups are much larger than the rest."""

    @classmethod
    def of_each_part(cls, sums: Sums) -> list[Self]:
        """From each group's sums. A part with no pairs has zeros throughout."""
        total = Sums(*np.sum(sums, axis=1))
        groups = np.count_nonzero(sums.pairs + sums.squares, axis=0)
        count = np.maximum(total.pairs, 1)
        loss = total.loss / count
        spread = ((sums.loss - loss * sums.pairs) ** 2).sum(axis=0)
        variance = spread * groups / np.maximum(groups - 1, 1) / count**2
        at_stake, weights = sums.baseline / count, sums.baseline / np.maximum(total.baseline, _TINY)
        columns = (
            *(total.pairs, groups, total.baseline / count, total.candidate / count),
            *(loss, variance, total.worse, total.better, total.squares),
            *((weights * at_stake**power).sum(axis=0) for power in (1, 2)),
        )
        return [*map(cls._make, np.column_stack(columns).tolist())]

    def on_more_images(self, times: float) -> Self:
        return self._replace(
            pairs=self.pairs * times,
            groups=self.groups * times,
            variance=self.variance / times,
            one_scene=self.one_scene / times,
            one_scene_squared=self.one_scene_squared / times**2,
        )

    def lower_bound(self, alpha: float) -> float:
        """By Student's t: a percentile bootstrap is too narrow this far into the tail."""
        return self.loss - _quantile(self.groups, alpha) * math.sqrt(self.variance)

    def is_one_sided(self, alpha: float) -> bool:
        """Would chance seldom give this loss, if each pair were as likely to have gained as much?

        That takes the pairs as independent, so it may stop a pass but never fails a candidate.
        """
        return bool(ndtr(-self.loss * self.pairs / math.sqrt(self.squares)) < alpha)

    def upper_bound(self, alpha: float, one_failure: float) -> float:
        """The largest loss that could look this small, if it fell on pairs at random.

        Without that loss's own noise, a few images on which nothing happened would rule out any.
        """
        return self.loss + self._reach(alpha, one_failure, self.variance)

    def upper_bound_by_scene(self, alpha: float) -> float:
        """The largest loss that could look this small, if it blinded the model in whole groups.

        It may have missed every group so far, or hit only small ones. Few are hit, so the
        measured loss is skewed: it is taken as the gamma with its three moments (Pearson III).
        """

        def chance_of_hiding(unseen: float) -> float:
            variance = self.variance + unseen * self.one_scene
            scale = unseen * self.one_scene_squared / variance / 2
            shape = variance / scale**2
            return float(gammainc(shape, max(shape - unseen / scale, 0)))

        reach: float = self.baseline * (1 - alpha ** (1 / self.groups))
        if reach and chance_of_hiding(reach) > alpha:
            beyond_doubt = 100 * (self.one_scene + math.sqrt(self.variance))
            reach = brentq(lambda x: chance_of_hiding(x) - alpha, reach, beyond_doubt, xtol=1e-6)
        return self.loss + reach

    def smallest_visible(self, tolerance: float, alpha: float, one_failure: float) -> float:
        """The loss that would fail half the time, if it fell on pairs at random."""
        noisier = self.variance + tolerance * one_failure / self.pairs
        return tolerance + self._reach(alpha, one_failure, noisier)

    def _reach(self, alpha: float, one_failure: float, variance: float) -> float:
        """Solves reach = quantile x sqrt(variance + reach x one_failure / pairs)."""
        squared = _quantile(self.groups, alpha) ** 2
        half = squared * one_failure / self.pairs / 2
        return half + math.sqrt(half**2 + squared * variance)


@lru_cache(maxsize=4096)
def _quantile(groups: float, alpha: float) -> float:
    return float(stdtrit(groups - 1, 1 - alpha))
