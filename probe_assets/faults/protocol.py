"""What every perturbation offers, so that search, replay, export and training share one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window


class Fault(ABC):
    """One change to one image, as numbers. It must paint the same pixels in every release."""

    is_local: ClassVar[bool] = True
    """It lies on one object. If not, it covers the whole frame."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """As in a catalogue's `kind` column."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Its numbers. A failure's id is a hash of these, so their form must never change."""

    def region(self, height: int, width: int) -> Window:
        """No pixel outside this changes."""
        return Window(0, 0, height, width)

    @abstractmethod
    def paint(self, image: Image) -> None:
        """In place."""

    def moved(self, source: Floats, target: Floats) -> Self:
        """What it was to the object in the box `source`, this is to the one in `target`."""
        return self

    @abstractmethod
    def describe(self, object_name: str) -> str:
        """In its own unit, such as "a sticker over 4% of the nut"."""

    def render(self, image: Image) -> tuple[Image, Floats | None]:
        """A changed copy, and the 3x3 matrix that moved its pixels, if any did move."""
        changed = image.copy()
        self.paint(changed)
        return changed, None


Candidate = tuple[Fault, ...]
"""The faults that are painted, in order, on one image for one evaluation."""


def render(image: Image, candidate: Candidate) -> tuple[Image, Floats | None]:
    """As `Fault.render`. A fault that moves pixels is always alone in its candidate."""
    if len(candidate) == 1:
        return candidate[0].render(image)
    changed = image.copy()
    for fault in candidate:
        fault.paint(changed)
    return changed, None


@contextmanager
def painted(image: Image, candidate: Candidate) -> Iterator[list[Window]]:
    """Paint in place for the length of the block, which is given the regions touched.

    Only those are saved and put back, so the cost does not grow with the rest of the frame.
    """
    regions = [fault.region(*image.shape[:2]) for fault in candidate]
    saved = [(region, image[region.slices].copy()) for region in regions if not region.is_empty]
    try:
        for fault in candidate:
            fault.paint(image)
        yield [region for region, _ in saved]
    finally:
        for region, pixels in saved:
            image[region.slices] = pixels
