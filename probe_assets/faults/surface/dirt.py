"""Specks of rust or dust, thickest round the fault's place."""

import math
from typing import ClassVar

import numpy as np

from probe_assets.faults.amounts import percent
from probe_assets.faults.blur import shrunk
from probe_assets.faults.drawing import Levels, blend, texture
from probe_assets.faults.everyday import SurfaceFault, limit, parameter

_DUST, _RUST = np.array([[128, 140, 148], [32, 72, 135]], np.float32)
_OPACITY = 0.9
_SAMPLES_A_SIDE = 64


class Dirt(SurfaceFault):
    reach: ClassVar[float] = 0.0

    share: float = limit(0.2, within=(0, 0.6))
    rust: float = parameter(0, 1)
    """From grey dust to rust."""
    lightness: float = parameter(0.35, 1.3)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        lattice = self.random().uniform(-1, 1, (24, 24)).astype(np.float32)
        mottle = self.lightness * (1 + 0.25 * texture(lattice[::-1], across, down, 0.06))
        colour = _DUST + self.rust * (_RUST - _DUST)
        cover = self._specks(lattice, across, down)
        return blend(pixels, mottle[..., None] * colour, cover * _OPACITY)

    def describe(self, object_name: str) -> str:
        return f"dirt over {percent(self.severity * self.share)} of the {object_name}"

    def _specks(self, lattice: Levels, across: Levels, down: Levels) -> Levels:
        """The peaks of a rough field, down to the height at which they cover their share."""
        # On a small object a speck is less than a pixel, so each pixel is sampled several times.
        samples = min(math.ceil(_SAMPLES_A_SIDE / self.side), 16)
        offsets = ((np.arange(samples, dtype=np.float32) + 0.5) / samples - 0.5) / self.side
        across, down = (across.T + offsets).reshape(1, -1), (down + offsets).reshape(-1, 1)
        left, top, right, bottom = self.box_bounds()
        inset_x = np.minimum(across - left, right - across) / (right - left)
        inset_y = np.minimum(down - top, bottom - down) / (bottom - top)
        field = texture(lattice, across, down, 0.04) + 0.6 * texture(lattice.T, across, down, 0.11)
        for distance, inset in ((across, inset_x), (down, inset_y)):
            field -= np.minimum(2 * distance**2, 1) + 3 * np.maximum(1 - inset / 0.12, 0) ** 2
        count = round(self.severity * self.share * (inset_x > 0).sum() * (inset_y > 0).sum())
        height = np.partition(field, -count - 1, axis=None)[-count - 1]
        return shrunk((field > height).astype(np.float32), samples)
