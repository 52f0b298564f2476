"""Make a model version: import a model, train one, or retrain a parent on its failures."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import training_suites
from probe_assets.catalogue.columns import FAILURES
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_checkpoint, find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import lineage_of
from probe_assets.settings.project import TrainingSettings, VersionSettings
from probe_assets.storage.results import Summary
from probe_assets.training.choice import choose_trainer
from probe_assets.training.run import TrainingRun, run_training
from probe_assets.training.training_set import with_cases


@dataclass(frozen=True)
class VersionInputs:
    data: Path
    start: Path | None
    perturbations: Path | None
    cases: Sequence[Path] = ()


def import_version(
    version: VersionSettings, inputs: VersionInputs, out: Path, context: Context
) -> Summary:
    model = find_model(str(inputs.start), context.settings.model)
    dataset = read_dataset(inputs.data, context.progress)
    with context.producing(out, "version") as (result, engine):
        engine.load(model, dataset.names)  # Refuses a checkpoint that is damaged or unsuited.
        if version.weights_file:
            shutil.copyfile(model.path, result.folder / version.weights_file)
        lineage = lineage_of(model)
        result.table("seen", lineage.seen)
        result.summarise(
            {
                "origin": "imported",
                "start": model.path.name if model.is_file else version.weights,
                "parent": version.parent,
                "sha256": model.sha256,
                "training_images_known": lineage.is_complete,
                **version.model_dump(include={"added"}, exclude_defaults=True),
            }
        )
    return result.summary


def train_version(
    version: VersionSettings, inputs: VersionInputs, out: Path, context: Context
) -> Summary:
    find = find_model if version.command else find_checkpoint
    start = find(str(inputs.start), context.settings.model) if inputs.start else None
    dataset = read_dataset(inputs.data, context.progress)
    learnt = with_cases(dataset, read_cases(inputs.cases, dataset, context.progress))
    failures = read_catalogue(inputs.perturbations) if inputs.perturbations else None

    with context.producing(out, "version") as (result, engine):
        known = pd.DataFrame(columns=list(FAILURES)) if failures is None else failures
        guard(training_suites(learnt.split, dataset, known), result, out, context)
        run = TrainingRun(
            start=start,
            learnt=learnt,
            names=dataset.names,
            training=version.training or TrainingSettings(),
            failures=failures,
            perturbations=version.perturbations,
            controls=version.controls,
        )
        result.summarise({"parent": version.parent})
        result.summarise(version.model_dump(include={"cases"}, exclude_defaults=True))
        for note in learnt.notes:
            context.progress.note(note)
        run_training(run, choose_trainer(version.command, out, engine, context), result, context)
    return result.summary
