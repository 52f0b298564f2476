"""Search a set of images, and gather what the units found into tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.catalogue.columns import (
    FAILURES,
    IMAGE,
    OBJECT_KEY,
    SPURIOUS,
    gather,
    smallest_first,
)
from probe_assets.core.arrays import Floats
from probe_assets.core.boxes import areas, sides
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import with_objects
from probe_assets.execution.unit import Tables, Unit
from probe_assets.search.plan import SearchPlan
from probe_assets.search.scores import score_by_fault, with_scores

SIZES = ("small", "medium", "large")
_SIZE_LIMITS = (32 / 640, 96 / 640)
"""COCO's 32 and 96 px, as shares of a 640 px frame."""
_HOLDS = {"image": "str", "object": "int64", "fault": "str", "hold_rate": "float64"}
_COUNTS = ["evaluations", "draws", "reference_passes", "most_broken"]


@dataclass(frozen=True)
class SearchTables:
    failures: pd.DataFrame
    spurious: pd.DataFrame
    objects: pd.DataFrame
    images: pd.DataFrame
    by_fault: pd.DataFrame


def search_images(
    engine: Engine,
    model: LoadedModel,
    samples: Sequence[Sample],
    plan: SearchPlan,
    *,
    announces_first: bool = False,
) -> SearchTables:
    samples, plan = with_objects(samples, [model]), plan.for_models(model)
    units = [Unit(sample, job) for sample in samples for job in plan.jobs(sample, model.classes)]

    def announce(sample: Sample, tables: Tables) -> None:
        nonlocal announces_first
        if announces_first and tables["failures"]:
            announces_first, first = False, tables["failures"][0]
            engine.progress.announce(
                f"A first failure, {first['id']}: {first['true_class']} is {first['verdict']} "
                f"under {first['description']}, in {sample.name}."
            )

    results = engine.run(model, units, f"Searching {model.model.origin}", announce)
    owners = [unit.sample for unit in units]

    failures = gather(owners, results, "failures", FAILURES)
    objects = gather(owners, results, "objects").drop_duplicates(OBJECT_KEY, ignore_index=True)
    holds = gather(owners, results, "holds", _HOLDS)
    by_fault = score_by_fault(objects, failures, holds, plan.faults.names)
    objects = with_scores(objects, by_fault)
    failures = failures.join(objects.set_index(OBJECT_KEY)["borderline"], on=OBJECT_KEY)
    long_sides = objects["image"].map({s.name: max(s.height, s.width) for s in samples})
    return SearchTables(
        smallest_first(failures.assign(object_budget=_per_object(failures, "budget", samples))),
        smallest_first(gather(owners, results, "spurious", SPURIOUS)),
        objects.assign(
            breaking_object_budget=_per_object(objects, "breaking_budget", samples),
            size=size_classes(objects, long_sides),
        ),
        _one_row_an_image(gather(owners, results, "images")),
        by_fault,
    )


def size_classes(objects: pd.DataFrame, long_sides: ArrayLike) -> list[str]:
    shares = sides(objects[BOX_COLUMNS].to_numpy()) / np.asarray(long_sides)
    return [SIZES[i] for i in np.searchsorted(_SIZE_LIMITS, shares, "right")]


def _per_object(rows: pd.DataFrame, budget: str, samples: Sequence[Sample]) -> Floats:
    """The budget, with the patch's area as a share of the object's box instead of the frame."""
    frames = rows["image"].map({sample.name: sample.height * sample.width for sample in samples})
    boxes = rows[BOX_COLUMNS].to_numpy(np.float64)
    return rows[budget].to_numpy(np.float64) * frames.to_numpy(np.float64) / areas(boxes)


def _one_row_an_image(efforts: pd.DataFrame) -> pd.DataFrame:
    how = dict.fromkeys(_COUNTS, "sum") | {"most_broken_perturbation": "first"}
    rows = efforts.reindex(columns=[*IMAGE, *how]).groupby(list(IMAGE), sort=False).agg(how)
    types = dict.fromkeys(_COUNTS, "int64") | {"most_broken_perturbation": "str"}
    return rows.astype(types).reset_index()
