"""Intervals that resample whole groups: objects in one image or scene rise and fall together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from probe_assets.core.arrays import Floats, Integers
from probe_assets.settings.gate import FEWEST_GROUPS
from probe_assets.storage.records import Interval

BETTER, WORSE, UNCLEAR = "better", "worse", "unclear"
RESAMPLES = 2000
_TAIL = 0.025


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


def resampled_means(values: ArrayLike, groups: ArrayLike) -> Floats:
    """Of each column of `values`: as it is in the first row, and then in each resample."""
    grouped = pd.DataFrame(np.asarray(values, dtype=np.float64)).groupby(np.asarray(groups))
    sums, sizes = grouped.sum().to_numpy(), grouped.size().to_numpy()
    draws = np.vstack([np.ones(len(sizes)), resampled_counts(len(sizes))])
    return np.asarray(draws @ sums / (draws @ sizes)[:, None])


def bounds_of(figures: Floats, groups: int, *, share_of: float = 0, among: int = 1) -> Floats:
    """The 95% bounds of the first row, from the resamples after it in which it is defined.

    A figure that is a `share_of` so many objects allows for a kind that the sample missed.
    The bounds of one `among` several figures hold together, by Bonferroni's rule.
    """
    figure, percentiles = figures[0], np.nanpercentile(figures[1:], [2.5, 97.5], axis=0)
    # Percentiles alone are too narrow: on five groups they would miss one time in six.
    stretch = stdtrit(groups - 1, 1 - _TAIL / among) / ndtri(1 - _TAIL)
    low, high = figure + stretch * np.sqrt(groups / (groups - 1)) * (percentiles - figure)
    if not share_of:
        return np.array([low, high])
    seen = _TAIL ** (1 / share_of)
    low, high = np.minimum(low, figure * seen), np.maximum(high, 1 - (1 - figure) * seen)
    return np.array([low, high]).clip(0, 1)


def interval_of(figures: Floats, groups: int, *, share_of: float = 0, among: int = 1) -> Interval:
    """`bounds_of` one figure, if it has been resampled."""
    if np.isnan(figures[1:]).all():
        return None
    low, high = bounds_of(figures, groups, share_of=share_of, among=among).ravel().tolist()
    return low, high


def direction_of(gain_interval: Sequence[float] | None) -> str:
    low, high = gain_interval or (0, 0)
    return BETTER if low > 0 else WORSE if high < 0 else UNCLEAR


def not_negative(interval: Interval) -> Interval:
    return interval and (max(interval[0], 0.0), interval[1])


def mean_interval(values: ArrayLike, groups: ArrayLike, among: int = 1) -> Interval:
    """For a paired interval, give the differences."""
    return interval_of(resampled_means(values, groups), len(np.unique(groups)), among=among)


def share_interval(values: ArrayLike, groups: ArrayLike) -> Interval:
    """Of the mean of values from 0 to 1."""
    means = resampled_means(values, groups)
    return interval_of(means, len(np.unique(groups)), share_of=np.size(values))
