"""The PROBE paper's tests and effect sizes."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from probe_assets.core.arrays import Floats
from probe_assets.storage.records import Measure, Record

_EFFECTS = ("negligible", "small", "medium", "large")
_REFERENCE = 1.05


class MethodComparison(Record):
    nsga2: Measure
    random: Measure
    p_value: Measure
    effect: Measure
    effect_size: str | None


def hypervolume(front: Floats, low: Floats, high: Floats) -> float:
    from pymoo.indicators.hv import HV  # The gate's small install has no pymoo.

    scaled = (front - low) / np.where(high > low, high - low, 1)
    return float(HV(ref_point=np.full(front.shape[1], _REFERENCE))(scaled))


def paired_test(
    probe: ArrayLike, random: ArrayLike, alternative: Literal["two-sided", "greater"]
) -> MethodComparison:
    """Wilcoxon's signed-rank test, with r = (wins - losses) / (wins + losses)."""
    # Rounded, so that equal steps of a failure rate tie as they should.
    differences = np.round(np.subtract(probe, random, dtype=np.float64), 12)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    effect = (wins - losses) / (wins + losses) if wins + losses else 0.0
    p_value = stats.wilcoxon(differences, alternative=alternative).pvalue if wins + losses else 1.0
    return _result(probe, random, p_value, effect, abs(effect), (0.1, 0.3, 0.5))


def budget_test(probe: ArrayLike, random: ArrayLike) -> MethodComparison:
    """One-sided Mann-Whitney U, with Â12: the chance that PROBE's budget is the smaller."""
    pairs = np.size(probe) * np.size(random)
    if not pairs:
        return _result(probe, random, None, None, 0.0, ())
    test = stats.mannwhitneyu(probe, random, alternative="less")
    effect = float(1 - test.statistic / pairs)
    return _result(probe, random, test.pvalue, effect, max(effect, 1 - effect), (0.56, 0.64, 0.71))


def _result(
    probe: ArrayLike,
    random: ArrayLike,
    p_value: float | None,
    effect: float | None,
    strength: float,
    limits: tuple[float, ...],
) -> MethodComparison:
    means = [
        float(np.mean(np.asarray(side))) if np.size(side) else None for side in (probe, random)
    ]
    size = _EFFECTS[sum(round(strength, 9) >= x for x in limits)] if limits else None
    return MethodComparison(
        nsga2=means[0], random=means[1], p_value=p_value, effect=effect, effect_size=size
    )
