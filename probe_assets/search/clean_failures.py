"""What a model gets wrong with no fault at all."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, SPURIOUS, gather
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.search.clean_job import CleanJob

_WORST_FIRST = (Verdict.MISSED, Verdict.MISCLASSIFIED, Verdict.AMBIGUOUS, Verdict.MISLOCALIZED)


class CleanTables(NamedTuple):
    objects: pd.DataFrame
    spurious: pd.DataFrame


def judge_clean_images(
    engine: Engine, model: LoadedModel, samples: Sequence[Sample], thresholds: Thresholds
) -> CleanTables:
    """Every object with its verdict, and the spurious detections."""
    units = [Unit(sample, CleanJob(thresholds)) for sample in samples]
    results = engine.run(model, units, f"Clean images, on {model.model.origin}")
    return CleanTables(
        gather(samples, results, "objects", {**FAILURES, "is_found": "bool"}),
        gather(samples, results, "spurious", SPURIOUS),
    )


def find_clean_failures(
    engine: Engine, model: LoadedModel, samples: Sequence[Sample], thresholds: Thresholds
) -> CleanTables:
    """Of the objects only the wrong ones, the worst kind first."""
    objects, spurious = judge_clean_images(engine, model, samples, thresholds)
    wrong = pd.concat([objects[objects["verdict"] == verdict] for verdict in _WORST_FIRST])
    return CleanTables(wrong[list(FAILURES)].reset_index(drop=True), spurious)
