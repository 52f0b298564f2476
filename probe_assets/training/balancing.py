"""Show each group of images about equally often, so that one long video does not fill a retrain."""

from collections.abc import Sequence

import numpy as np

from probe_assets.core.arrays import Integers
from probe_assets.datasets.dataset import Sample

_MOST_SHOWINGS = 5
"""Of one image in an epoch. A group of two must not weigh as much as a group of a thousand."""


def balanced_epoch(samples: Sequence[Sample], rng: np.random.Generator) -> Integers:
    """As many positions in `samples` as there are samples. Equal groups give each one once."""
    _, groups, sizes = np.unique(
        [sample.group for sample in samples], return_inverse=True, return_counts=True
    )
    most = _MOST_SHOWINGS * sizes
    quotas = np.unique([0, *most])
    quota = np.interp(len(samples), [np.minimum(most, one).sum() for one in quotas], quotas)
    showings = (np.minimum(most, quota) / sizes)[groups]
    # Evenly spaced draws give each image and each group its share, to within one showing.
    order = np.lexsort((rng.random(len(samples)), groups))
    marks = np.arange(len(samples)) + rng.uniform(0.001, 0.999)
    return np.sort(order[np.searchsorted(showings[order].cumsum(), marks)])
