"""How alike images are, judged by their grey thumbnails and their boxes."""

from collections.abc import Sequence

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
_CANDIDATES = 6
_SAMPLED_PAIRS = 300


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
        # In a jig every part has the same boxes, so there they say nothing.
        self._do_layouts_differ = np.mean([*map(self._share_a_layout, first, second)]) < 0.5

    def near_pairs(self, wanted: range, among: range) -> list[tuple[int, int]]:
        """Those that may be near-copies."""
        rows, levels = nearest(self._levels[wanted], self._levels[among])
        return [(wanted[row], among[rows[row, n]]) for row, n in np.argwhere(levels < self._near)]

    def are_near_copies(self, first: int, second: int) -> bool:
        """Nothing has come, gone or moved, beyond a change of exposure and a camera's shaking."""
        if self._are_labelled(first, second) and not self._share_a_layout(first, second):
            return False
        one, other = self._levels[first], self._levels[second]
        other = other * (one.std() + 1) / (other.std() + 1)
        allowed = _NOISE_LEVELS + _SHAKE_CELLS * np.minimum(_contrast(one), _contrast(other))
        return bool((np.abs(one - other) <= allowed).all())

    def could_be_consecutive(self, first: int, second: int) -> bool:
        """Boxes tell better than pixels: a light may move, and small objects hardly show."""
        if self._are_labelled(first, second):
            is_shared = self._share_a_layout(first, second)
            if self._do_layouts_differ or not is_shared:
                return is_shared
        return bool(difference(self._levels[first], self._levels[second]) < self._near)

    def could_share_a_scene(self, first: int, second: int) -> bool:
        is_alike = difference(self._levels[first], self._levels[second]) < self._in_scene
        return bool(is_alike or (self._do_layouts_differ and self._share_a_layout(first, second)))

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
