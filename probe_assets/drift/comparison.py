"""Which measures differ between two sets of scenes, with one false-alarm rate for them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Floats, Mask
from probe_assets.drift.measures import MEANINGS, Column

FALSE_ALARMS = 0.03
"""The promise is 5%, and real scenes are never quite independent."""
_PERMUTATIONS = 1999
_FEWEST_SCENES = 3
"""On each side, for a measure that some scenes lack."""


class Comparison(NamedTuple):
    """Each has a value for each column."""

    change: Floats
    deviations: Floats
    """The change, in standard deviations among the reference's scenes."""
    p_values: Floats
    is_shifted: Mask


def scene_means(values: Floats, groups: Sequence[str]) -> Floats:
    return pd.DataFrame(values).groupby(np.array(groups)).mean().to_numpy(np.float64)


def compare(reference: Floats, new: Floats, columns: Sequence[Column]) -> Comparison:
    """Rank-sum tests of scenes x columns, adjusted by permuting the scenes (Westfall and Young)."""
    pooled = pd.DataFrame(np.vstack([reference, new]))
    ranks = pooled.rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    is_known = pooled.notna().to_numpy(np.float64)

    is_new = np.arange(len(pooled)) >= len(reference)
    shuffled = np.random.default_rng(0).permuted(np.tile(is_new, (_PERMUTATIONS, 1)), axis=1)
    splits = np.vstack([is_new, shuffled]).astype(np.float64)
    known, chosen = is_known.sum(axis=0), splits @ is_known
    spread = np.sqrt(np.maximum(chosen * (known - chosen), 1) / np.maximum(known, 1))
    is_testable = np.minimum(chosen, known - chosen) >= _FEWEST_SCENES
    statistics = abs(splits @ scores) / spread * is_testable
    p_values = (statistics.max(axis=1)[:, None] >= statistics[0] - 1e-9).mean(axis=0)

    negligible = np.array([MEANINGS[column.measure].negligible for column in columns])
    before, after = pooled[~is_new], pooled[is_new]
    change = (after.mean() - before.mean()).to_numpy(np.float64)
    deviations = change / np.hypot(before.std().fillna(0).to_numpy(), negligible)
    may_fall = np.array([bool(MEANINGS[column.measure].lower) for column in columns])
    is_shifted = (p_values <= FALSE_ALARMS) & (np.where(may_fall, abs(change), change) > negligible)
    return Comparison(change, deviations, p_values, is_shifted)
