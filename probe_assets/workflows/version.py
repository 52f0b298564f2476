"""Make a model version: import a model, train one, or retrain a parent on its failures."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import training_suites
from probe_assets.catalogue.columns import FAILURES
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.core.identity import file_digest
from probe_assets.datasets.dataset import content_digest
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import images_table
from probe_assets.detectors.model import find_checkpoint, find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import SEEN_COLUMNS, lineage_of
from probe_assets.settings.project import WEIGHTS, TrainingSettings, VersionSettings
from probe_assets.storage.results import Summary
from probe_assets.training.training_set import training_images

CONTROLS = {"no_patches": "control-no-patches.pt", "random_patches": "control-random-patches.pt"}


@dataclass(frozen=True)
class VersionInputs:
    data: Path
    start: Path | None
    perturbations: Path | None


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
                **version.model_dump(include={"added"}, exclude_none=True),
            }
        )
    return result.summary


def train_version(
    version: VersionSettings, inputs: VersionInputs, out: Path, context: Context
) -> Summary:
    settings, training = context.settings, version.training or TrainingSettings()
    start = find_checkpoint(str(inputs.start), context.settings.model) if inputs.start else None
    dataset = read_dataset(inputs.data, context.progress)
    samples = training_images(dataset)
    failures = pd.DataFrame(columns=list(FAILURES))
    if inputs.perturbations:
        failures = read_catalogue(inputs.perturbations)

    with context.producing(out, "version") as (result, _):
        guard(training_suites(samples, dataset, failures), result, out, context)
        from probe_assets.training.recipe import controls_for, retraining_on
        from probe_assets.training.separation import with_separation
        from probe_assets.training.trainer import TrainingJob, train

        training = with_separation(training, failures)
        job = TrainingJob(
            samples=samples,
            names=dataset.names,
            settings=training,
            start=inputs.start,
            device=settings.compute.device,
            model=settings.model,
        )
        if inputs.perturbations:
            retraining = retraining_on(failures, version, settings.patch, training.seed)
            job = replace(job, retraining=retraining)
        effort = train(job, result.folder / WEIGHTS, context.progress)
        if version.controls:
            controls = controls_for(version, settings.patch, training.seed)
            for file, control in zip(CONTROLS.values(), controls, strict=True):
                train(replace(job, retraining=control), result.folder / file, context.progress)
        images, lineage = images_table(samples), lineage_of(start) if start else None
        result.table("training_set", images.drop(columns="appearance"))
        seen = pd.concat([images[SEEN_COLUMNS], *([lineage.seen] if lineage else [])])
        result.table("seen", seen.drop_duplicates())
        result.summarise(
            {
                "origin": "retrained" if inputs.perturbations else "trained",
                "start": start.path.name if start else None,
                "start_sha256": start.sha256 if start else None,
                "parent": version.parent,
                "sha256": file_digest(result.folder / WEIGHTS),
                "training_images_known": lineage.is_complete if lineage else True,
                "data_sha256": content_digest(samples, dataset.names),
                "images": len(samples),
                "failures": len(failures),
                "training": training.model_dump(),
                **effort,
                **context.recorded("patch"),
            }
        )
    return result.summary
