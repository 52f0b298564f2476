"""The usual case under everyday faults. Both models meet the same draws."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from probe_assets.catalogue.columns import (
    FAILURES,
    FAULT_KEY,
    OBJECT_KEY,
    gather,
    with_fault_and_size,
)
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import LoadedModel
from probe_assets.execution.unit import Tables, Unit
from probe_assets.faults.registry import ChosenFaults
from probe_assets.faults.space import FaultSpace
from probe_assets.gate.check import Check, pair_values
from probe_assets.gate.comparison import Comparison

_HOLDS = {
    **dict.fromkeys(("image", "group", "true_class", "fault"), "str"),
    "object": "int64",
    "hold_rate": "float64",
}


def hold_rates(
    comparison: Comparison,
    model: LoadedModel,
    samples: Sequence[Sample],
    faults: tuple[FaultSpace, ...],
) -> pd.DataFrame:
    """A row for each object and fault."""
    return gather(samples, _drawn(comparison, model, samples, faults), "holds", _HOLDS)


def _drawn(
    comparison: Comparison,
    model: LoadedModel,
    samples: Sequence[Sample],
    faults: tuple[FaultSpace, ...],
    *,
    catalogues: bool = False,
) -> list[Tables]:
    plan = replace(comparison.plan, faults=ChosenFaults(has_patch=False, everyday=faults))
    units = [Unit(s, replace(plan.everyday_job(s), catalogues=catalogues)) for s in samples]
    return comparison.engine.run(model, units, f"Everyday faults, on {model.model.origin}")


def _pair(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    """Also by fault, or a loss under one would vanish in the mean of fourteen."""
    old, new = (hold_rates(comparison, m, samples, comparison.everyday) for m in comparison.models)
    rows = pair_values(old, new, "hold_rate", FAULT_KEY)
    by_object = rows.groupby([*OBJECT_KEY, "group", "true_class"], as_index=False)
    by_class = by_object[["baseline", "candidate"]].mean().rename(columns={"true_class": "class"})
    return pd.concat([rows.drop(columns="fault"), by_class, rows])


def _failures(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    drawn = _drawn(comparison, comparison.candidate, samples, comparison.everyday, catalogues=True)
    return with_fault_and_size(gather(samples, drawn, "failures", FAILURES))


CHECK = Check(
    "Everyday faults",
    "share of objects that are right under random draws",
    images=lambda comparison: comparison.in_order,
    pair=_pair,
    failures=_failures,
    failure_key=("image", "object"),
    most_explained=4,
)
