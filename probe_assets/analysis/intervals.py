"""Intervals that resample whole groups: objects in one image or scene rise and fall together."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.core.arrays import Floats
from probe_assets.settings.gate import FEWEST_GROUPS

RESAMPLES = 2000


def resampled_means(values: ArrayLike, groups: ArrayLike) -> Floats | None:
    """Resamples x columns of `values`; None where too few groups would make them look certain."""
    grouped = pd.DataFrame(np.asarray(values, dtype=np.float64)).groupby(np.asarray(groups))
    sums, sizes = grouped.sum().to_numpy(), grouped.size().to_numpy()
    if len(sizes) < FEWEST_GROUPS:
        return None
    draws = np.random.default_rng(0).multinomial(
        len(sizes), [1 / len(sizes)] * len(sizes), RESAMPLES
    )
    return np.asarray(draws @ sums / (draws @ sizes)[:, None])


def mean_interval(values: ArrayLike, groups: ArrayLike) -> list[float] | None:
    """The 95% percentile-bootstrap interval of a mean."""
    means = resampled_means(values, groups)
    return None if means is None else [float(edge) for edge in np.percentile(means, [2.5, 97.5])]
