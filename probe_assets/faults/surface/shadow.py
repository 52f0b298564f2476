"""Shade whose soft edge crosses the object."""

from typing import ClassVar

import numpy as np

from probe_assets.faults.amounts import percent
from probe_assets.faults.drawing import Levels, blend, rotated, smoothstep
from probe_assets.faults.everyday import SurfaceFault, limit, parameter


class Shadow(SurfaceFault):
    reach: ClassVar[float] = 0.5

    x: float = parameter(-0.25, 0.25)
    y: float = parameter(-0.25, 0.25)
    darkness: float = limit(0.5, within=(0, 1))
    angle: float = parameter(0, 360, wraps=True)
    """The side of its edge on which the shade lies."""
    softness: float = parameter(0.15, 0.5)
    """The width of that edge, in object sides."""

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        depth, _ = rotated(across, down, self.angle)
        edge = smoothstep(1 + depth / self.softness)
        # Round the box it dies away slowly, so that the one edge is all that shows of its shape.
        left, top, right, bottom = self.bounds()
        outward_x = (2 * across - left - right) / (right - left)
        outward_y = (2 * down - top - bottom) / (bottom - top)
        shade = edge * smoothstep(1.5 * (1 - np.sqrt(outward_x**2 + outward_y**2)))
        return blend(pixels, 0, shade * (self.severity * self.darkness))

    def describe(self, object_name: str) -> str:
        return f"a shadow on the {object_name}, {percent(self.severity * self.darkness)} darker"
