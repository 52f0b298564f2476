"""Where a dataset has no labels, a model's confident clean detections stand in for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probe_assets.core.arrays import CONFIDENCE
from probe_assets.core.boxes import areas
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.engine import Engine, LoadedModel


def labelled_by_model(
    engine: Engine, model: LoadedModel, dataset: Dataset, samples: Sequence[Sample], at: float
) -> Dataset:
    """Of the samples, those on which the model finds something with a confidence of `at`."""
    labelled = []
    for image in predict(engine, model, samples):
        found = image.clean[(image.clean[:, CONFIDENCE] >= at) & (areas(image.clean) > 0)]
        if len(found):
            truth = np.delete(found, CONFIDENCE, axis=1)
            labelled.append(replace(image.sample, truth=truth, objects=np.arange(len(truth))))
    if not labelled:
        cause = f"has no labels, and the model finds nothing there with a confidence of {at:g}"
        remedy = "Check the model and --imgsz, or lower `search.label_confidence`."
        raise ProbeError(dataset.root, cause, remedy)
    return replace(dataset, names=model.names, samples=tuple(labelled))
