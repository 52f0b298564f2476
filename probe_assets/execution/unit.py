"""A unit of work, and what it is given. Its result depends on nothing else, so it can be kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from probe_assets.core.arrays import Detections, Image, Integers, Truth
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.base import Detector, PaintedDetector
from probe_assets.detectors.class_map import ClassMap
from probe_assets.faults.protocol import Candidate

Row = dict[str, Any]
Tables = dict[str, list[Row]]
"""A unit's result: rows of plain values, by table."""


class KnownObjects:
    """The labels of an image that a model can be judged on, and its clean detections."""

    sample: Sample
    classes: ClassMap
    clean: Detections

    @cached_property
    def truth(self) -> Truth:
        """The labelled objects of classes that the model knows."""
        return self.sample.truth[self.classes.in_scope(self.sample.truth)]

    @cached_property
    def objects(self) -> Integers:
        return self.sample.objects[self.classes.in_scope(self.sample.truth)]


@dataclass(frozen=True)
class ImageUnderTest(KnownObjects):
    """One model looking at one image. Classes are the dataset's throughout."""

    sample: Sample
    image: Image
    detector: Detector
    classes: ClassMap
    advance: Callable[[int], None] = lambda steps: None
    """A long job says that so many more steps of its `cost` are done."""

    @cached_property
    def clean(self) -> Detections:  # type: ignore[override]
        return self.reference(self.image)

    def reference(self, image: Image) -> Detections:
        return self.classes.translate(self.detector.reference(image))

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        return [self.classes.translate(found) for found in self.detector.detect(images)]

    def detect_painted(self, candidates: Sequence[Candidate]) -> list[Detections]:
        return [self.classes.translate(found) for found in self._prepared(candidates)]

    def screen_painted(self, candidates: Sequence[Candidate]) -> list[Detections]:
        return [self.classes.translate(found) for found in self._screened(candidates)]

    def reference_painted(self, candidate: Candidate) -> Detections:
        return self.classes.translate(self._prepared_reference(candidate))

    @cached_property
    def _prepared(self) -> PaintedDetector:
        return self.detector.prepare(self.image)

    @cached_property
    def _screened(self) -> PaintedDetector:
        return self.detector.screen(self.image)

    @cached_property
    def _prepared_reference(self) -> Callable[[Candidate], Detections]:
        return self.detector.prepare_reference(self.image)


class Job(ABC):
    """Subclasses are frozen dataclasses: the `repr` of one is part of its result's key."""

    @abstractmethod
    def run(self, tested: ImageUnderTest) -> Tables: ...

    def cost(self) -> int:
        """In images inferred; it orders the work and measures progress."""
        return 1

    def is_repeatable(self) -> bool:
        """False if it runs code of the user's, which may have changed since a result was kept."""
        return True


@dataclass(frozen=True)
class Unit:
    sample: Sample
    job: Job
