"""Make a model version: import a model, train one, or retrain a parent on its failures."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import training_suites
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.detectors.model import find_checkpoint, find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import lineage_of
from probe_assets.settings.project import TrainingSettings, VersionSettings
from probe_assets.training.choice import choose_trainer
from probe_assets.training.result import VersionResult
from probe_assets.training.run import TrainingRun, run_training
from probe_assets.training.training_set import training_set


@dataclass(frozen=True)
class VersionInputs:
    data: Path
    start: Path | None
    perturbations: Path | None
    cases: Sequence[Path] = ()
    frames: Path | None = None
    test_sets: Sequence[Path] = ()
    """Snapshots, which the frames must not give away."""


def import_version(
    version: VersionSettings, inputs: VersionInputs, out: Path, context: Context
) -> VersionResult:
    model = find_model(str(inputs.start), context.settings.model)
    dataset = read_dataset(inputs.data, context.progress)
    with context.producing(out, "version") as (writer, engine):
        engine.load(model, dataset.names)  # Refuses a checkpoint that is damaged or unsuited.
        if version.weights_file:
            shutil.copyfile(model.path, writer.folder / version.weights_file)
        lineage = lineage_of(model)
        lineage.write(writer)
        result = VersionResult(
            origin="imported",
            start=model.path.name if model.is_file else version.weights,
            parent=version.parent,
            sha256=model.sha256,
            added=version.added,
            training_images_known=lineage.is_complete,
        )
        return writer.record(result)


def train_version(
    version: VersionSettings, inputs: VersionInputs, out: Path, context: Context
) -> VersionResult:
    find, progress = find_model if version.command else find_checkpoint, context.progress
    start = find(str(inputs.start), context.settings.model) if inputs.start else None
    dataset = read_dataset(inputs.data, progress)
    cases = read_cases(inputs.cases, dataset, progress)
    frames = read_frames(inputs.frames, progress).samples if inputs.frames else ()
    test_sets = [one for data in inputs.test_sets for one in read_snapshot(data).samples]
    training = version.training or TrainingSettings()
    run = TrainingRun(
        start=start,
        learnt=training_set(
            dataset, cases, frames, test_sets=test_sets, validates=training.validation_images > 0
        ),
        cases=cases,
        names=dataset.names,
        training=training,
        failures=read_catalogue(inputs.perturbations) if inputs.perturbations else None,
        perturbations=version.perturbations,
        controls=version.controls,
    )
    with context.producing(out, "version") as (writer, engine):
        known = run.usable_failures if run.failures is None else run.failures
        quality = guard(training_suites(run.learnt.split, dataset, known), writer, out, context)
        for note in run.learnt.notes:
            progress.note(note)
        trainer = choose_trainer(version.command, start, out, context)
        result = run_training(run, trainer, writer, engine, context)
        own = {"parent": version.parent, "cases": version.cases, "quality": quality}
        return writer.record(result.model_copy(update=own))
