"""A lamp's elliptical highlight."""

import numpy as np

from probe_assets.faults.amounts import percent
from probe_assets.faults.drawing import Bounds, Levels, blend, ellipse, ellipse_bounds
from probe_assets.faults.everyday import SurfaceFault, limit, parameter

_AREA = (1 / 3) / (1 - 0.5**0.5)
"""Of the whole highlight, in boxes, so that it has half its strength over a third of one."""


class Glare(SurfaceFault):
    whiteness: float = limit(0.7, within=(0, 1))
    angle: float = parameter(0, 180, wraps=True)
    aspect: float = parameter(1, 2.5)

    def bounds(self) -> Bounds:
        return ellipse_bounds(_AREA, self.aspect, self.angle)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        glow = np.maximum(1 - ellipse(across, down, _AREA, self.aspect, self.angle), 0) ** 2
        return blend(pixels, 255, glow * (self.severity * self.whiteness))

    def describe(self, object_name: str) -> str:
        strength = percent(self.severity * self.whiteness)
        return f"glare on the {object_name}, {strength} of the way to white"
