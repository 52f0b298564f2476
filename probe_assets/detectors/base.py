"""What the product asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from probe_assets.core.arrays import Detections, Floats, Image, Integers, Mask
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.faults.protocol import Candidate, painted, render

PaintedDetector = Callable[[Sequence[Candidate]], list[Detections]]
"""Detections on one image, under each of a batch of candidates."""


class Labels(NamedTuple):
    xyxy: Floats
    own_classes: Mask
    """Objects x the model's classes."""


class Ruling(NamedTuple):
    """Of each object in one frame."""

    verdicts: list[Verdict]
    are_decisive: Mask


JudgingDetector = Callable[[Sequence[Candidate]], list[tuple[Detections, Ruling]]]


class Aims(NamedTuple):
    """The objects of one frame whose margins to failure are summed and differentiated."""

    xyxy: Floats
    own_classes: Mask
    routes: Integers


GradientDetector = Callable[[Sequence[Candidate], Sequence[Aims]], list[tuple[Detections, Floats]]]
"""Also gives the margins' slope in each BGR level, on a grid of any size that spans the image."""

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_BATCH_BYTES = 64 * 2**20


class Detector(ABC):
    """Boxes are in the image's own pixels, above the confidence floor, after any NMS."""

    names: dict[int, str]
    preprocessing: dict[str, Any]
    """Stored with results, because a marginal failure replays only on the same input."""
    notes: tuple[str, ...] = ()
    has_gradients = False
    images_at_once = 1
    """How many images it takes to fill its batches."""

    @abstractmethod
    def detect(self, images: Sequence[Image]) -> list[Detections]:
        """The images may differ in size."""

    def reference(self, image: Image) -> Detections:
        """The plainest pass there is. No failure is catalogued until this has confirmed it."""
        return self.detect([image])[0]

    def prepare(self, image: Image) -> PaintedDetector:
        """Prepare for many painted copies of one image; override it to reuse work among them."""
        size = min(max(_BATCH_BYTES // image.nbytes, 1), 16)
        return lambda candidates: [
            detections
            for batch in batches(candidates, size)
            for detections in self.detect([render(image, candidate)[0] for candidate in batch])
        ]

    def screen(self, image: Image) -> PaintedDetector:
        """Like `prepare`, but free to round coarsely, since its failures will be confirmed."""
        return self.prepare(image)

    def prepare_verdicts(
        self, image: Image, labels: Labels, thresholds: Thresholds
    ) -> JudgingDetector | None:
        """Like `prepare`, for a model that can judge its answers on its own device."""
        return None

    def prepare_gradients(self, image: Image, thresholds: Thresholds) -> GradientDetector:
        """Like `screen`, for a model that `has_gradients`."""
        raise TypeError(f"{type(self).__name__} has no gradients")

    def prepare_reference(self, image: Image) -> Callable[[Candidate], Detections]:
        """`reference` of painted copies of one image. An override must give the same numbers."""
        canvas = image.copy()

        def reference(candidate: Candidate) -> Detections:
            with painted(canvas, candidate):
                return self.reference(canvas)

        return reference

    def side_by_side(self, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        """Run tasks that use this detector. An override may put their frames in shared batches."""
        return [task() for task in tasks]


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
