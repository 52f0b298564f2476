"""Detections that survive rotation, blur and weather."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.analysis.metamorphic import share_kept, share_matching
from probe_assets.catalogue.columns import gather
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import LoadedModel
from probe_assets.execution.unit import Tables, Unit
from probe_assets.faults.scenarios.transformations import Scenario, plan_scenarios
from probe_assets.gate.check import Check, within_effort
from probe_assets.gate.comparison import Comparison
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.settings.root import Settings


def gate_scenarios(settings: Settings) -> tuple[Scenario, ...]:
    plan = settings.metamorphic.model_copy(update={"levels": settings.gate.levels})
    return tuple(plan_scenarios(plan, settings.seed, Path.cwd()))


def _transformed(
    comparison: Comparison, model: LoadedModel, samples: Sequence[Sample], *, catalogues: bool
) -> list[Tables]:
    scenarios, thresholds = gate_scenarios(comparison.settings), comparison.settings.verdicts
    job = MetamorphicJob(scenarios, thresholds, True, Path.cwd(), catalogues)
    units = [Unit(sample, job) for sample in samples]
    return comparison.engine.run(model, units, f"Transformed images, on {model.model.origin}")


def _pair(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    """Only where both detect something when clean, or a blind model would look robust."""
    results = [_transformed(comparison, m, samples, catalogues=False) for m in comparison.models]
    kept = [gather(samples, tables, "objects") for tables in results]
    if any(objects.empty for objects in kept):
        return pd.DataFrame()
    views = (
        [share_matching(gather(samples, tables, "trials")) for tables in results],
        [share_kept(objects, ["image", "group", "class"]) for objects in kept],
    )
    return pd.concat(
        pd.concat(sides, axis=1, keys=["baseline", "candidate"]).dropna().reset_index()
        for sides in views
    )


def _failures(comparison: Comparison, samples: Sequence[Sample]) -> pd.DataFrame:
    transformed = _transformed(comparison, comparison.candidate, samples, catalogues=True)
    return violations(samples, transformed)


CHECK = Check(
    "Rotation, blur and weather",
    "share of transformed images that match wholly or, for a class, of its detections that stay",
    images=within_effort,
    pair=_pair,
    failures=_failures,
    failure_key=("image",),
    most_explained=8,
    one_failure=0.1,  # A pair is the mean of about ten transformations.
)
