"""One image under one candidate, and what became of its objects."""

from dataclasses import dataclass

from probe_assets.core.arrays import Detections, Floats, Mask, Truth
from probe_assets.core.verdicts import Matches
from probe_assets.execution.unit import ImageUnderTest
from probe_assets.faults.protocol import Candidate, render
from probe_assets.faults.scenarios.geometry import Overlap, overlap_after


@dataclass(frozen=True)
class Trial:
    found: Detections
    matrix: Floats | None
    frame_hw: tuple[int, ...]

    def overlap(self, boxes: Floats, found: Detections | None = None) -> Overlap:
        return overlap_after(
            self.matrix, boxes, self.found if found is None else found, self.frame_hw
        )

    def against(self, truth: Truth) -> tuple[Matches, Mask]:
        """The matches, and which objects are excused."""
        overlap = self.overlap(truth)
        return Matches(truth, self.found, overlap.iou), overlap.excused


def reference_trial(tested: ImageUnderTest, candidate: Candidate) -> Trial:
    image, matrix = render(tested.image, candidate)
    return Trial(tested.reference(image), matrix, image.shape[:2])
