"""How alike images are, judged by their grey thumbnails, their boxes and their names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import cv2
import numpy as np

from probe_assets.core.arrays import CLASS, Floats, Integers
from probe_assets.core.boxes import pairwise_iou
from probe_assets.datasets.dataset import Sample

THUMBNAIL_SIDE = 24
SAME_LEVELS = 1.0
"""RMS grey levels. Resizing, compression and sensor noise stay under this."""
_NEAR_SHARE = 0.25
_SCENE_SHARE = 0.5
"""Shares of the usual difference between two images, which is small under a fixed camera."""
_NOISE_LEVELS = 3.0
_SHAKE_CELLS = 0.3
_SAME_BOX_IOU = 0.4
_GAINS = (0.75, 1.33)
"""What exposure may explain. Without a limit, anything could be dimmed into a blank image."""
_OFTEN = 0.1
_CANDIDATES = 6
_SAMPLED_PAIRS = 300
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]+")
_NUMBERED = re.compile(r"(.*?)(\d{1,20})(\D*)")


def source_of(name: str, picture: str) -> str:
    """Roboflow names each augmented copy `NAME_EXT.rf.HASH`; any other image is its own source."""
    copy = _ROBOFLOW_COPY.fullmatch(PurePosixPath(name).stem)
    return copy[1] if copy else picture


def thumbnails(appearances: Sequence[bytes]) -> Floats:
    levels = np.frombuffer(b"".join(appearances), np.uint8)
    return levels.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE).astype(np.float32)


def difference(first: Floats, second: Floats) -> Floats:
    """In RMS grey levels, for each pair of thumbnails."""
    return np.asarray(np.sqrt(np.mean((first - second) ** 2, axis=(-2, -1))))


def nearest(wanted: Floats, among: Floats) -> tuple[Integers, Floats]:
    """For each of `wanted`, the positions of a few that are most like it, and their differences.

    They are looked up at 4x4 cells, so that the time grows about as the images do.
    """
    from scipy.spatial import KDTree  # Slow to import, and many commands never need it.

    def coarse(levels: Floats) -> Floats:
        side = THUMBNAIL_SIDE // 4
        return np.asarray(levels.reshape(-1, 4, side, 4, side).mean(axis=(2, 4)).reshape(-1, 16))

    ranks = range(1, min(_CANDIDATES, len(among)) + 1)
    _, rows = KDTree(coarse(among)).query(coarse(wanted), k=ranks, eps=1)
    return rows, np.column_stack([difference(wanted, among[column]) for column in rows.T])


class Likeness:
    """Tests on two of the samples, which are given by their positions."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._levels = thumbnails([sample.appearance for sample in samples])
        self._levels -= self._levels.mean(axis=(1, 2), keepdims=True)
        # Drawn in the order of content, so that renaming files changes nothing.
        order = sorted(range(len(samples)), key=lambda row: samples[row].appearance)
        first, second = np.random.default_rng(0).choice(order, (2, _SAMPLED_PAIRS))
        usual = np.quantile(difference(self._levels[first], self._levels[second]), 0.75)
        self._near = max(_NEAR_SHARE * usual, SAME_LEVELS)
        self._in_scene = max(_SCENE_SHARE * usual, SAME_LEVELS)
        # Under a few fixed cameras, many pairs of images have most of their cells in common.
        changes = np.median([*map(self._change, first, second)], axis=(1, 2))
        self._is_fixed = np.mean((changes < SAME_LEVELS) & (first != second)) > _OFTEN
        if self._is_fixed:  # Its flicker would outweigh a small part.
            spreads = self._levels.std(axis=(1, 2), keepdims=True) + 1
            self._levels *= np.clip(np.median(spreads) / spreads, *_GAINS)
        # In a jig every part has the same boxes, so there they say nothing.
        by_chance = np.mean([*map(self._share_a_layout, first, second)])
        self._do_layouts_differ = by_chance < (_OFTEN if self._is_fixed else 0.5)

    def near_pairs(self, wanted: range, among: range) -> list[tuple[int, int]]:
        """Those that may be near-copies."""
        rows, levels = nearest(self._levels[wanted], self._levels[among])
        are_near, neighbours = levels < self._near, []
        if self._is_fixed and len(among) > _CANDIDATES:
            # Look-alikes arise by chance here, so one must stand out, or be the next frame.
            are_near &= levels < 0.5 * levels.max(axis=1, keepdims=True)
            both_ways = (pair for a, b in self.neighbours() for pair in ((a, b), (b, a)))
            neighbours = [(a, b) for a, b in both_ways if a in wanted and b in among]
        return neighbours + [(wanted[row], among[rows[row, n]]) for row, n in np.argwhere(are_near)]

    def neighbours(self) -> Iterator[tuple[int, int]]:
        """Each image with the next two whose names differ from its own only in the last number."""
        series = defaultdict(list)
        for row, sample in enumerate(self._samples):
            path = PurePosixPath(sample.name)
            if numbered := _NUMBERED.fullmatch(source_of(sample.name, path.stem)):
                series[numbered[1], numbered[3]].append((str(path.parent), int(numbered[2]), row))
        for members in series.values():
            # Numbers that start again in each folder are of several clips; others were dealt out.
            is_one_clip = len({one[:2] for one in members}) == len({one[1] for one in members})
            members.sort(key=lambda one: one[1:] if is_one_clip else one)
            rows = [row for _, _, row in members]
            for step in (1, 2):
                yield from zip(rows, rows[step:], strict=False)

    def are_near_copies(self, first: int, second: int) -> bool:
        """Nothing has come, gone or moved, beyond a change of exposure and a camera's shaking."""
        if self._are_labelled(first, second) and not self._share_a_layout(first, second):
            return False
        contrast = np.minimum(_contrast(self._levels[first]), _contrast(self._levels[second]))
        allowed = _NOISE_LEVELS + (0 if self._is_fixed else _SHAKE_CELLS) * contrast
        return bool((self._change(first, second) <= allowed).all())

    def could_be_consecutive(self, first: int, second: int) -> bool:
        """Boxes tell better than pixels: a light may move, and small objects hardly show."""
        if self._are_labelled(first, second) and self._do_layouts_differ:
            return self._share_a_layout(first, second)
        is_near = difference(self._levels[first], self._levels[second]) < self._near
        return bool(is_near) and self.are_near_copies(first, second)

    def could_share_a_scene(self, first: int, second: int) -> bool:
        is_alike = difference(self._levels[first], self._levels[second]) < self._in_scene
        return bool(is_alike or (self._do_layouts_differ and self._share_a_layout(first, second)))

    def _change(self, first: int, second: int) -> Floats:
        """Of each cell, once the exposures are matched."""
        one, other = self._levels[first], self._levels[second]
        gain = np.clip((one.std() + 1) / (other.std() + 1), *_GAINS)
        return np.asarray(np.abs(one - other * gain))

    def _are_labelled(self, *rows: int) -> bool:
        return all(len(self._samples[row].truth) for row in rows)

    def _share_a_layout(self, first: int, second: int) -> bool:
        """Three in four boxes have a partner, which leaves room for a missing label."""
        one, other = self._samples[first].truth, self._samples[second].truth
        is_same_class = one[:, None, CLASS] == other[:, CLASS]
        scale = self._samples[first].width / self._samples[second].width
        is_match = is_same_class & (pairwise_iou(one, other * scale) >= _SAME_BOX_IOU)
        matched = is_match.any(axis=1).sum() + is_match.any(axis=0).sum()
        return bool(matched and matched >= 0.75 * (len(one) + len(other)))


def _contrast(levels: Floats) -> Floats:
    """The range of the levels around each cell, of which a small shift changes it by a share."""
    return np.asarray(cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
