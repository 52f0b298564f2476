"""What became of each labelled object, and PROBE's two detection objectives."""

from collections.abc import Mapping
from enum import StrEnum
from itertools import product
from types import ModuleType
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, TypeAdapter

from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections, Floats, Mask, Truth
from probe_assets.core.boxes import overlapping_pairs
from probe_assets.core.text_files import name_key
from probe_assets.core.validation import Section, Share

OTHER_CLASSES = "default"
_CONFIDENCE = 0.25
_AboveZero = Annotated[Share, Field(gt=0)]


def _each_class_once(value: Any) -> Any:
    if isinstance(value, dict):
        # Apart from the union, whose error would say that a number is needed.
        TypeAdapter(dict[Any, _AboveZero]).validate_python(value)
        if len({name_key(str(name)) for name in value}) < len(value):
            raise ValueError("a class is named twice, for names match whatever their case")
    return value


_ByClass = Annotated[_AboveZero | dict[str, _AboveZero], BeforeValidator(_each_class_once)]


class Thresholds(Section):
    confidence: _ByClass = _CONFIDENCE
    """One value, or one for each class name, with `default` for the rest."""
    iou: _AboveZero = 0.50
    localization: Share = 0.70
    clearance: Annotated[Share, Field(le=0.05)] = 0.001
    borderline: Share = 0.05
    _by_class_id: dict[int, float] | None = None

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def lowest_confidence(self) -> float:
        return min(self._by_name.values())

    def confidence_of(self, class_name: str) -> float:
        by_name = self._by_name
        return by_name.get(name_key(class_name), by_name[OTHER_CLASSES])

    def unknown_classes(self, names: Mapping[int, str]) -> list[str]:
        """Those that have a confidence here, and are not among the names."""
        return sorted(self._by_name.keys() - {OTHER_CLASSES, *map(name_key, names.values())})

    def for_classes(self, names: Mapping[int, str]) -> Self:
        """A copy that can judge detections, whose classes are ids."""
        copy, by_name = self.model_copy(), self._by_name
        copy._by_class_id = {
            class_id: by_name[key]
            for class_id, name in names.items()
            if (key := name_key(name)) in by_name
        }
        return copy

    def confidences(self, class_ids: Any) -> Any:
        """The threshold for each id in an array or a tensor of floats."""
        if not isinstance(self.confidence, dict):
            return class_ids * 0 + self.confidence
        if self._by_class_id is None:
            raise TypeError("thresholds by class name need `for_classes` first")
        least = class_ids * 0 + self.confidence_of(OTHER_CLASSES)
        for class_id, confidence in self._by_class_id.items():
            least[class_ids == class_id] = confidence
        return least

    def are_confident(self, detections: Detections, clearance: float = 0.0) -> Mask:
        least = self.confidences(detections[:, CLASS])
        return np.asarray(detections[:, CONFIDENCE] >= least + clearance)

    @property
    def _by_name(self) -> dict[str, float]:
        if not isinstance(self.confidence, dict):
            return {OTHER_CLASSES: self.confidence}
        given = {name_key(name): value for name, value in self.confidence.items()}
        return {OTHER_CLASSES: _CONFIDENCE} | given


class Verdict(StrEnum):
    MISSED = "missed"
    MISLOCALIZED = "mislocalized"
    AMBIGUOUS = "ambiguous"
    MISCLASSIFIED = "misclassified"
    CORRECT = "correct"


FAILURE_TYPES = tuple(verdict for verdict in Verdict if verdict is not Verdict.CORRECT)
SPURIOUS = "spurious"
"""Of a false detection, which takes no object; it is counted apart from the four types."""
SAME_OBJECT_IOU = 0.5
"""Two labels that overlap by this much are of one object."""
SAME_PLACE_IOU = 0.3
"""Two false detections that overlap by more are one."""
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
    class_ids: Any
    same_class: Any

    def codes(self, thresholds: Thresholds) -> Any:
        """Each object's verdict, as its position in `Verdict`."""
        least = thresholds.confidences(self.class_ids)
        return self._codes(least, thresholds.iou, thresholds.localization)

    def are_decisive(self, thresholds: Thresholds, clearance: float) -> Any:
        """Whether each verdict would survive an error of `clearance` in any score or overlap."""
        least = thresholds.confidences(self.class_ids)
        shifted = [
            self._codes(
                least + confidence,
                thresholds.iou + iou,
                thresholds.localization + localization,
                favour_true_class=favour,
            )
            for confidence, iou, localization, favour in product((-clearance, clearance), repeat=4)
        ]
        return (self.xp.stack(shifted) == self.codes(thresholds)).all(0)

    def _codes(
        self, confidence: Any, iou: float, localization: float, favour_true_class: float = 0.0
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
    """Each labelled object, against the detections on one image that overlap it."""

    def __init__(self, truth: Truth, detections: Detections, iou: Floats | None = None) -> None:
        """Pass `iou`, objects x detections, where plain overlap is not the measure."""
        if iou is None:
            rows, columns, overlaps = overlapping_pairs(truth, detections)
        else:
            rows, columns = np.nonzero(iou)
            overlaps = iou[rows, columns]
        # A row is only as long as the most that overlap one object, however crowded the image.
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        packed = np.zeros((3, len(truth), places.max(initial=0) + 1))
        packed[:, rows, places] = overlaps, *detections[columns][:, [CONFIDENCE, CLASS]].T
        same_class = (truth[:, CLASS, None] == packed[2]) | (packed[2] == ANY_CLASS)
        self.overlaps = Overlaps(np, packed[0], packed[1], packed[2], same_class)

    def best_of_same_class(self) -> tuple[Floats, Floats]:
        """Confidence and IoU of each object's closest detection; their means are f1 and f2."""
        iou = np.where(self.overlaps.same_class, self.overlaps.iou, 0.0)
        best = np.arange(len(iou)), iou.argmax(axis=1)
        return np.where(iou[best] > 0, self.overlaps.confidence[best], 0.0), iou[best]

    def verdicts(self, thresholds: Thresholds) -> list[Verdict]:
        return verdicts_from_codes(self.overlaps.codes(thresholds))

    def are_wrong(self, thresholds: Thresholds) -> Mask:
        return np.asarray(self.overlaps.codes(thresholds) != _IN_ORDER.index(Verdict.CORRECT))

    def are_confident(self, thresholds: Thresholds) -> Mask:
        """Of each of the `overlaps`."""
        least = thresholds.confidences(self.overlaps.class_ids)
        return np.asarray(self.overlaps.confidence >= least)

    def are_decisive(self, thresholds: Thresholds, clearance: float) -> Mask:
        return np.asarray(self.overlaps.are_decisive(thresholds, clearance))
