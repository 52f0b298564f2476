"""Judge a checkpoint on validation images: clean, and under the same random faults each time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import CLASS
from probe_assets.core.identity import digest, rng_for
from probe_assets.core.plugins import is_plugin
from probe_assets.core.verdicts import Matches, Thresholds, spurious_among
from probe_assets.datasets.dataset import Sample, content_digest
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import Model, find_model
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables, Unit
from probe_assets.faults.protocol import render
from probe_assets.faults.registry import ChosenFaults
from probe_assets.faults.sampler import draw_faults
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.root import Settings
from probe_assets.training.accuracy import MEASURES, ranked_detections, summarise_accuracy

_DRAWS = 4
_MAP_TOLERANCE = 0.01


@dataclass(frozen=True)
class ValidationJob(Job):
    faults: ChosenFaults | None
    bounds: PatchBounds
    thresholds: Thresholds

    def cost(self) -> int:
        return 1 + _DRAWS * bool(self.faults)

    def is_repeatable(self) -> bool:
        return not (self.faults and any(map(is_plugin, self.faults.names)))

    def run(self, tested: ImageUnderTest) -> Tables:
        sample, thresholds = tested.sample, self.thresholds
        right = ~Matches(tested.truth, tested.clean).are_wrong(thresholds)
        held = np.zeros(len(right), dtype=int)
        if self.faults and right.any():
            rng, frame_hw = rng_for(sample.sha256, "validation"), tested.image.shape[:2]
            for _ in range(_DRAWS):
                candidate = draw_faults(self.faults, self.bounds, sample.truth, frame_hw, rng)
                (found,) = tested.detect([render(tested.image, candidate)[0]])
                held += right & ~Matches(tested.truth, found).are_wrong(thresholds)
        spurious = spurious_among(tested.checkable(tested.clean), sample.truth, thresholds)
        image = {
            "right_classes": tested.truth[right, CLASS].astype(int).tolist(),
            "held": int(held.sum()),
            "is_right": bool(right.sum() == len(sample.truth) and not len(spurious)),
        }
        return {"image": [image], "ranked": ranked_detections(tested)}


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

    @property
    def objects(self) -> int:
        return sum(len(sample.truth) for sample in self.samples)

    @property
    def key(self) -> str:
        """Of all that its figures depend on, besides the weights and the cases."""
        job = repr(self._job(self.faults))
        images = content_digest(self.samples, self.names)
        return digest(images, job, self.settings.model.model_dump())

    def of_start(self) -> Row | None:
        return self._row(self._start, self._start_results) if self._start else None

    def __call__(self, weights: Path) -> Row:
        model = replace(find_model(weights, self.settings.model), origin="the new model")
        loaded = self.engine.load(model, self.names)
        return self._row(loaded, self._run(loaded, self.samples, self.faults))

    @cached_property
    def _start(self) -> LoadedModel | None:
        try:
            return self.engine.load(self.start, self.names) if self.start else None
        except NoSharedClassError:  # A backbone from another task is nothing to fall behind.
            return None

    @cached_property
    def _start_results(self) -> list[Tables]:
        return self._run(self._start, self.samples, self.faults) if self._start else []

    def _row(self, model: LoadedModel, results: list[Tables]) -> Row:
        right = _right_classes(results)
        confidence = self.settings.verdicts.confidence
        accuracy = summarise_accuracy(results, model.classes, confidence)
        row = {key: accuracy[key] for key in MEASURES}
        row |= {"right": len(right), "clean_share": len(right) / self.objects}
        if start := self._start:
            # Objects of a new class must not hide a loss among the old ones.
            known = int(np.isin(right, start.classes.known).sum())
            row["clean_change"] = known - len(_right_classes(self._start_results))
            before = summarise_accuracy(self._start_results, start.classes, confidence)
            row["clean_loss"] = clean_loss(row["clean_change"] / self.objects, before, accuracy)
        if self.faults:
            held = sum(tables["image"][0]["held"] for tables in results)
            row["hold_rate"] = held / (_DRAWS * self.objects)
        if self.cases:
            judged = self._run(model, self.cases, None)
            row["cases_right"] = sum(tables["image"][0]["is_right"] for tables in judged)
        return row

    def _run(
        self, model: LoadedModel, samples: Sequence[Sample], faults: ChosenFaults | None
    ) -> list[Tables]:
        units = [Unit(sample, self._job(faults)) for sample in samples]
        return self.engine.run(model, units, f"Validating {model.model.origin}")

    def _job(self, faults: ChosenFaults | None) -> ValidationJob:
        return ValidationJob(faults, self.settings.patch, self.settings.verdicts)


def clean_loss(share_change: float, before: Row, after: Row) -> float:
    """The share of right objects lost, plus the old classes' mAP50-95 lost beyond a tolerance.

    Right objects alone would miss boxes that loosen, and a rare class that fades.
    """
    falls = [
        old["map50_95"] - (after["by_class"].get(name, {}).get("map50_95") or 0)
        for name, old in before["by_class"].items()
        if old["objects"]
    ]
    return max(0.0, -share_change) + max(0.0, sum(falls) / max(len(falls), 1) - _MAP_TOLERANCE)


def summarise_validation(start: Row | None, kept: Row, images: int, objects: int) -> Row:
    return {
        "images": images,
        "objects": objects,
        "start": start,
        "kept": kept,
        "loses_clean_accuracy": kept.get("clean_loss", 0) > 0,
    }


def _right_classes(results: Sequence[Tables]) -> list[int]:
    return [class_id for tables in results for class_id in tables["image"][0]["right_classes"]]
