"""Read off a gradient where a patch of a given width uses up most margin, and in what colour."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window

_OUTSIDE_THE_BOX = 0.15
"""How far a centre may be, in the box's sides."""
_SIGMA_IN_CELLS = 1.5
_TYPICAL_SHIFT = 32
"""A pixel that is nearer than this to black or white cannot take a patch's whole shift."""
_REPEAT_DISCOUNT = 0.5
_LIKE_WIDTHS = 1.6


class Place(NamedTuple):
    x: float
    y: float
    sigma: float


class Slopes:
    """One image's gradients, which lie on the model's grid rather than on its pixels."""

    def __init__(self, image: Image, grid_hw: tuple[int, ...], colours: Floats) -> None:
        grid = grid_hw[1], grid_hw[0]
        self._zoom = np.divide(grid, image.shape[1::-1])
        levels = cv2.resize(image, grid).astype(np.float32)
        self._room = [np.minimum(room / _TYPICAL_SHIFT, 1) for room in (255 - levels, levels)]
        self._colours = colours
        self._up_and_down = np.hstack([colours.clip(min=0), colours.clip(max=0)]).T

    def steepest(
        self, gradients: Sequence[Floats], box: Floats, sigma: float, tried: Sequence[Place]
    ) -> tuple[Place, Floats]:
        """By the sum of the gradients. Places that were tried at a like width count for less."""
        slack = _OUTSIDE_THE_BOX * (box[2:4] - box[:2])
        near, far = box[:2] - slack, box[2:4] + slack
        window = self._window(near - 2 * sigma, far + 2 * sigma)
        summed = np.sum([one[window.slices] for one in gradients], axis=0)
        effects = self._effects(summed, window, sigma)
        cell = np.divide([window.width, window.height], effects.shape[1::-1]) / self._zoom
        xs, ys = (
            edge / self._zoom[axis] + (np.arange(effects.shape[1 - axis]) + 0.5) * cell[axis] - 0.5
            for axis, edge in enumerate((window.left, window.top))
        )
        best = effects.max(axis=2)
        for place in tried:
            if 1 / _LIKE_WIDTHS < place.sigma / sigma < _LIKE_WIDTHS:
                squared = (ys[:, None] - place.y) ** 2 + (xs - place.x) ** 2
                best *= 1 - _REPEAT_DISCOUNT * np.exp(-squared / (2 * sigma**2))
        near, far = near - cell, far + cell
        best *= np.outer((ys > near[1]) & (ys < far[1]), (xs > near[0]) & (xs < far[0]))
        y, x = np.unravel_index(best.argmax(), best.shape)
        return Place(xs[x], ys[y], sigma), self._colours[effects[y, x].argmax()]

    def _window(self, near: Floats, far: Floats) -> Window:
        left, top = np.floor(near * self._zoom).astype(int).tolist()
        right, bottom = np.ceil(far * self._zoom).astype(int).tolist()
        return Window(top, left, bottom, right).intersection(Window(0, 0, *self._room[0].shape[:2]))

    def _effects(self, gradient: Floats, window: Window, sigma: float) -> Floats:
        """Rows x columns x colours: the margin that a patch takes away, to first order."""
        shrink = max(sigma * self._zoom.mean() / _SIGMA_IN_CELLS, 1)
        sides = np.array([window.width, window.height])
        cells = np.maximum(np.rint(sides / shrink), 3).astype(int)
        coarse = [
            cv2.resize(gradient * room[window.slices], cells, interpolation=cv2.INTER_AREA)
            for room in self._room
        ]
        across, down = sigma * self._zoom * cells / sides
        blurred = cv2.GaussianBlur(
            np.dstack(coarse), (0, 0), across, sigmaY=down, borderType=cv2.BORDER_CONSTANT
        )
        return np.asarray(-blurred @ self._up_and_down)
