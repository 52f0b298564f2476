"""Cut a frame into overlapping tiles, and merge the tiles' detections into the frame's."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Floats, Integers
from probe_assets.core.boxes import Window, pairwise_iou
from probe_assets.core.errors import ProbeError

MAX_TILES = 4096
_EDGE_SHARE = 0.01
_SAME_OBJECT_IOU = 0.3
_OUTWARDS = np.array([-1, -1, 1, 1])


class Tiling:
    """Square tiles at a fixed step. The last of a row or column slides back into the frame."""

    def __init__(self, height: int, width: int, tile: int, overlap: float) -> None:
        step = tile - round(tile * overlap)
        rows, columns = _spans(height, tile, step), _spans(width, tile, step)
        if (count := len(rows) * len(columns)) > MAX_TILES:
            cause = (
                f"cuts a {width}x{height} frame into {count} tiles, and the limit is {MAX_TILES}"
            )
            raise ProbeError("model.tile", cause, "Use larger tiles, or less overlap.")
        cells = list(product(rows, columns))
        self.windows = [Window(y[0], x[0], y[1], x[1]) for y, x in cells]
        self.xyxy = np.array([[x[0], y[0], x[1], y[1]] for y, x in cells], dtype=np.float64)
        self._handovers = np.array([[x[2], y[2], x[3], y[3]] for y, x in cells])
        self._margin = max(_EDGE_SHARE * tile, 2)

    def touched_by(self, region: Window) -> list[int]:
        return self._meeting(np.array([region.left, region.top, region.right, region.bottom]))

    def neighbours(self, tile: int) -> list[int]:
        return [other for other in self._meeting(self._grown(tile)) if other != tile]

    def placed(self, tile: int, found: Detections) -> Detections:
        """In the frame's pixels, less the cut boxes of which the next tile sees all, and more."""
        found = np.hstack([found[:, :4] + np.tile(self.xyxy[tile, :2], 2), found[:, 4:]])
        room = (found[:, [2, 3, 0, 1]] - self._handovers[tile]) * _OUTWARDS
        # The wider margin keeps two tiles from each leaving one object to the other.
        is_seen_better = (self._cut_sides(tile, found) & (room > 3 * self._margin)).any(axis=1)
        return np.asarray(found[~is_seen_better])

    def same_objects(self, tiles: tuple[int, int], found: Mapping[int, Detections]) -> Integers:
        """Pairs of rows, one of each tile, that agree best within the area which both tiles see."""
        first, second = (found[tile] for tile in tiles)
        if not (len(first) and len(second)):
            return np.empty((0, 2), np.int64)
        bounds = np.stack([self._grown(tile) for tile in tiles])
        near, far = np.tile(bounds[:, :2].max(axis=0), 2), np.tile(bounds[:, 2:].min(axis=0), 2)
        # A cut box runs on past its edge, so that pieces meet even where tiles do not overlap.
        shared = [
            np.where(self._cut_sides(tile, rows), edges, rows[:, :4]).clip(near, far)
            for tile, rows, edges in zip(tiles, (first, second), bounds, strict=True)
        ]
        iou = pairwise_iou(*shared) * (first[:, CLASS, None] == second[:, CLASS])
        rows, best = np.arange(len(first)), iou.argmax(axis=1)
        is_pair = (iou.argmax(axis=0)[best] == rows) & (iou[rows, best] > _SAME_OBJECT_IOU)
        return np.asarray(np.column_stack([rows, best])[is_pair])

    def _cut_sides(self, tile: int, found: Detections) -> np.ndarray:
        at_edge = (self.xyxy[tile] - found[:, :4]) * _OUTWARDS < self._margin
        return np.asarray(at_edge & ~np.isnan(self._handovers[tile]))

    def _grown(self, tile: int) -> Floats:
        return np.asarray(self.xyxy[tile] + self._margin * _OUTWARDS)

    def _meeting(self, xyxy: Floats) -> list[int]:
        meets = (self.xyxy[:, :2] < xyxy[2:]) & (xyxy[:2] < self.xyxy[:, 2:])
        return [int(tile) for tile in np.flatnonzero(meets.all(axis=1))]


@dataclass(frozen=True)
class TileDetections:
    """What each tile of one frame found, and which rows of neighbouring tiles are one object."""

    tiling: Tiling
    found: Mapping[int, Detections]
    links: Mapping[tuple[int, int], Integers]

    def updated(self, redone: Mapping[int, Detections]) -> "TileDetections":
        """With new detections for some tiles, each in its own pixels."""
        tiling = self.tiling
        found = {**self.found, **{tile: tiling.placed(tile, redone[tile]) for tile in redone}}
        pairs = {(min(a, b), max(a, b)) for a in redone for b in tiling.neighbours(a)}
        links = {pair: tiling.same_objects(pair, found) for pair in pairs}
        return TileDetections(tiling, found, {**self.links, **links})

    def merged(self) -> Detections:
        """An object keeps its surest whole view; one that no tile holds gets its pieces' union."""
        parts = [self.found[tile] for tile in range(len(self.found))]
        rows, counts = np.vstack(parts), [len(part) for part in parts]
        objects = self._objects(np.cumsum([0, *counts]))
        reach = np.full((len(rows), 4), -np.inf)
        np.maximum.at(reach, objects, rows[:, :4] * _OUTWARDS)
        tiles = np.repeat(self.tiling.xyxy, counts, axis=0)
        is_whole = (reach[objects] <= tiles * _OUTWARDS).all(axis=1)
        rows[~is_whole, :4] = reach[objects[~is_whole]] * _OUTWARDS
        ranked = np.lexsort((-rows[:, CONFIDENCE], ~is_whole))
        kept = rows[np.sort(ranked[np.unique(objects[ranked], return_index=True)[1]])]
        return np.asarray(kept[np.argsort(-kept[:, CONFIDENCE], kind="stable")])

    def _objects(self, starts: Integers) -> Integers:
        """A number for each row, which linked rows share."""
        pairs = np.array(list(self.links), np.int64).reshape(-1, 2)
        offsets = np.repeat(starts[pairs], [len(rows) for rows in self.links.values()], axis=0)
        ends = np.concatenate([pairs[:0], *self.links.values()]) + offsets
        graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(starts[-1],) * 2)
        return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _spans(length: int, tile: int, step: int) -> list[tuple[int, int, float, float]]:
    """Each tile's start and end, where the one before it ends, and where the next one starts."""
    starts = [*range(0, length - tile, step), max(length - tile, 0)]
    ends = [min(start + tile, length) for start in starts]
    return list(zip(starts, ends, [np.nan, *ends[:-1]], [*starts[1:], np.nan], strict=True))
