"""Show each group of images about equally often, so that one long video does not fill a retrain."""

from collections.abc import Sequence

import numpy as np

from probe_assets.core.arrays import Floats
from probe_assets.datasets.dataset import Sample

_MOST_SHOWINGS = 5
"""Of one image in a pass. A group of two must not weigh as much as a group of a thousand."""


def draw_evenly(samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Sample]:
    return _draw(samples, np.ones(len(samples)), count, rng)


def draw_by_group(samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Sample]:
    """Where the groups are of one size, that is the same as drawing evenly."""
    _, groups, sizes = np.unique(
        [sample.group for sample in samples], return_inverse=True, return_counts=True
    )
    most = _MOST_SHOWINGS * sizes
    quotas = np.unique([0, *most])
    quota = np.interp(len(samples), [np.minimum(most, one).sum() for one in quotas], quotas)
    return _draw(samples, (np.minimum(most, quota) / sizes)[groups], count, rng)


def _draw(
    samples: Sequence[Sample], weights: Floats, count: int, rng: np.random.Generator
) -> list[Sample]:
    """Evenly spaced draws give each image and each group its share, to within one showing."""
    if not count:
        return []
    groups = np.array([sample.group for sample in samples])
    order = np.lexsort((rng.random(len(samples)), groups))
    marks = (np.arange(count) + rng.uniform(0.001, 0.999)) * weights.sum() / count
    return [samples[row] for row in order[np.searchsorted(weights[order].cumsum(), marks)]]
