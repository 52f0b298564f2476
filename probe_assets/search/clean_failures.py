"""What a model gets wrong with no fault at all."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, SPURIOUS, gather
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.search.clean_job import CleanJob

_WORST_FIRST = (Verdict.MISSED, Verdict.MISCLASSIFIED, Verdict.AMBIGUOUS, Verdict.MISLOCALIZED)


def find_clean_failures(
    engine: Engine, model: LoadedModel, samples: Sequence[Sample], thresholds: Thresholds
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The wrong objects, the worst kind first, and the spurious detections."""
    units = [Unit(sample, CleanJob(thresholds)) for sample in samples]
    results = engine.run(model, units, f"Clean images, on {model.model.origin}")
    objects = gather(samples, results, "objects", FAILURES)
    wrong = pd.concat([objects[objects["verdict"] == verdict] for verdict in _WORST_FIRST])
    return wrong.reset_index(drop=True), gather(samples, results, "spurious", SPURIOUS)
