"""The operating envelope: how strong each fault may be before objects are lost."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from probe_assets.analysis.strengths import fault_strength
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.arrays import Floats
from probe_assets.core.boxes import sides
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Dataset
from probe_assets.evaluation.intervals import resampled_counts
from probe_assets.faults.patch import PATCH
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import FaultSpace
from probe_assets.search.scores import budget_scores
from probe_assets.storage.records import Interval, Measure, Record

ENVELOPE = "Operating envelope"
HOLDING = 0.95
FEWEST_OBJECTS = round(1 / (1 - HOLDING))
"""With fewer, the first object to break is already more than may."""

Scale = Callable[[float], tuple[float, str]]
"""A size as a share of the fault's limit, and in its own unit. Infinity stands for the limit."""


class Strength(Record):
    size: Measure
    """A budget, a severity or a level; None where too few objects broke within the limit."""
    share: float
    description: str


class Reach(Record):
    most: Strength
    """Below this, at least 95% of the objects hold."""
    half: Strength
    interval: Interval
    """Of the share of `most`."""


class Envelope(Record):
    objects: int = 0
    by_fault: dict[str, Reach] = {}
    """The weakest first."""


def firm_objects(objects: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Those that are right when clean, and not borderline, on each of some models."""
    keys = [
        one.loc[(one["clean_verdict"] == Verdict.CORRECT) & ~one["borderline"], OBJECT_KEY]
        for one in objects
    ]
    counts = pd.concat(keys).value_counts(sort=False)
    return counts[counts == len(objects)].index.to_frame(index=False)


def reach_of(sizes: "pd.Series[float]", groups: "pd.Series[str]", scale: Scale) -> Reach:
    """`sizes` are the objects' breaking sizes, and infinite for one that never broke."""
    order = np.argsort(sizes.to_numpy())
    ranked, (numbers, names) = sizes.to_numpy()[order], pd.factorize(groups.to_numpy()[order])

    def first_lost(weights: Floats, holding: float = HOLDING) -> float:
        lost = weights.cumsum()
        return float(ranked[np.searchsorted(lost, (1 - holding + 1e-9) * lost[-1])])

    def strength(holding: float) -> Strength:
        share, description = scale(size := first_lost(np.ones(len(ranked)), holding))
        return Strength(size=size, share=share, description=description)

    interval = None
    if len(ranked) >= FEWEST_OBJECTS and len(draws := resampled_counts(len(names))):
        resampled = [first_lost(counts[numbers].astype(float)) for counts in draws]
        low, high = np.percentile(resampled, [2.5, 97.5], method="nearest").tolist()
        # No resample goes below the weakest object that was seen, but the truth may.
        fewest_lost = np.searchsorted(bdtr(range(len(ranked)), len(ranked), 1 - HOLDING), 0.025)
        lowest = scale(min(low, ranked[fewest_lost - 1]))[0] if fewest_lost else 0.0
        interval = lowest, scale(high)[0]
    return Reach(most=strength(HOLDING), half=strength(0.5), interval=interval)


def search_envelope(
    by_fault: pd.DataFrame,
    firm: pd.DataFrame,
    faults: Iterable[str],
    searched: Mapping[str, Any],
    dataset: Dataset,
) -> Envelope:
    """`by_fault` is a search's table, and `searched` its recorded `search` settings."""
    if by_fault.empty or firm.empty:
        return Envelope()
    chosen = choose_faults(searched["faults"], searched["fault_limits"], Path.cwd())
    side = float(np.median(np.concatenate([sides(one.truth) for one in dataset.samples])))
    parts = dict(iter(by_fault.merge(firm).groupby("fault")))
    spaces, reaches = {space.name: space for space in chosen.everyday}, {}
    for name in faults:
        rows = parts[name]
        scale = (
            partial(_of_patch, rows) if name == PATCH else partial(_of_fault, spaces[name], side)
        )
        reaches[name] = reach_of(rows["breaking_size"], rows["group"], scale)
    return Envelope(objects=len(firm), by_fault=reaches)


def _of_fault(space: FaultSpace, median_side: float, severity: float) -> tuple[float, str]:
    return min(severity, 1.0), fault_strength(space, min(severity, 1.0), median_side)


def _of_patch(rows: pd.DataFrame, budget: float) -> tuple[float, str]:
    """A budget means little to a reader, so it is given as the patch that has it."""
    said = rows.loc[rows["breaking_size"] == budget, "description"].iloc[0]
    return float(budget_scores(budget)), "the largest patch" if math.isinf(budget) else said
