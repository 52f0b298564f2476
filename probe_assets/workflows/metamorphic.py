"""`probe metamorphic`: a model under rotation, tilt, blur, darkness and weather."""

from pathlib import Path

import pandas as pd

from probe_assets.analysis import metamorphic as measures
from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import gather
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images
from probe_assets.execution.unit import Unit
from probe_assets.faults.scenarios.transformations import plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.report.pages.metamorphic import write_metamorphic_page
from probe_assets.storage.results import Summary


def metamorphic(model: str | Path, data: Path, out: Path, context: Context) -> Summary:
    settings, found = context.settings, find_model(model, context.settings.model)
    scenarios = plan_scenarios(settings.metamorphic, settings.seed, Path.cwd())
    dataset = read_dataset(
        data, context.progress, need_labels=False, split=settings.metamorphic.split
    )
    held_out, notes = unseen_images(dataset, settings.metamorphic.split, [found], context.progress)
    samples = pick(held_out, settings.metamorphic.images, settings.seed)
    is_labelled = any(len(sample.truth) for sample in samples)
    job = MetamorphicJob(tuple(scenarios), settings.verdicts, is_labelled, Path.cwd())

    with context.producing(out, "metamorphic") as (result, engine):
        loaded = engine.load(found, dataset.names if is_labelled else {})
        results = engine.run(loaded, [Unit(sample, job) for sample in samples], "Transforming")
        tables = {name: gather(samples, results, name) for name in ("images", "trials", "objects")}
        tables["failures"] = violations(samples, results)
        result.summarise(
            {
                "images": len(samples),
                "images_scored": (tables["images"]["clean_detections"] > 0).sum(),
                "evaluations": len(samples) * len(scenarios),
                "failures": len(tables["failures"]),
                "model": loaded.provenance(),
                "data": describe_data(data, samples, dataset),
                "notes": notes,
                **context.recorded("metamorphic", "verdicts", "model"),
            }
        )
        if tables["objects"].empty:
            cause = f"detects nothing to compare on the {len(samples)} clean images"
            if context.state is None:
                raise ProbeError(found.origin, cause, "Check the model, the images and --imgsz.")
            # In a project, one blind version must not hold up the others.
            result.summarise({"skipped": f"The model {cause}.", "robustness": None})
            return result.summary

        draws = measures.draw_robustness(tables["trials"], settings.metamorphic, settings.seed)
        tables["objects"] = tables["objects"].astype({"first_lost_level": "float64"})
        tables["draws"] = pd.DataFrame({"robustness": draws})
        result.summarise(measures.summarise_trials(tables["trials"], tables["objects"], draws))
        if is_labelled and any(loaded.classes.in_scope(sample.truth).any() for sample in samples):
            tables["precision"] = measures.precision_table(gather(samples, results, "ranked"))
            result.summarise(measures.summarise_precision(tables["precision"]))
            guard(catalogue_suites(tables["failures"], dataset), result, out, context)
        for name, table in tables.items():
            result.table(name, table)
        write_metamorphic_page(result, dataset, out)
    return result.summary
