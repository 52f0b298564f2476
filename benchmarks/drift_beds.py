"""The test beds of the drift benchmarks. The model's answers are kept in --cache between runs."""

import argparse
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from probe_assets.core.progress import Progress
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.drift.reference import Reference
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.engine import Engine
from probe_assets.settings.root import Settings

SETTINGS = Settings()
THRESHOLDS = SETTINGS.verdicts
SHIFTS = {"cells": "other-microscope.yaml", "thermal": "night.yaml"}


class Bed:
    def __init__(self, name, shared, engine):
        self.name, self.engine, self.folder = name, engine, shared / "datasets" / name
        self.weights = shared / "models" / f"{name}.pt"
        self.dataset = read_dataset(self.folder / "data.yaml", Progress())
        self.model = engine.load(find_model(self.weights, SETTINGS.model), self.dataset.names)
        self.held_out = self.dataset.in_split("test")

    @cached_property
    def shifted(self):
        return read_dataset(self.folder / SHIFTS[self.name], Progress()).in_split("test")

    @cached_property
    def reference(self):
        return self.reference_of(self.held_out)

    def reference_of(self, samples):
        return Reference(self.predict(samples).confident(THRESHOLDS))

    def predict(self, samples):
        return predict(self.engine, self.model, samples)

    def observe(self, samples):
        return self.reference.observe(self.engine, self.model, self.predict(samples), THRESHOLDS)

    def errors(self, samples):
        """Of each image: objects that are not right, and false detections."""
        return np.array(
            [
                (~one.are_right(THRESHOLDS)).sum() + len(one.false_detections(THRESHOLDS))
                for one in self.predict(samples)
            ]
        )


@contextmanager
def saved(images, suffix=".png"):
    """As samples, in order."""
    with tempfile.TemporaryDirectory() as folder:
        for number, image in enumerate(images):
            cv2.imwrite(f"{folder}/{number * 1000:07}{suffix}", image)
        yield sorted(read_frames(Path(folder), Progress()).samples, key=lambda one: one.name)


def by_scene(samples, rng):
    """The positions of each scene's samples, with the scenes shuffled."""
    groups = np.array([one.group for one in samples])
    return [np.flatnonzero(groups == group) for group in rng.permutation(np.unique(groups))]


def main(description, parts, beds=tuple(SHIFTS)):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--parts", nargs="+", choices=[*parts], default=[*parts])
    parser.add_argument("--beds", nargs="+", default=beds)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "probe-drift"))
    given = parser.parse_args()
    cv2.setNumThreads(0)
    with Engine(SETTINGS.compute, given.cache, Progress()) as engine:
        for name in given.beds:
            bed = Bed(name, given.shared, engine)
            for part in given.parts:
                print(f"== {name}: {part}", flush=True)
                parts[part](bed, np.random.default_rng(0))
