"""A perturbation set: a parent's failures on the images that its child will be trained on."""

from pathlib import Path

import pandas as pd

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import FAILURES, count_by_fault
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.unit import Unit
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.scenarios.transformations import BUILT_IN, plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.measuring import MetamorphicSettings, SearchSettings
from probe_assets.settings.project import PerturbationSettings
from probe_assets.storage.results import Summary
from probe_assets.training.training_set import training_images


def perturbations(
    parent: Path, data: Path, wanted: PerturbationSettings, out: Path, context: Context
) -> Summary:
    settings, model = context.settings, find_model(parent, context.settings.model)
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    dataset = read_dataset(data, context.progress)
    images = training_images(dataset)
    samples = pick_labelled(images, wanted.images, settings.seed)
    effort = SearchSettings(method=wanted.method, evaluations=wanted.evaluations, draws=1)
    search = SearchPlan(settings, effort, faults, median_side_share(images))

    with context.producing(out, "perturbations") as (result, engine):
        loaded = engine.load(model, dataset.names)
        failures = search_images(engine, loaded, samples, search).failures[list(FAILURES)]
        if transformed := pick_labelled(images, wanted.metamorphic_images, settings.seed):
            # A moved box is known only within bounds, which is no label to learn from.
            plan = MetamorphicSettings(preset=wanted.metamorphic_preset)
            scenarios = plan_scenarios(plan, settings.seed, Path.cwd())
            in_place = tuple(s for s in scenarios if not BUILT_IN[s.name].moves_pixels)
            job = MetamorphicJob(in_place, settings.verdicts, is_labelled=True, folder=Path.cwd())
            results = engine.run(loaded, [Unit(s, job) for s in transformed], "Transforming")
            failures = pd.concat([failures, violations(transformed, results)], ignore_index=True)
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
