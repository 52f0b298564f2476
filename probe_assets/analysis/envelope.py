"""The operating envelope: how strong each fault may be before objects are lost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from probe_assets.analysis.intervals import resampled_means
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.verdicts import Verdict

HOLDING = 0.95
FEWEST_OBJECTS = round(1 / (1 - HOLDING))
"""With fewer, the first object to break is already more than may."""


class Reach(NamedTuple):
    """Breaking sizes of one fault. They are infinite where too few objects ever broke."""

    most: float
    """Below this, at least 95% of the objects hold."""
    half: float
    interval: list[float] | None
    """The 95% interval of `most`."""


def firm_objects(objects: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Those that are right when clean, and not borderline, on each of some models."""
    keys = [
        one.loc[(one["clean_verdict"] == Verdict.CORRECT) & ~one["borderline"], OBJECT_KEY]
        for one in objects
    ]
    counts = pd.concat(keys).value_counts(sort=False)
    return counts[counts == len(objects)].index.to_frame(index=False)


def reach_of(sizes: "pd.Series[float]", groups: "pd.Series[str]") -> Reach:
    """`sizes` are the objects' breaking sizes, and infinite for one that never broke."""
    steps = np.unique([*sizes, np.inf])
    holds = sizes.to_numpy()[:, None] > steps

    def first_below(shares: np.ndarray, wanted: float) -> np.ndarray:
        return np.asarray(steps[np.argmax(shares < wanted - 1e-9, axis=-1)])

    most, half = (float(first_below(holds.mean(axis=0), share)) for share in (HOLDING, 0.5))
    if (resampled := resampled_means(holds, groups)) is None or len(sizes) < FEWEST_OBJECTS:
        return Reach(most, half, None)
    edges = np.percentile(first_below(resampled, HOLDING), [2.5, 97.5], method="nearest")
    return Reach(most, half, edges.tolist())


def reach_by_fault(
    by_fault: pd.DataFrame, firm: pd.DataFrame, faults: Sequence[str]
) -> dict[str, Reach]:
    parts = dict(iter(by_fault.merge(firm).groupby("fault")))
    return {
        name: reach_of(parts[name]["breaking_size"], parts[name]["group"])
        for name in faults
        if name in parts
    }
