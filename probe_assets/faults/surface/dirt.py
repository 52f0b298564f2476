"""Specks of rust or dust, thickest round the fault's place."""

import math
from typing import ClassVar

import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.faults.amounts import percent
from probe_assets.faults.blur import shrunk
from probe_assets.faults.drawing import Levels, blend, texture
from probe_assets.faults.everyday import SurfaceFault, limit, parameter
from probe_assets.faults.vivid_part import vivid_share

_DUST, _RUST = np.array([[128, 140, 148], [32, 72, 135]], np.float32)
_SAMPLES_A_SIDE = 56


class Dirt(SurfaceFault):
    reach: ClassVar[float] = 0.0

    share: float = limit(0.2, within=(0, 0.6))
    rust: float = parameter(0, 1)
    """From grey dust to rust."""
    lightness: float = parameter(0.35, 1.3)

    def severity_cap(self, image: Image, box: Floats) -> float:
        """Specks are scattered, so as much dirt as a small part's own area leaves it in sight."""
        return min(vivid_share(image, box) / self.share, 1.0)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        colour = self.lightness * (_DUST + self.rust * (_RUST - _DUST))
        # The surface's own light and shade show through.
        return blend(pixels, 0.2 * pixels + 0.8 * colour, self._specks(across, down))

    def describe(self, object_name: str) -> str:
        return f"dirt over {percent(self.severity * self.share)} of the {object_name}"

    def _specks(self, across: Levels, down: Levels) -> Levels:
        """The peaks of a rough field, down to the height at which they cover their share."""
        # On a small object a speck is less than a pixel, so each pixel is sampled several times.
        samples = min(math.ceil(_SAMPLES_A_SIDE / self.side), 16)
        offsets = ((np.arange(samples, dtype=np.float32) + 0.5) / samples - 0.5) / self.side
        across = (across.T + offsets).astype(np.float32).reshape(1, -1)
        down = (down + offsets).astype(np.float32).reshape(-1, 1)
        left, top, right, bottom = self.box_bounds()
        lattice = self.random().uniform(-1, 1, (32, 32)).astype(np.float32)
        # The field is fixed to the box, so a small move of the place is a small change.
        x, y = across - (left + right) / 2, down - (top + bottom) / 2
        field = texture(lattice, x, y, 0.03) + 0.6 * texture(lattice.T, x, y, 0.09)
        field -= np.minimum(2 * across**2, 1) + np.minimum(2 * down**2, 1)
        # Specks thin out towards the ellipse in the box, since its corners are mostly background.
        outward_x, outward_y = (2 * x / (right - left)) ** 2, (2 * y / (bottom - top)) ** 2
        field -= 5 * np.maximum(outward_x + outward_y - 0.55, 0) ** 2
        count = int(self.severity * self.share * (outward_x < 1).sum() * (outward_y < 1).sum())
        height = np.partition(field, -count - 1, axis=None)[-count - 1]
        # A speck thins towards its rim.
        thickness = np.minimum(0.45 + 1.5 * (field - height), 1) * (field > height)
        return shrunk(np.asarray(thickness, np.float32), samples)
