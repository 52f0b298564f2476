"""Put one model through the gate's checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, IMAGE, SPURIOUS, gather
from probe_assets.catalogue.replay import replay_rows
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.faults.scenarios.transformations import plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.search.clean_job import CleanJob
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import search_images


@dataclass(frozen=True)
class GateInputs:
    """What both models are given."""

    held_out: Sequence[Sample]
    picked: Sequence[Sample]
    """The images that are searched and transformed."""
    history: pd.DataFrame
    plan: SearchPlan


@dataclass(frozen=True)
class Measurements:
    """One model's tables."""

    classes: list[str]
    images: pd.DataFrame
    """Every held-out image, empty frames included."""
    clean: pd.DataFrame
    spurious: pd.DataFrame
    searched: pd.DataFrame
    """A row for each object and fault."""
    failures: pd.DataFrame
    trials: pd.DataFrame
    kept: pd.DataFrame
    violations: pd.DataFrame
    replays: pd.DataFrame


def measure(engine: Engine, model: LoadedModel, inputs: GateInputs) -> Measurements:
    settings = inputs.plan.settings
    held_out, picked, thresholds = inputs.held_out, inputs.picked, settings.verdicts
    units = [Unit(sample, CleanJob(thresholds)) for sample in held_out]
    clean = engine.run(model, units, f"Clean images, on {model.model.origin}")
    searched = search_images(engine, model, picked, inputs.plan)

    plan = settings.metamorphic.model_copy(update={"levels": settings.gate.levels})
    scenarios = tuple(plan_scenarios(plan, settings.seed, Path.cwd()))
    job = MetamorphicJob(scenarios, thresholds, is_labelled=True, folder=Path.cwd())
    transformed = engine.run(model, [Unit(sample, job) for sample in picked], "Transforming")
    return Measurements(
        classes=[name for class_id, name in model.classes.names.items() if class_id >= 0],
        images=pd.DataFrame([(s.name, s.sha256, s.group) for s in held_out], columns=list(IMAGE)),
        clean=gather(held_out, clean, "objects", FAILURES),
        spurious=gather(held_out, clean, "spurious", SPURIOUS),
        searched=searched.by_fault,
        failures=searched.failures,
        trials=gather(picked, transformed, "trials"),
        kept=gather(picked, transformed, "objects"),
        violations=violations(picked, transformed),
        replays=replay_rows(engine, model, inputs.history, held_out, thresholds),
    )
