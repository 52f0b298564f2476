"""A perturbation set: a parent's failures on the images that its child will be trained on."""

from pathlib import Path

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import count_by_fault
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import training_images
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, data_record
from probe_assets.settings.project import VersionSettings
from probe_assets.training.perturbation_set import find_training_failures
from probe_assets.training.result import PerturbationsResult


def perturbations(
    parent: Path, data: Path, version: VersionSettings, out: Path, context: Context
) -> PerturbationsResult:
    settings, model = context.settings, find_model(parent, context.settings.model)
    dataset = read_dataset(data, context.progress)
    images, wanted = training_images(dataset), version.perturbations
    with context.producing(out, "perturbations") as (writer, engine):
        loaded = engine.load(model, dataset.names)
        failures, samples = find_training_failures(
            engine, loaded, images, wanted, settings, is_adapting=bool(version.frames)
        )
        writer.table("failures", failures)
        result = PerturbationsResult(
            failures=len(failures),
            failures_by_fault=count_by_fault(failures),
            images=len(samples),
            model=loaded.record(),
            data=data_record(data, samples, dataset),
            quality=guard(catalogue_suites(failures, dataset), writer, out, context),
            **context.recorded("patch", "verdicts", "model"),
        )
        return writer.record(result)
