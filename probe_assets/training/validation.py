"""Judge a checkpoint: on validation images, clean and under faults, and on the new camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import Mask
from probe_assets.core.identity import digest, rng_for
from probe_assets.core.plugins import is_plugin
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample, content_digest
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import Model, find_model
from probe_assets.evaluation.accuracy import (
    MEASURES,
    Accuracy,
    measure_accuracy,
    with_faint_detections,
)
from probe_assets.evaluation.predictions import ImagePredictions, Predictions, predict
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables, Unit
from probe_assets.faults.protocol import render
from probe_assets.faults.registry import ChosenFaults
from probe_assets.faults.sampler import draw_faults
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.root import Settings
from probe_assets.training.curves import Checkpoint
from probe_assets.training.new_camera import NewCamera

_DRAWS = 4
TOLERANCE = 0.01
"""The gate's, for clean accuracy."""


@dataclass(frozen=True)
class HoldJob(Job):
    """Under how many draws each object is right. Every checkpoint meets the same ones."""

    faults: ChosenFaults
    bounds: PatchBounds
    thresholds: Thresholds

    def cost(self) -> int:
        return _DRAWS

    def is_repeatable(self) -> bool:
        return not any(map(is_plugin, self.faults.names))

    def run(self, tested: ImageUnderTest) -> Tables:
        sample, image = tested.sample, tested.image
        rng, held = rng_for(sample.sha256, "validation"), np.zeros(len(tested.truth), dtype=int)
        for _ in range(_DRAWS if len(held) else 0):
            candidate = draw_faults(self.faults, self.bounds, image, sample.truth, rng)
            (found,) = tested.detect([render(image, candidate)[0]])
            held += ImagePredictions(sample, found, tested.classes).are_right(self.thresholds)
        return {"objects": [{"held": count} for count in held.tolist()]}


@dataclass(frozen=True)
class Validator:
    engine: Engine
    settings: Settings
    names: dict[int, str]
    samples: Sequence[Sample]
    faults: ChosenFaults | None
    cases: Sequence[Sample]
    """Those that are trained on."""
    start: Model | None
    new_camera: NewCamera | None = None

    @property
    def objects(self) -> int:
        return sum(len(sample.truth) for sample in self.samples)

    @property
    def key(self) -> str:
        """Of all that its figures depend on, besides the weights and the cases."""
        return digest(
            content_digest(self.samples, self.names),
            repr(self.faults),
            self.settings.model_dump(mode="json", include={"model", "patch", "verdicts"}),
            self.new_camera and self.new_camera.key,
        )

    @cached_property
    def of_start(self) -> Checkpoint | None:
        return self._judge(self._start) if self._start else None

    def __call__(self, weights: Path) -> Checkpoint:
        return self._judge(self.load(weights))

    def load(self, weights: Path) -> LoadedModel:
        model = find_model(weights, with_faint_detections(self.settings.model))
        return self.engine.load(replace(model, origin="the new model"), self.names)

    @cached_property
    def _start(self) -> LoadedModel | None:
        if not self.start:
            return None
        try:
            return load_faintly(self.engine, self.start.origin, self.settings, self.names)
        except NoSharedClassError:  # A backbone from another task is nothing to fall behind.
            return None

    @cached_property
    def _start_predictions(self) -> Predictions | None:
        return predict(self.engine, self._start, self.samples) if self._start else None

    def _judge(self, model: LoadedModel) -> Checkpoint:
        thresholds = self.settings.verdicts
        figures = self._on_the_old_camera(model) if self.objects else {}
        if self.cases:
            cases = predict(self.engine, model, self.cases)
            figures["case_objects_right"] = _are_right(cases, thresholds).sum()
            figures["cases_right"] = sum(_is_wholly_right(one, thresholds) for one in cases)
        if self.new_camera and self.new_camera.frames:
            figures |= self.new_camera.judge(model)
        return Checkpoint(**figures)

    def _on_the_old_camera(self, model: LoadedModel) -> Row:
        thresholds = self.settings.verdicts
        before = self._start_predictions
        after = predict(self.engine, model, self.samples)
        right = _are_right(after, thresholds)
        accuracy = measure_accuracy(after, thresholds, intervals=False)
        figures = accuracy.model_dump(include={*MEASURES, "false_rate"})
        figures |= {"right": right.sum(), "clean_share": right.sum() / self.objects}
        if before:
            # Objects of a new class must not hide a loss among the old ones.
            known = np.concatenate([before.classes.in_scope(one.truth) for one in after])
            change = right[known].sum() - _are_right(before, thresholds).sum()
            earlier = measure_accuracy(before, thresholds, intervals=False)
            loss = clean_loss(change / self.objects, earlier, accuracy)
            figures |= {"clean_change": change, "clean_loss": loss}
        if self.faults:
            job = HoldJob(self.faults, self.settings.patch, thresholds)
            units = [Unit(sample, job) for sample in self.samples]
            results = self.engine.run(model, units, f"Validating {model.model.origin}")
            held = np.array([row["held"] for tables in results for row in tables["objects"]])
            figures["hold_rate"] = held[right].sum() / (_DRAWS * self.objects)
        return figures


def load_faintly(
    engine: Engine, model: str, settings: Settings, names: dict[int, str]
) -> LoadedModel:
    return engine.load(find_model(model, with_faint_detections(settings.model)), names)


def clean_loss(share_change: float, before: Accuracy, after: Accuracy) -> float:
    """The share of right objects lost, plus the old classes' mAP50-95 lost, beyond the tolerance.

    Right objects alone would miss boxes that loosen, false detections and a rare class that fades.
    """
    now = {name: figures.map50_95 or 0 for name, figures in after.by_class.items()}
    falls = [
        old.map50_95 - now.get(name, 0)
        for name, old in before.by_class.items()
        if old.map50_95 is not None
    ]
    losses = -share_change, sum(falls) / max(len(falls), 1)
    return sum(max(0.0, loss - TOLERANCE) for loss in losses)


def _are_right(predictions: Predictions, thresholds: Thresholds) -> Mask:
    return np.concatenate([image.are_right(thresholds) for image in predictions])


def _is_wholly_right(image: ImagePredictions, thresholds: Thresholds) -> bool:
    all_are_right = image.are_right(thresholds).sum() == len(image.sample.truth)
    return bool(all_are_right) and not len(image.false_detections(thresholds))
