"""Where a dataset has no labels, a model's confident clean detections stand in for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE
from probe_assets.core.boxes import areas
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, Tables, Unit


@dataclass(frozen=True)
class LabellingJob(Job):
    confidence: float

    def run(self, tested: ImageUnderTest) -> Tables:
        clean = tested.clean
        found = clean[(clean[:, CONFIDENCE] >= self.confidence) & (areas(clean) > 0)]
        return {"labels": [{"xyxy_class": row} for row in found[:, [0, 1, 2, 3, CLASS]].tolist()]}


def labelled_by_model(
    engine: Engine, model: LoadedModel, dataset: Dataset, samples: Sequence[Sample], at: float
) -> Dataset:
    """Of the samples, those on which the model finds something with a confidence of `at`."""
    results = engine.run(model, [Unit(s, LabellingJob(at)) for s in samples], "Labelling")
    labelled = tuple(
        replace(sample, truth=np.array(rows), objects=np.arange(len(rows)))
        for sample, tables in zip(samples, results, strict=True)
        if (rows := [label["xyxy_class"] for label in tables["labels"]])
    )
    if not labelled:
        cause = f"has no labels, and the model finds nothing there with a confidence of {at:g}"
        remedy = "Check the model and --imgsz, or lower `search.label_confidence`."
        raise ProbeError(dataset.root, cause, remedy)
    return replace(dataset, names=model.names, samples=labelled)
