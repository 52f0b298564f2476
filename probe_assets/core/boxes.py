"""Geometry of boxes and pixel windows."""

from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import Floats, Integers


class Window(NamedTuple):
    """A block of whole pixels; `bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def is_empty(self) -> bool:
        return self.height <= 0 or self.width <= 0

    def union(self, other: "Window") -> "Window":
        return Window(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def intersection(self, other: "Window") -> "Window":
        return Window(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from the corner of `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return Window(top, left, top + self.height, left + self.width)


def areas(xyxy: Floats) -> Floats:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def sides(xyxy: Floats) -> Floats:
    """An object's side is the root of its box's area."""
    return np.sqrt(areas(xyxy))


def pairwise_shared_area(first: Floats, second: Floats) -> Floats:
    near = np.maximum(first[:, None, :2], second[None, :, :2])
    far = np.minimum(first[:, None, 2:4], second[None, :, 2:4])
    return np.asarray(np.maximum(far - near, 0).prod(axis=2))


def pairwise_iou(first: Floats, second: Floats) -> Floats:
    """IoU of every row of `first` with every row of `second`; both start with `x1 y1 x2 y2`."""
    shared = pairwise_shared_area(first, second)
    union = areas(first)[:, None] + areas(second)[None] - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0))


def overlapping_pairs(first: Floats, second: Floats) -> tuple[Integers, Integers, Floats]:
    """The rows, columns and values of `pairwise_iou` above 0, in its order, but not of all pairs.

    A row meets only the boxes of `second` whose left edge is within reach of its own.
    """
    by_left = np.argsort(second[:, 0])
    lefts, widest = second[by_left, 0], (second[:, 2] - second[:, 0]).max(initial=0)
    start, stop = np.searchsorted(lefts, [first[:, 0] - widest, first[:, 2]])
    counts = np.maximum(stop - start, 0)
    rows = np.repeat(np.arange(len(first)), counts)
    columns = by_left[np.arange(len(rows)) + (start + counts - counts.cumsum())[rows]]
    one, other = first[rows], second[columns]
    extent = np.minimum(one[:, 2:4], other[:, 2:4]) - np.maximum(one[:, :2], other[:, :2])
    kept = np.flatnonzero((extent[:, 0] > 0) & (extent[:, 1] > 0))
    kept = kept[np.lexsort((columns[kept], rows[kept]))]
    shared = extent[kept].prod(axis=1)
    return rows[kept], columns[kept], shared / (areas(one[kept]) + areas(other[kept]) - shared)


def corners_from_centres(xywh: Floats) -> Floats:
    return np.hstack([xywh[:, :2] - xywh[:, 2:4] / 2, xywh[:, :2] + xywh[:, 2:4] / 2])


def clip_to_frame(xyxy: Floats, height: int, width: int) -> Floats:
    return np.clip(xyxy, 0, [width, height, width, height])
