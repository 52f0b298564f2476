"""A local blur, as from a smear of grease."""

from probe_assets.faults.amounts import percent
from probe_assets.faults.blur import blurred
from probe_assets.faults.drawing import Bounds, Levels, blend, ellipse, ellipse_bounds, smoothstep
from probe_assets.faults.everyday import SurfaceFault, limit, parameter

_AREA = 0.8
"""In boxes. The inner third of it is fully blurred."""


class Smudge(SurfaceFault):
    sigma: float = limit(0.05, within=(0, 0.5))
    angle: float = parameter(0, 180, wraps=True)
    aspect: float = parameter(1, 2.5)

    def bounds(self) -> Bounds:
        return ellipse_bounds(_AREA, self.aspect, self.angle)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        smear = smoothstep(1.5 * (1 - ellipse(across, down, _AREA, self.aspect, self.angle)))
        return blend(pixels, blurred(pixels, self.severity * self.sigma * self.side), smear)

    def describe(self, object_name: str) -> str:
        sigma = percent(self.severity * self.sigma)
        return f"a smudge with a sigma of {sigma} of the {object_name}'s side"
