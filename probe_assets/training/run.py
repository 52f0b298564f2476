"""A training from end to end: the weights, any controls, and the record of what they saw."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.core.identity import file_digest
from probe_assets.datasets.dataset import content_digest
from probe_assets.datasets.snapshot import images_table
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import Model
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.execution.lineage import SEEN_COLUMNS, Lineage, lineage_of
from probe_assets.execution.unit import Row
from probe_assets.faults.registry import choose_faults
from probe_assets.settings.project import Control, PerturbationSettings, TrainingSettings
from probe_assets.storage.results import ResultWriter
from probe_assets.training.training_set import TrainingSet
from probe_assets.training.validation import Validator, summarise_validation


@dataclass(frozen=True)
class TrainingRun:
    start: Model | None
    learnt: TrainingSet
    names: dict[int, str]
    training: TrainingSettings
    failures: pd.DataFrame | None
    """With none, it is a plain training."""
    perturbations: PerturbationSettings
    controls: tuple[Control, ...] = ()

    @cached_property
    def usable_failures(self) -> pd.DataFrame:
        failures = pd.DataFrame(columns=list(FAILURES)) if self.failures is None else self.failures
        hashes = [sample.sha256 for sample in (*self.learnt.images, *self.learnt.cases)]
        return failures[failures["image_sha256"].isin(hashes)]

    @cached_property
    def earlier(self) -> Lineage:
        nothing = pd.DataFrame(columns=SEEN_COLUMNS, dtype="str")
        return lineage_of(self.start) if self.start else Lineage(nothing, is_complete=True)


class Trainer(Protocol):
    def __call__(self, run: TrainingRun, result: ResultWriter) -> Path:
        """Write a model into the result, say in its summary how it went, and return its file."""


def validator_for(run: TrainingRun, engine: Engine, context: Context) -> Validator:
    wanted, training = run.perturbations, run.training
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    unseen = run.earlier.unseen(run.learnt.validation)
    return Validator(
        engine=engine,
        settings=context.settings,
        names=run.names,
        samples=pick(unseen, training.validation_images, training.seed),
        faults=None if run.failures is None else faults,
        cases=run.learnt.cases,
        start=run.start,
    )


def record_validation(
    result: ResultWriter, validator: Validator, start_and_kept: tuple[Row | None, Row] | None
) -> None:
    validation = None
    if start_and_kept:
        result.table("validation_set", images_table(validator.samples)[["image", *SEEN_COLUMNS]])
        validation = summarise_validation(
            *start_and_kept, len(validator.samples), validator.objects
        )
    result.summarise({"validation": validation})


def run_training(
    run: TrainingRun, trainer: Trainer, result: ResultWriter, context: Context
) -> Lineage:
    images, cases = run.learnt.images, run.learnt.cases
    weights = trainer(run, result)
    table = images_table([*images, *cases]).assign(case=[False] * len(images) + [True] * len(cases))
    result.table("training_set", table.drop(columns="appearance"))
    seen = pd.concat([table[SEEN_COLUMNS], run.earlier.seen]).drop_duplicates()
    result.table("seen", seen)
    result.summarise(
        {
            "origin": "trained" if run.failures is None else "retrained",
            "start": run.start.path.name if run.start else None,
            "start_sha256": run.start.sha256 if run.start else None,
            "sha256": file_digest(weights),
            "training_images_known": run.earlier.is_complete,
            "data_sha256": content_digest([*images, *cases], run.names),
            "images": len(images),
            "failures": len(run.usable_failures),
            "cases_trained_on": len(cases),
            "notes": run.learnt.notes,
            **context.recorded("patch"),
        }
    )
    return Lineage(seen, run.earlier.is_complete)
