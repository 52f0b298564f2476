"""A model's detections on untouched images. Every clean figure is derived from this one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probe_assets.core.arrays import Detections, Integers, Mask
from probe_assets.core.verdicts import Matches, Thresholds, Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.class_map import ClassMap, match_classes
from probe_assets.evaluation.average_precision import Ranking, rank_by_class
from probe_assets.evaluation.matching import FALSE, NO_CROWDS, match
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import ImageUnderTest, Job, KnownObjects, Tables, Unit


@dataclass(frozen=True, eq=False)
class ImagePredictions(KnownObjects):
    sample: Sample
    clean: Detections
    """All above the model's confidence floor, with the dataset's class ids."""
    classes: ClassMap

    @cached_property
    def taken(self) -> Integers:
        """For each detection, the row of `truth` that it takes, or `FALSE`, or `IGNORED`."""
        return match(self.truth, self.clean, self.sample.crowds)[:, 0]

    def are_confident(self, thresholds: Thresholds) -> Mask:
        return thresholds.for_classes(self.classes.names).are_confident(self.clean)

    def confident(self, thresholds: Thresholds) -> Detections:
        return self.clean[self.are_confident(thresholds)]

    def false_detections(self, thresholds: Thresholds) -> Detections:
        return np.asarray(self.clean[self.are_confident(thresholds) & (self.taken == FALSE)])

    def are_found(self, thresholds: Thresholds) -> Mask:
        """As recall counts objects: taken by a confident detection, however loose its box."""
        return np.isin(np.arange(len(self.truth)), self.taken[self.are_confident(thresholds)])

    def verdicts(self, thresholds: Thresholds) -> list[Verdict]:
        return self._matches.verdicts(thresholds.for_classes(self.classes.names))

    def are_right(self, thresholds: Thresholds) -> Mask:
        return ~self._matches.are_wrong(thresholds.for_classes(self.classes.names))

    def are_borderline(self, thresholds: Thresholds) -> Mask:
        """Objects whose verdict a small change of confidence or overlap would turn."""
        thresholds = thresholds.for_classes(self.classes.names)
        return ~self._matches.are_decisive(thresholds, thresholds.borderline)

    @cached_property
    def _matches(self) -> Matches:
        return Matches(self.truth, self.clean)


@dataclass(frozen=True)
class Predictions(Sequence[ImagePredictions]):
    samples: Sequence[Sample]
    detections: Sequence[Detections]
    """Of each sample, with the dataset's class ids."""
    classes: ClassMap

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> ImagePredictions:  # type: ignore[override]
        return self._images[index]

    def on(self, samples: Iterable[Sample]) -> "Predictions":
        """The same detections, for some of the images or under other labels."""
        known = {image.sample.sha256: image.clean for image in self}
        samples = list(samples)
        return Predictions(samples, [known[sample.sha256] for sample in samples], self.classes)

    def confident(self, thresholds: Thresholds) -> "Predictions":
        return replace(self, detections=[image.confident(thresholds) for image in self])

    @property
    def groups(self) -> list[str]:
        return [sample.group for sample in self.samples]

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """Of each class that has an object or a detection."""
        crowds = [sample.crowds for sample in self.samples]
        return rank_by_class([image.truth for image in self], self.detections, crowds)

    @cached_property
    def _images(self) -> list[ImagePredictions]:
        pairs = zip(self.samples, self.detections, strict=True)
        return [ImagePredictions(sample, found, self.classes) for sample, found in pairs]


@dataclass(frozen=True)
class DetectJob(Job):
    def run(self, tested: ImageUnderTest) -> Tables:
        return {"detections": [{"rows": tested.clean.tolist()}]}


def predict(engine: Engine, model: LoadedModel, samples: Sequence[Sample]) -> Predictions:
    """The units see neither labels nor class names, so they are kept by model and image alone."""
    own_classes = match_classes(model.names, {}, {}, model.model.origin)
    units = [Unit(_unlabelled(sample), DetectJob()) for sample in samples]
    task = f"Detecting with {model.model.name}"
    detections = [
        model.classes.translate(np.reshape(tables["detections"][0]["rows"], (-1, 6)))
        for tables in engine.run(replace(model, classes=own_classes), units, task)
    ]
    return Predictions(samples, detections, model.classes)


def _unlabelled(sample: Sample) -> Sample:
    return replace(sample, truth=sample.truth[:0], objects=sample.objects[:0], crowds=NO_CROWDS)
