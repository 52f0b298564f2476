"""What is measured of a frame and its detections, in a fraction of a millisecond.

`Monitor` runs this on the line, so it imports only NumPy and OpenCV.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import cv2
import numpy as np
from cv2.typing import MatLike

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Image, Mask
from probe_assets.core.boxes import sides


class Meaning(NamedTuple):
    lower: str
    """Empty where a fall means nothing: a live camera lacks the blocks of a stored reference."""
    higher: str
    negligible: float
    """A change that saving a frame in another way may cause, and that is never called drift."""

    def of(self, change: float) -> str:
        return self.higher if change > 0 else self.lower


LOOKS = {
    "shadows": Meaning("darker shadows", "lighter shadows", 0.02),
    "level": Meaning("darker", "brighter", 0.01),
    "highlights": Meaning("dimmer highlights", "brighter highlights", 0.01),
    "contrast": Meaning("less contrast", "more contrast", 0.02),
    "red": Meaning("less red", "redder", 0.008),
    "blue": Meaning("less blue", "bluer", 0.008),
    "saturation": Meaning("duller colours", "stronger colours", 0.04),
    "noise": Meaning("less noise", "more noise", 0.05),
    "fine_sharpness": Meaning("softer fine detail", "sharper fine detail", 0.05),
    "sharpness": Meaning("softer edges", "sharper edges", 0.015),
    "coarse_sharpness": Meaning("softer outlines", "sharper outlines", 0.01),
    "texture": Meaning("less texture", "more texture", 0.02),
    "fine_upright": Meaning("fine detail runs across", "fine detail runs down", 0.03),
    "upright": Meaning("edges run across", "edges run down", 0.02),
    "slant": Meaning("edges lean left", "edges lean right", 0.02),
    "streaks": Meaning("edges run every way", "edges run one way", 0.02),
    "blocks": Meaning("", "stronger JPEG blocks", 0.015),
    "grid": Meaning("", "a stronger pixel grid", 0.015),
    "size": Meaning("smaller objects", "larger objects", 0.02),
}
"""Most are logarithms, so that the effects of two faults add up."""
LEAST_SHIFTS = np.array([-np.inf if one.lower else 0 for one in LOOKS.values()])
OF_THE_MODEL = {
    "confidence": Meaning("lower confidence", "higher confidence", 0.01),
    "count": Meaning("fewer boxes", "more boxes", 0.05),
}
DISAGREEMENT = "disagreement"
MEANINGS = (
    LOOKS | OF_THE_MODEL | {DISAGREEMENT: Meaning("steadier boxes", "less steady boxes", 0.01)}
)

WINDOW = 224
_SMALLEST_WINDOW = 32
_LARGEST_SIDE = 128
"""Frames with larger objects are shrunk, so that a window holds a whole one."""
_SAME_SIZE = 0.1
_MOST_CLASSES = 20
_JPEG_BLOCK = 8
_AHEAD, _BEHIND, _ALL = slice(1, None), slice(-1), slice(None)
_ACROSS, _DOWN = ((_ALL, _AHEAD), (_ALL, _BEHIND)), ((_AHEAD, _ALL), (_BEHIND, _ALL))
_DIAGONALS = ((_AHEAD, _AHEAD), (_BEHIND, _BEHIND)), ((_AHEAD, _BEHIND), (_BEHIND, _AHEAD))
_FROM_GREEN = np.array([[1, -1, 0], [0, -1, 1]], np.float32)
_FAINT_EDGE, _BORDER = 12, 2
_BLACK, _FLOOR, _NOISE_FLOOR = 8, 1.0, 3.0
"""In levels. They keep rounding out of the logarithms."""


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
    def negligible(self) -> Floats:
        return np.array([MEANINGS[column.measure].negligible for column in self.columns])

    @property
    def pixel(self) -> float:
        """How many of the reference's pixels one pixel of a window spans."""
        return max(1.0, self.side / _LARGEST_SIDE)

    def measure(self, image: Image, detections: Detections) -> Floats:
        """A value for each of `columns`; NaN where there is no box to take it from."""
        looks, (height, width) = looks_of(self.window(image, detections)), image.shape[:2]
        members = detections[:, CLASS] == np.array([*self.sizes])[:, None]
        whole = members & _are_whole(detections, height, width)
        counts, sized, confidences = (
            members.sum(axis=1),
            whole.sum(axis=1),
            detections[:, CONFIDENCE],
        )
        growth = whole @ _sizes(detections, max(height, width)) - sized * [*self.sizes.values()]
        with np.errstate(invalid="ignore"):
            overall = growth.sum() / sized.sum(), confidences.sum() / len(detections)
            by_class = growth / sized, members @ confidences / counts, np.log1p(counts)
        return np.concatenate([looks, overall, [np.log1p(len(detections))], *by_class])

    def window(self, image: Image, detections: Detections) -> Image:
        """The part of the frame round its most central object."""
        height, width = image.shape[:2]
        zoom = self.long_side / self.pixel / max(height, width)
        zoom = 1.0 if abs(zoom - 1) < _SAME_SIZE else zoom
        x, y, size = width / 2, height / 2, round(WINDOW / zoom)
        if len(detections):
            centres = (detections[:, :2] + detections[:, 2:4]) / 2
            offsets = abs(centres - centres.sum(axis=0) / len(centres))
            x, y = centres[offsets.sum(axis=1).argmin()].tolist()
        left, top = (
            max(min(int(at - size / 2), end - size), 0) for at, end in ((x, width), (y, height))
        )
        return zoomed(image[top : top + size, left : left + size], zoom)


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
    sparse, nearby = (
        cv2.resize(part, (_SMALLEST_WINDOW,) * 2).astype(np.float32)
        for part in (window[2:, 2:], window[:-2, :-2])
    )
    blue, green, red = (mean + _BLACK for mean in cv2.mean(sparse)[:3])
    # Nearby pixels share their tint but not their noise, so this is the tint's variance alone.
    tinted = max(_tint_variance(sparse + nearby) - _tint_variance(sparse - nearby), 0) / 4
    pyramid = [cv2.cvtColor(window, cv2.COLOR_BGR2GRAY)]
    for _ in range(3):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    fine, half, quarter, eighth = (grey.astype(np.int16) for grey in pyramid)
    levels = np.sort(pyramid[2], axis=None, kind="stable")
    shadows, level, highlights = (int(levels[len(levels) * part // 20]) for part in (1, 10, 19))
    contrast = cv2.meanStdDev(quarter)[1].item()

    across, down = _bends(fine, _ACROSS), _bends(fine, _DOWN)
    noise = _power(_bends(across, _DOWN)) / 36
    # White noise adds six times its variance, which must not pass for sharpness. A trace of it
    # stays, since the rest is uncertain by that much.
    powers = [max(_power(one) - 5.7 * noise, 0) for one in (across, down)]
    powers += [_power(_bends(half, way)) for way in (_ACROSS, _DOWN, *_DIAGONALS)]
    powers += [_power(_bends(grey, way)) for grey in (quarter, eighth) for way in (_ACROSS, _DOWN)]
    # Plain floats from here on: on so few numbers, NumPy's overhead would be most of the cost.
    logs = [math.log(power + _FLOOR**2) / 2 for power in powers]
    detail = [(logs[first] + logs[first + 1]) / 2 for first in (0, 2, 6, 8)]
    leanings = [logs[first] - logs[first + 1] for first in (0, 2, 4)]
    periods = zip(_periods(across, 0), _periods(down, 1), strict=True)
    return np.array(
        [
            *(math.log(one + _BLACK) for one in (shadows, level, highlights)),
            *map(math.log, (contrast + _FLOOR, red / green, blue / green)),
            math.log(tinted + _BLACK**2) / 2,
            math.log(noise + _NOISE_FLOOR**2) / 2,
            *(finer - coarser for finer, coarser in pairwise(detail)),
            detail[-1],
            *leanings,
            math.hypot(*leanings[1:]),
            *(sum(pair) / 2 for pair in periods),
        ]
    )


def _tint_variance(pixels: MatLike) -> float:
    return cv2.norm(cv2.meanStdDev(cv2.transform(pixels, _FROM_GREEN))[1], cv2.NORM_L2SQR)


def _bends(grey: MatLike, way: tuple[tuple[slice, slice], tuple[slice, slice]]) -> MatLike:
    """Second differences. Two subtractions take a third of the time of a filter."""
    ahead, behind = way
    slopes = cv2.subtract(grey[ahead], grey[behind])
    return cv2.subtract(slopes[ahead], slopes[behind])


def _power(values: MatLike) -> float:
    return cv2.norm(values, cv2.NORM_L2SQR) / values.size


def _periods(bends: MatLike, axis: int) -> tuple[float, float]:
    """How strongly edges recur at the step of JPEG's blocks, and at any shorter step."""
    # Strong edges are the scene's own, and would drown the faint ones of a grid.
    sizes = cv2.min(cv2.convertScaleAbs(bends), _FAINT_EDGE)
    profile = cv2.reduce(sizes, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel()
    blocks = len(profile) // _JPEG_BLOCK
    profile = np.log(profile[: blocks * _JPEG_BLOCK] + bends.shape[axis] * _FLOOR / 2)
    waves = cv2.dft(profile[None], flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE)
    spectrum = abs(waves.view(np.complex64)).ravel().tolist()
    return spectrum[blocks] + spectrum[2 * blocks], max(spectrum[blocks + 1 : 4 * blocks + 1])


def _sizes(detections: Detections, long_side: int) -> Floats:
    return np.asarray(np.log(np.maximum(sides(detections), 1) / long_side))


def _are_whole(detections: Detections, height: int, width: int) -> Mask:
    """A box that the frame's edge cuts says little of its object's size."""
    far = np.array([width, height]) - _BORDER
    return np.asarray(((detections[:, :2] > _BORDER) & (detections[:, 2:4] < far)).all(axis=1))
