"""Catalogues made in the test, on one white image."""

import hashlib
import json

import cv2
import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import perturbation_columns
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.space import FaultSpace


def white_dataset(folder):
    path = folder / "white.png"
    cv2.imwrite(str(path), np.full((200, 200, 3), 255, np.uint8))
    sha256, truth = hashlib.sha256(path.read_bytes()).hexdigest(), np.array([[80, 80, 120, 120, 0]])
    sample = Sample("white.png", path, "test", sha256, 200, 200, truth, np.arange(1), "w", "w")
    return Dataset(folder, "yolo", {0: "nut"}, (sample,))


def failures_on(dataset, *rows):
    """Each row names what differs from a nut that is missed under a shadow."""
    (sample,), made = dataset.samples, []
    for number, row in enumerate(rows):
        row = {"kind": "shadow", "severity": 0.5, "x1": 80, "true_class": "nut"} | row
        box = np.array([row["x1"], 80, row["x1"] + 40, 120], float)
        limits = {name: one.default for name, one in EVERYDAY[row["kind"]].limits().items()}
        space = FaultSpace(row["kind"], limits, dataset.root)
        fault = space.draw(np.random.default_rng(0), row["severity"], box)
        made.append(
            {"id": str(number), "image": sample.name, "image_sha256": sample.sha256, "group": "w"}
            | dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
            | {"verdict": "missed", "budget": np.nan, "detections": "[]"}
            | {"clean_detections": found(box, 0.9)}
            | perturbation_columns((fault,), row["true_class"])
            | row
        )
    return pd.DataFrame(made)


def found(box, confidence):
    return json.dumps([{"xyxy": [*map(float, box)], "confidence": confidence, "class": "nut"}])
