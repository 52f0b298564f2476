"""What is measured of a frame and its detections, in a fraction of a millisecond.

`Monitor` runs this on the line, so it imports only NumPy and OpenCV.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Image
from probe_assets.core.boxes import sides


class Meaning(NamedTuple):
    lower: str
    higher: str
    negligible: float
    """A change that saving a frame in another way may cause, and that is never called drift."""


LOOKS = {
    "level": Meaning("darker", "brighter", 0.01),
    "contrast": Meaning("less contrast", "more contrast", 0.02),
    "red": Meaning("less red", "redder", 0.008),
    "blue": Meaning("less blue", "bluer", 0.008),
    "noise": Meaning("less noise", "more noise", 0.12),
    "fine_sharpness": Meaning("softer fine detail", "sharper fine detail", 0.05),
    "sharpness": Meaning("softer edges", "sharper edges", 0.015),
    "coarse_sharpness": Meaning("softer outlines", "sharper outlines", 0.01),
    "texture": Meaning("less texture", "more texture", 0.02),
    "fine_upright": Meaning("fine detail runs across", "fine detail runs down", 0.03),
    "fine_slant": Meaning("fine detail leans left", "fine detail leans right", 0.02),
    "upright": Meaning("edges run across", "edges run down", 0.02),
    "slant": Meaning("edges lean left", "edges lean right", 0.02),
    "streaks": Meaning("edges run every way", "edges run one way", 0.02),
    "blocks": Meaning("fainter JPEG blocks", "stronger JPEG blocks", 0.02),
    "grid": Meaning("a fainter pixel grid", "a stronger pixel grid", 0.03),
    "size": Meaning("smaller objects", "larger objects", 0.02),
}
"""Most are logarithms, so that the effects of two faults add up."""
OF_THE_MODEL = {
    "confidence": Meaning("lower confidence", "higher confidence", 0.01),
    "count": Meaning("fewer boxes", "more boxes", 0.05),
}
DISAGREEMENT = "disagreement"
MEANINGS = (
    LOOKS | OF_THE_MODEL | {DISAGREEMENT: Meaning("steadier boxes", "less steady boxes", 0.01)}
)

WINDOW = 256
_SMALLEST_WINDOW = 32
_LARGEST_SIDE = 128
"""Frames with larger objects are shrunk, so that a window holds a whole one."""
_SAME_SIZE = 0.1
_MOST_CLASSES = 20
_JPEG_BLOCK = 8
_BENDS = np.zeros((4, 3, 3), np.float32)
"""Second differences: across, down and along both diagonals."""
_BENDS[:, 1, 1] = -2
_BENDS[0, 1, ::2] = _BENDS[1, ::2, 1] = _BENDS[2, [0, 2], [0, 2]] = _BENDS[3, [0, 2], [2, 0]] = 1
_SPECKLE = np.array([1, -2, 1], np.float32)
_FLOOR, _NOISE_FLOOR = 1.0, 6.0
"""In levels. They keep rounding out of the logarithms."""

Grey = NDArray[np.float32]


class Column(NamedTuple):
    measure: str
    class_id: int | None = None


@dataclass(frozen=True)
class Measurer:
    """It measures any frame at the reference's resolution. Detections are the confident ones."""

    long_side: int
    """Of the reference's frames."""
    side: float
    """Of its median box, in pixels."""
    sizes: dict[int, float]
    """For its commonest classes, the median logarithm of a box's side over the frame's."""

    @classmethod
    def of(cls, long_sides: Sequence[int], detections: Sequence[Detections]) -> Self:
        boxes, long_side = np.vstack(detections), int(np.median(long_sides))
        sizes = np.concatenate([*map(_sizes, detections, long_sides)])
        ids, counts = np.unique(boxes[:, CLASS], return_counts=True)
        commonest = np.sort(ids[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]])
        by_class = {int(one): float(np.median(sizes[boxes[:, CLASS] == one])) for one in commonest}
        share = float(np.exp(np.median(sizes))) if len(sizes) else 0.1
        return cls(long_side, share * long_side, by_class)

    @cached_property
    def columns(self) -> list[Column]:
        by_class = [Column(name, one) for name in ("size", *OF_THE_MODEL) for one in self.sizes]
        return [*map(Column, LOOKS | OF_THE_MODEL), *by_class]

    @property
    def pixel(self) -> float:
        """How many of the reference's pixels one pixel of a window spans."""
        return max(1.0, self.side / _LARGEST_SIDE)

    def measure(self, image: Image, detections: Detections) -> Floats:
        """A value for each of `columns`; NaN where there is no box to take it from."""
        looks = looks_of(self.window(image, detections))
        members = detections[:, CLASS] == np.array([*self.sizes])[:, None]
        counts, confidences = members.sum(axis=1), detections[:, CONFIDENCE]
        growth = members @ _sizes(detections, max(image.shape[:2])) - counts * [
            *self.sizes.values()
        ]
        with np.errstate(invalid="ignore"):
            overall = growth.sum() / counts.sum(), confidences.sum() / len(detections)
            by_class = growth / counts, members @ confidences / counts, np.log1p(counts)
        return np.concatenate([looks, overall, [np.log1p(len(detections))], *by_class])

    def window(self, image: Image, detections: Detections) -> Image:
        """The part of the frame round its most central object."""
        extent = np.array(image.shape[1::-1])
        zoom = self.long_side / self.pixel / extent.max()
        zoom = 1.0 if abs(zoom - 1) < _SAME_SIZE else zoom
        centre = extent / 2
        if len(detections):
            centres = (detections[:, :2] + detections[:, 2:4]) / 2
            centre = centres[abs(centres - centres.mean(axis=0)).sum(axis=1).argmin()]
        size = np.minimum(round(WINDOW / zoom), extent)
        left, top = np.clip(centre - size / 2, 0, extent - size).astype(int)
        window = image[top : top + size[1], left : left + size[0]]
        return zoomed(window, zoom)


def known_mean(rows: Floats) -> Floats:
    """`np.nanmean` of each column, without its warning where a column is all NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=0) / np.isfinite(rows).sum(axis=0))


def zoomed(image: Image, zoom: float) -> Image:
    """Interpolated as a detector's letterbox does it, and never too small to be measured."""
    size = [max(round(length * zoom), _SMALLEST_WINDOW) for length in image.shape[1::-1]]
    return image if size == [*image.shape[1::-1]] else np.asarray(cv2.resize(image, size), np.uint8)


def looks_of(window: Image) -> Floats:
    """All of `LOOKS` but the size, which takes detections."""
    blue, green, red = np.add(cv2.mean(window[::4])[:3], 8)
    fine = cv2.cvtColor(window, cv2.COLOR_BGR2GRAY).astype(np.float32)
    half = cv2.pyrDown(fine)
    quarter = cv2.pyrDown(half)
    eighth = cv2.pyrDown(quarter)
    level, contrast = (value.item() for value in cv2.meanStdDev(quarter))
    bends = [[cv2.filter2D(grey, -1, bend) for bend in _BENDS] for grey in (fine, half)]
    bends += [[cv2.filter2D(grey, -1, bend) for bend in _BENDS[:2]] for grey in (quarter, eighth)]
    directed = [np.log([_mean_size(one) + _FLOOR for one in scale]) for scale in bends]
    detail = [(scale[0] + scale[1]) / 2 for scale in directed]
    leanings = [scale[axis] - scale[axis + 1] for scale in directed[:2] for axis in (0, 2)]
    speckle = _mean_size(cv2.sepFilter2D(fine, -1, _SPECKLE, _SPECKLE))
    across, down = (_periods(bends[0][axis], axis) for axis in (0, 1))
    return np.array(
        [
            *np.log([level + 8, contrast + _FLOOR, red / green, blue / green]),
            np.log(speckle + _NOISE_FLOOR),
            *(detail[scale] - detail[scale + 1] for scale in range(3)),
            detail[3],
            *leanings,
            np.hypot(leanings[0] + leanings[2], leanings[1] + leanings[3]) / 2,
            *(across + down) / 2,
        ]
    )


def _mean_size(values: Grey) -> float:
    return cv2.norm(values, cv2.NORM_L1) / values.size


def _periods(bends: Grey, axis: int) -> Floats:
    """How strongly edges recur at the step of JPEG's blocks, and at any short step."""
    profile = cv2.reduce(np.abs(bends), axis, cv2.REDUCE_AVG).ravel()[1:-1] + _FLOOR / 2
    blocks = len(profile) // _JPEG_BLOCK
    spectrum = abs(np.fft.rfft(np.log(profile[: blocks * _JPEG_BLOCK]), norm="forward"))
    return np.array([spectrum[blocks], spectrum[blocks + 1 :].max()])


def _sizes(detections: Detections, long_side: int) -> Floats:
    return np.asarray(np.log(np.maximum(sides(detections), 1) / long_side))
