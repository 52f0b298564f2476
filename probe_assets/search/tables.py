"""Search a set of images, and gather what the units found into tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.catalogue import columns as catalogue
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import with_objects
from probe_assets.execution.unit import Unit
from probe_assets.faults.protocol import Candidate
from probe_assets.search.job import SearchJob
from probe_assets.settings.measuring import SearchSettings
from probe_assets.settings.root import Settings

SIZES = ("small", "medium", "large")
_SIZE_LIMITS = (32 / 640, 96 / 640)
"""COCO's 32 and 96 px, as shares of a 640 px frame."""


@dataclass(frozen=True)
class SearchTables:
    failures: pd.DataFrame
    spurious: pd.DataFrame
    objects: pd.DataFrame
    images: pd.DataFrame


def search_images(
    engine: Engine,
    model: LoadedModel,
    samples: Sequence[Sample],
    settings: Settings,
    effort: SearchSettings,
    warm_start: Mapping[str, tuple[Candidate, ...]] | None = None,
) -> SearchTables:
    samples = with_objects(samples, [model])
    units = [
        Unit(
            sample,
            SearchJob(
                method=effort.method,
                evaluations=effort.evaluations_for(int(model.classes.in_scope(sample.truth).sum())),
                seed=settings.seed,
                bounds=settings.patch,
                thresholds=settings.verdicts,
                patches=effort.patches,
                population=effort.population,
                warm_start=(warm_start or {}).get(sample.sha256, ()),
            ),
        )
        for sample in samples
    ]
    results = engine.run(model, units, f"Searching {model.model.origin}")
    failures = catalogue.gather(samples, results, "failures", catalogue.FAILURES)
    spurious = catalogue.gather(samples, results, "spurious", catalogue.SPURIOUS)
    objects = catalogue.with_breaking_budgets(
        catalogue.gather(samples, results, "objects"), failures
    )
    long_sides = objects["image"].map({s.name: max(s.height, s.width) for s in samples})
    borderline = objects.set_index(catalogue.OBJECT_KEY)["borderline"]
    return SearchTables(
        catalogue.smallest_first(failures.join(borderline, on=catalogue.OBJECT_KEY)),
        catalogue.smallest_first(spurious),
        objects.assign(size=size_classes(objects, long_sides)),
        catalogue.gather(samples, results, "images"),
    )


def size_classes(objects: pd.DataFrame, long_sides: ArrayLike) -> list[str]:
    sides = np.sqrt((objects["x2"] - objects["x1"]) * (objects["y2"] - objects["y1"]))
    return [
        SIZES[i] for i in np.searchsorted(_SIZE_LIMITS, sides / np.asarray(long_sides), "right")
    ]
