"""A parent's failures on the images that its child will be trained on."""

from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick_labelled
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.scenarios.transformations import BUILT_IN, plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.measuring import MetamorphicSettings, SearchSettings
from probe_assets.settings.project import PerturbationSettings
from probe_assets.settings.root import Settings

_IMAGES, _IMAGES_WHEN_ADAPTING = 12, 2
"""With all the faults, each gives about 50 failures."""


def find_training_failures(
    engine: Engine,
    parent: LoadedModel,
    images: list[Sample],
    wanted: PerturbationSettings,
    settings: Settings,
    *,
    is_adapting: bool,
) -> tuple[pd.DataFrame, list[Sample]]:
    """The failures, and the images on which they were looked for."""
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    count = wanted.images or (_IMAGES_WHEN_ADAPTING if is_adapting else _IMAGES)
    samples = pick_labelled(images, count, settings.seed)
    effort = SearchSettings(method=wanted.method, evaluations=wanted.evaluations, draws=1)
    search = SearchPlan(settings, effort, faults, median_side_share(images))
    failures = search_images(engine, parent, samples, search).failures[list(FAILURES)]
    if transformed := pick_labelled(images, wanted.metamorphic_images, settings.seed):
        # A moved box is known only within bounds, which is no label to learn from.
        plan = MetamorphicSettings(preset=wanted.metamorphic_preset)
        scenarios = plan_scenarios(plan, settings.seed, Path.cwd())
        in_place = tuple(s for s in scenarios if not BUILT_IN[s.name].moves_pixels)
        job = MetamorphicJob(in_place, settings.verdicts, is_labelled=True, folder=Path.cwd())
        results = engine.run(parent, [Unit(s, job) for s in transformed], "Transforming")
        failures = pd.concat([failures, violations(transformed, results)], ignore_index=True)
    return failures, max(samples, transformed, key=len)
