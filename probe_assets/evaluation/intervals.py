"""Intervals that resample whole groups: objects in one image or scene rise and fall together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.core.arrays import Floats, Integers
from probe_assets.settings.gate import FEWEST_GROUPS
from probe_assets.storage.records import Interval

RESAMPLES = 2000


def resampled_counts(groups: int, resamples: int = RESAMPLES) -> Integers:
    """Resamples x groups: how often each is drawn. None is, where few would look certain."""
    if groups < FEWEST_GROUPS:
        return np.zeros((0, groups), dtype=np.int64)
    return np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, resamples)


def image_weights(groups: Sequence[str]) -> Floats:
    """How often each image counts: once in the first row, and then as its group is drawn."""
    names, drawn_as = np.unique(groups, return_inverse=True)
    counts = resampled_counts(len(names), RESAMPLES // 2)
    return np.vstack([np.ones(len(groups)), counts[:, drawn_as]])


def resampled_means(values: ArrayLike, groups: ArrayLike) -> Floats | None:
    """Resamples x columns of `values`; None where there are too few groups."""
    grouped = pd.DataFrame(np.asarray(values, dtype=np.float64)).groupby(np.asarray(groups))
    sums, sizes = grouped.sum().to_numpy(), grouped.size().to_numpy()
    draws = resampled_counts(len(sizes))
    return np.asarray(draws @ sums / (draws @ sizes)[:, None]) if len(draws) else None


def interval_of(resampled: Floats | None) -> Interval:
    """The 95% percentile interval, of the resamples in which the figure is defined."""
    if resampled is None or np.isnan(resampled).all():
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def mean_interval(values: ArrayLike, groups: ArrayLike) -> Interval:
    """For a paired interval, give the differences."""
    return interval_of(resampled_means(values, groups))
