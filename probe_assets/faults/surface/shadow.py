"""Shade whose soft edge crosses the object."""

from typing import ClassVar

from probe_assets.faults.amounts import percent
from probe_assets.faults.drawing import Levels, blend, rotated, smoothstep
from probe_assets.faults.everyday import SurfaceFault, limit, parameter


class Shadow(SurfaceFault):
    reach: ClassVar[float] = 0.35

    darkness: float = limit(0.6, within=(0, 1))
    angle: float = parameter(0, 360, wraps=True)
    """The side of its edge on which the shade lies."""
    softness: float = parameter(0.1, 0.4)
    """The width of that edge, in object sides."""

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        depth, _ = rotated(across, down, self.angle)
        # The place itself is in full shade, so the object always is somewhere.
        shade = smoothstep(1 + depth / self.softness) * self.on_object(across, down)
        return blend(pixels, 0, shade * (self.severity * self.darkness))

    def describe(self, object_name: str) -> str:
        return f"a shadow on the {object_name}, {percent(self.severity * self.darkness)} darker"
