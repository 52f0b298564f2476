"""Predictions from plain rows, with no model."""

from dataclasses import replace

import numpy as np

from probe_assets.detectors.class_map import match_classes
from probe_assets.evaluation.predictions import Predictions
from tests.support import sample_of

NAMES = {0: "a", 1: "b", 2: "c"}


def rows(values, columns):
    return np.array(values, dtype=float).reshape(-1, columns)


def predictions_of(truths, detections, crowds=None, groups=None, model_names=NAMES, height=200):
    classes, blank = match_classes(model_names, NAMES, {}, "fake"), sample_of([[0, 0, 1, 1, 0]])
    samples = [
        replace(
            blank,
            name=f"{n}.jpg",
            sha256=str(n),
            height=height,
            group=str(groups[n] if groups else n),
            truth=rows(truth, 5),
            objects=np.arange(len(truth)),
            crowds=rows(crowds[n] if crowds else [], 5),
        )
        for n, truth in enumerate(truths)
    ]
    return Predictions(samples, [classes.translate(rows(one, 6)) for one in detections], classes)
