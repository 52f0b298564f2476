"""Run any detector on the tiles of a large frame, and redo only the tiles that a fault touches."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from probe_assets.core.arrays import Detections, Floats, Image
from probe_assets.core.boxes import Window
from probe_assets.detectors.base import Detector, PaintedDetector, batches
from probe_assets.detectors.tiling import TileDetections, Tiling
from probe_assets.faults.protocol import Candidate, Fault, painted

PREPARED_TILES = 4
"""Each holds its clean activations. Four tiles meet at a corner."""
_BATCH_TILES = 16
_WAITING_BYTES = 32 * 2**20


class TiledDetector(Detector):
    def __init__(self, detector: Detector, tile: int, overlap: float) -> None:
        self._detector, self._tile, self._overlap = detector, tile, overlap
        self.names, self.notes = detector.names, detector.notes
        self.preprocessing = detector.preprocessing | {"tile": tile, "tile_overlap": overlap}

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        return [self._on_every_tile(image, self._detector.detect).merged() for image in images]

    def reference(self, image: Image) -> Detections:
        return self._on_every_tile(image, self._references).merged()

    def prepare(self, image: Image) -> PaintedDetector:
        clean = self._on_every_tile(image, self._detector.detect)
        painter = _TilePainter(image, clean.tiling)
        redo = _FastPasses(self._detector, painter)
        return lambda candidates: [clean.updated(found).merged() for found in redo(candidates)]

    def prepare_reference(self, image: Image) -> Callable[[Candidate], Detections]:
        clean = self._on_every_tile(image, self._references)
        painter = _TilePainter(image, clean.tiling)

        def reference(candidate: Candidate) -> Detections:
            found = {
                tile: self._detector.reference(painter.tile_with(tile, change))
                for tile, change in painter.changes(candidate)
            }
            return clean.updated(found).merged()

        return reference

    def _references(self, tiles: Sequence[Image]) -> list[Detections]:
        return [self._detector.reference(tile) for tile in tiles]

    def _on_every_tile(
        self, image: Image, detect: Callable[[Sequence[Image]], list[Detections]]
    ) -> TileDetections:
        tiling = Tiling(image.shape[0], image.shape[1], self._tile, self._overlap)
        found = [
            detections
            for windows in batches(tiling.windows, _BATCH_TILES)
            for detections in detect([image[window.slices].copy() for window in windows])
        ]
        return TileDetections(tiling, {}, {}).updated(dict(enumerate(found)))


@dataclass(frozen=True, eq=False)
class _Change(Fault):
    """A tile's share of a candidate, as pixels: a fault is defined on the whole frame only."""

    window: Window
    pixels: Image

    @property
    def kind(self) -> str:
        return "change"

    def region(self, height: int, width: int) -> Window:
        return self.window

    def paint(self, image: Image) -> None:
        image[self.window.slices] = self.pixels

    def stored(self) -> dict[str, Any]:
        raise TypeError("a tile's pixels are never stored")

    def moved(self, source: Floats, target: Floats) -> NoReturn:
        raise TypeError("a tile's pixels belong to no object")

    def describe(self, object_name: str) -> str:
        return "changed pixels"


class _TilePainter:
    def __init__(self, image: Image, tiling: Tiling) -> None:
        self._image, self._canvas, self._tiling = image, image.copy(), tiling

    def clean_tile(self, tile: int) -> Image:
        return self._image[self._tiling.windows[tile].slices].copy()

    def tile_with(self, tile: int, change: _Change) -> Image:
        change.paint(pixels := self.clean_tile(tile))
        return pixels

    def covers(self, tile: int, change: _Change) -> bool:
        return change.pixels.shape == self._image[self._tiling.windows[tile].slices].shape

    def changes(self, candidate: Candidate) -> list[tuple[int, _Change]]:
        """For each tile in which a pixel differs."""
        parts, changes = defaultdict(list), []
        with painted(self._canvas, candidate) as regions:
            for region in regions:
                for tile in self._tiling.touched_by(region):
                    parts[tile].append(region.intersection(self._tiling.windows[tile]))
            for tile, windows in parts.items():
                window = reduce(Window.union, windows)
                pixels = self._canvas[window.slices]
                if not np.array_equal(pixels, self._image[window.slices]):
                    inside = window.within(self._tiling.windows[tile])
                    changes.append((tile, _Change(inside, pixels.copy())))
        return changes


class _FastPasses:
    """Batches candidates' changes by tile, and keeps the fast path of the tiles last used."""

    def __init__(self, detector: Detector, painter: _TilePainter) -> None:
        self._detector, self._painter = detector, painter
        self._prepared: OrderedDict[int, PaintedDetector] = OrderedDict()

    def __call__(self, candidates: Sequence[Candidate]) -> list[dict[int, Detections]]:
        found: list[dict[int, Detections]] = [{} for _ in candidates]
        for by_tile in self._waiting(candidates):
            for tile in sorted(by_tile, key=lambda tile: tile not in self._prepared):
                results = self._detect(tile, list(by_tile[tile].values()))
                for index, detections in zip(by_tile[tile], results, strict=True):
                    found[index][tile] = detections
        return found

    def _waiting(self, candidates: Sequence[Candidate]) -> Iterator[dict[int, dict[int, _Change]]]:
        """Changes by tile and candidate, a bounded number of bytes at a time."""
        by_tile: dict[int, dict[int, _Change]] = defaultdict(dict)
        size = 0
        for index, candidate in enumerate(candidates):
            for tile, change in self._painter.changes(candidate):
                by_tile[tile][index] = change
                size += change.pixels.nbytes
            if size > _WAITING_BYTES or index == len(candidates) - 1:
                yield by_tile
                by_tile.clear()
                size = 0

    def _detect(self, tile: int, changes: list[_Change]) -> list[Detections]:
        # Preparing a tile costs a clean pass, which only several partial changes repay.
        partial = sum(not self._painter.covers(tile, change) for change in changes)
        if partial < (1 if tile in self._prepared else 3):
            return [
                detections
                for batch in batches(changes, _BATCH_TILES)
                for detections in self._detector.detect(
                    [self._painter.tile_with(tile, change) for change in batch]
                )
            ]
        if tile not in self._prepared:
            if len(self._prepared) == PREPARED_TILES:
                self._prepared.popitem(last=False)
            self._prepared[tile] = self._detector.prepare(self._painter.clean_tile(tile))
        self._prepared.move_to_end(tile)
        return self._prepared[tile]([(change,) for change in changes])
