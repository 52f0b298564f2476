"""Many comparisons at once, among objects that share scenes, with few false claims in all.

`groups` number each value's group of images, from 0 and with no gaps.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from probe_assets.core.arrays import Floats, Integers
from probe_assets.evaluation.intervals import UNCLEAR, direction_of
from probe_assets.settings.gate import FEWEST_GROUPS

FALSE_CLAIMS = 0.05
"""The chance that any interval of one family leaves out the truth."""


class Contrast(NamedTuple):
    difference: float
    error: float
    degrees: int

    def interval(self, comparisons: int) -> list[float]:
        """Student's, widened by Bonferroni's rule for so many comparisons."""
        reach = float(stdtrit(self.degrees, 1 - FALSE_CLAIMS / 2 / comparisons)) * self.error
        return [self.difference - reach, self.difference + reach]


def against_the_rest(
    values: Floats, groups: Integers, inside: NDArray[np.bool_]
) -> Contrast | None:
    """The mean of some values, less that of the others. None with too few groups."""
    counts = np.array([np.bincount(groups, part) for part in (inside, ~inside)])
    if (fewest := int((counts > 0).sum(axis=1).min())) < FEWEST_GROUPS:
        return None
    own, rest = (_means_without_each(values, groups, part) for part in (inside, ~inside))
    # A few objects may agree by luck, so a slice is never surer than a random sample of its size.
    at_random = values.var(ddof=1) * (1 / counts.sum(axis=1)).sum()
    error = np.sqrt(max(_jackknife(own - rest), at_random))
    return Contrast(float(values[inside].mean() - values[~inside].mean()), float(error), fewest - 1)


def against_other_groups(
    values: Floats, groups: Integers, inside: NDArray[np.bool_], images: int
) -> Contrast | None:
    """Groups differ in any case, so one stands out only by the spread of the others.

    Its `images` may all show the same objects, which then count once.
    """
    others = np.delete(np.bincount(groups, values) / np.bincount(groups), groups[inside][0])
    if min(len(others), objects := inside.sum() / images) < FEWEST_GROUPS:
        return None
    # Where nearly all are right, its own spread keeps one stray error from standing out.
    of_objects = max(values.var(ddof=1), values[inside].var(ddof=1))
    variance = max(others.var(ddof=1), of_objects / objects)
    error = np.sqrt(variance * (1 + 1 / len(others)))
    return Contrast(float(values[inside].mean() - others.mean()), float(error), len(others) - 1)


def against_zero(changes: Floats, groups: Integers) -> Contrast | None:
    """The mean of paired changes."""
    if (count := int(groups.max()) + 1) < FEWEST_GROUPS:
        return None
    left_out = _means_without_each(changes, groups, np.ones(len(changes), np.bool_))
    # With no true change each value is as likely to have the other sign, which sets a floor.
    variance = max(_jackknife(left_out), (changes**2).mean() / len(changes))
    return Contrast(float(changes.mean()), float(np.sqrt(variance)), count - 1)


def clear_changes(rows: pd.DataFrame, old: str, new: str) -> dict[str, dict[str, str]]:
    """By class and fault, the changes from column `old` to `new` that are beyond chance."""
    gains = rows.assign(gain=rows[new] - rows[old])
    tested = [
        (str(name), str(fault), change)
        for (name, fault), part in gains.groupby(["true_class", "fault"])
        if (change := against_zero(part["gain"].to_numpy(), pd.factorize(part["group"])[0]))
    ]
    clear: dict[str, dict[str, str]] = {}
    for name, fault, change in tested:
        if (direction := direction_of(change.interval(len(tested)))) != UNCLEAR:
            clear.setdefault(name, {})[fault] = direction
    return clear


def _means_without_each(values: Floats, groups: Integers, counted: NDArray[np.bool_]) -> Floats:
    sums, counts = np.bincount(groups, values * counted), np.bincount(groups, counted)
    return np.asarray((sums.sum() - sums) / (counts.sum() - counts))


def _jackknife(estimates: Floats) -> float:
    return float((len(estimates) - 1) * estimates.var())
