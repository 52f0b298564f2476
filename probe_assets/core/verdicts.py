"""What became of each labelled object, and PROBE's two detection objectives."""

from enum import StrEnum
from itertools import product
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections, Floats, Mask, Truth
from probe_assets.core.boxes import areas, pairwise_iou, pairwise_shared_area
from probe_assets.core.validation import Section, Share


class Thresholds(Section):
    confidence: Annotated[Share, Field(gt=0)] = 0.25
    iou: Annotated[Share, Field(gt=0)] = 0.50
    localization: Share = 0.70
    clearance: Annotated[Share, Field(le=0.05)] = 0.001
    spurious_iou: Share = 0.10
    borderline: Share = 0.05


class Verdict(StrEnum):
    MISSED = "missed"
    MISLOCALIZED = "mislocalized"
    AMBIGUOUS = "ambiguous"
    MISCLASSIFIED = "misclassified"
    CORRECT = "correct"


FAILURE_TYPES = tuple(verdict for verdict in Verdict if verdict is not Verdict.CORRECT)
SPURIOUS = "spurious"
"""Of a detection where there is no object; it is counted apart from the four types."""
SAME_OBJECT_IOU = 0.5
"""Two labels that overlap by this much are of one object."""
SAME_PLACE_IOU = 0.3
"""Two spurious detections that overlap by more are one."""
_IN_ORDER = tuple(Verdict)


def judge(truth: ArrayLike, detections: ArrayLike) -> list[Verdict]:
    """One verdict for each labelled object, at the paper's thresholds.

    Rows of `truth` are `x1 y1 x2 y2 class`; rows of `detections`, `x1 y1 x2 y2 confidence class`.
    """
    matches = Matches(as_rows(truth, 5, "truth"), as_rows(detections, 6, "detections"))
    return matches.verdicts(Thresholds())


def as_rows(values: ArrayLike, columns: int, name: str) -> Floats:
    rows = np.asarray(values, dtype=np.float64)
    if rows.size == 0:
        return np.zeros((0, columns))
    if rows.ndim != 2 or rows.shape[1] != columns:
        raise ValueError(f"{name} must have {columns} columns, but its shape is {rows.shape}")
    if not np.isfinite(rows).all():
        raise ValueError(f"{name} must hold finite numbers")
    return rows


def verdicts_from_codes(codes: ArrayLike) -> list[Verdict]:
    return [_IN_ORDER[code] for code in np.asarray(codes)]


class Overlaps(NamedTuple):
    """Objects x detections, or a batch of those. One rule serves a CPU's arrays and a GPU's."""

    xp: ModuleType
    """`numpy` or `torch`."""
    iou: Any
    confidence: Any
    same_class: Any

    def codes(self, thresholds: Thresholds) -> Any:
        """Each object's verdict, as its position in `Verdict`."""
        return self._codes(thresholds.confidence, thresholds.iou, thresholds.localization)

    def are_decisive(self, thresholds: Thresholds, clearance: float) -> Any:
        """Whether each verdict would survive an error of `clearance` in any score or overlap."""
        shifted = [
            self._codes(
                thresholds.confidence + confidence,
                thresholds.iou + iou,
                thresholds.localization + localization,
                favour_true_class=favour,
            )
            for confidence, iou, localization, favour in product((-clearance, clearance), repeat=4)
        ]
        return (self.xp.stack(shifted) == self.codes(thresholds)).all(0)

    def _codes(
        self, confidence: float, iou: float, localization: float, favour_true_class: float = 0.0
    ) -> Any:
        xp, eligible = self.xp, (self.confidence >= confidence) & (self.iou >= iou)
        columns = xp.arange(eligible.shape[-1], device=eligible.device)

        def best_has_true_class(measure: Any) -> Any:
            favoured = xp.where(self.same_class, measure + favour_true_class, measure)
            best = xp.where(eligible, favoured, -1).argmax(-1)
            return (self.same_class & (columns == best[..., None])).any(-1)

        closest_is_right = best_has_true_class(self.iou)
        conditions = [
            ~eligible.any(-1),
            ~(eligible & (self.iou >= localization)).any(-1),
            closest_is_right != best_has_true_class(self.confidence),
            ~closest_is_right,
            closest_is_right,
        ]
        return (1 * xp.stack(conditions)).argmax(0)  # The first that holds.


class Matches:
    """Labelled objects (rows) against the detections on one image (columns)."""

    def __init__(self, truth: Truth, detections: Detections, iou: Floats | None = None) -> None:
        """Pass `iou` where plain overlap is not the measure, as after a rotation."""
        # One detection that overlaps nothing spares every reduction below an empty case.
        self.detections = detections if len(detections) else np.zeros((1, 6))
        self.iou = iou if iou is not None and iou.size else pairwise_iou(truth, self.detections)
        self.confidence = np.broadcast_to(self.detections[:, CONFIDENCE], self.iou.shape)
        classes = self.detections[:, CLASS]
        self.same_class: Mask = (truth[:, CLASS, None] == classes) | (classes == ANY_CLASS)
        self._rows = np.arange(len(truth))
        self._overlaps = Overlaps(np, self.iou, self.confidence, self.same_class)

    def best_of_same_class(self) -> tuple[Floats, Floats]:
        """Confidence and IoU of each object's closest detection; their means are f1 and f2."""
        iou = np.where(self.same_class, self.iou, 0.0)
        best = self._rows, iou.argmax(axis=1)
        return np.where(iou[best] > 0, self.confidence[best], 0.0), iou[best]

    def verdicts(self, thresholds: Thresholds) -> list[Verdict]:
        return verdicts_from_codes(self._overlaps.codes(thresholds))

    def are_wrong(self, thresholds: Thresholds) -> Mask:
        return np.array([one is not Verdict.CORRECT for one in self.verdicts(thresholds)], bool)

    def are_found(self, thresholds: Thresholds) -> Mask:
        """As recall counts them: by a confident detection of their class, however loose its box."""
        eligible = (self.confidence >= thresholds.confidence) & (self.iou >= thresholds.iou)
        return np.asarray((eligible & self.same_class).any(axis=1))

    def are_decisive(self, thresholds: Thresholds, clearance: float) -> Mask:
        return np.asarray(self._overlaps.are_decisive(thresholds, clearance))


def spurious_among(
    detections: Detections, explained: Floats, thresholds: Thresholds, clearance: float = 0.0
) -> Detections:
    """Confident detections that overlap none of the `explained` boxes."""
    overlap = pairwise_iou(detections, explained).max(axis=1, initial=0)
    confident = detections[:, CONFIDENCE] >= thresholds.confidence + clearance
    return np.asarray(detections[confident & (overlap < thresholds.spurious_iou - clearance)])


def are_in_crowds(detections: Detections, crowds: Floats) -> Mask:
    """Mostly inside a region whose objects are not labelled one by one, as COCO has it."""
    shared = pairwise_shared_area(detections, crowds).max(axis=1, initial=0)
    return np.asarray(shared > areas(detections) / 2)
