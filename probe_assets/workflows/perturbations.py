"""A perturbation set: a parent's failures on the images that its child will be trained on."""

from pathlib import Path

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import count_by_fault
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.settings.project import PerturbationSettings
from probe_assets.storage.results import Summary
from probe_assets.training.perturbation_set import find_training_failures
from probe_assets.training.training_set import training_images


def perturbations(
    parent: Path, data: Path, wanted: PerturbationSettings, out: Path, context: Context
) -> Summary:
    settings, model = context.settings, find_model(parent, context.settings.model)
    dataset = read_dataset(data, context.progress)
    images = training_images(dataset)
    samples, transformed = (
        pick_labelled(images, count, settings.seed)
        for count in (wanted.images, wanted.metamorphic_images)
    )

    with context.producing(out, "perturbations") as (result, engine):
        loaded = engine.load(model, dataset.names)
        failures = find_training_failures(engine, loaded, images, wanted, settings)
        result.table("failures", failures)
        result.summarise(
            {
                "failures": len(failures),
                "failures_by_fault": count_by_fault(failures),
                "images": max(len(samples), len(transformed)),
                "model": loaded.provenance(),
                "data": describe_data(data, samples, dataset),
                **context.recorded("patch", "verdicts", "model"),
            }
        )
        guard(catalogue_suites(failures, dataset), result, out, context)
    return result.summary
