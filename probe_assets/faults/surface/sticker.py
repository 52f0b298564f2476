"""An opaque rectangle of any colour. It lies wholly on the box, so it covers what it says."""

import math

import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.faults.amounts import percent
from probe_assets.faults.drawing import Bounds, Levels, band, blend, rotated
from probe_assets.faults.everyday import SurfaceFault, limit, parameter
from probe_assets.faults.vivid_part import vivid_share

_MOST_HIDDEN = 0.5


class Sticker(SurfaceFault):
    share: float = limit(0.15, within=(0, 0.4))
    angle: float = parameter(0, 180, wraps=True)
    aspect: float = parameter(1, 2.5)
    blue: float = parameter(0, 255)
    green: float = parameter(0, 255)
    red: float = parameter(0, 255)

    def severity_cap(self, image: Image, box: Floats) -> float:
        """Wherever it lies, it must leave half of a small part that may decide the class."""
        return min(_MOST_HIDDEN * vivid_share(image, box) / self.share, 1.0)

    def bounds(self) -> Bounds:
        x, y, half_across, half_down, _ = self._layout()
        fringe = 0.5 / self.side
        half_across, half_down = half_across + fringe, half_down + fringe
        return x - half_across, y - half_down, x + half_across, y + half_down

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        (length, width), (x, y, _, _, stretch) = self._size(), self._layout()
        along, aside = rotated((across - x) / stretch, (down - y) * stretch, self.angle)
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        cover = band(along, length, math.hypot(cos / stretch, sin * stretch) / self.side)
        cover *= band(aside, width, math.hypot(sin / stretch, cos * stretch) / self.side)
        # Paper is never lit quite evenly.
        light = 1 - 0.12 * (0.5 + along / length).clip(0, 1)
        colour = np.array([self.blue, self.green, self.red], np.float32)
        return blend(pixels, light[..., None] * colour, cover)

    def describe(self, object_name: str) -> str:
        return f"a sticker over {percent(self.severity * self.share)} of the {object_name}"

    def _size(self) -> tuple[float, float]:
        width = math.sqrt(max(self.severity * self.share, 1e-12) / self.aspect)
        return width * self.aspect, width

    def _layout(self) -> tuple[float, float, float, float, float]:
        """Its centre, half its extent each way, and how much it is stretched across.

        It slides in from the box's edge. On a box too thin for it, it is squeezed one way and
        stretched the other, which keeps its area.
        """
        (length, width), (left, top, right, bottom) = self._size(), self.box_bounds()
        cos, sin = abs(math.cos(math.radians(self.angle))), abs(math.sin(math.radians(self.angle)))
        across, down = length * cos + width * sin, length * sin + width * cos
        stretch = min(max(1, down / (bottom - top)), (right - left) / across)
        half_across, half_down = across * stretch / 2, down / stretch / 2
        x = min(max(0, left + half_across), right - half_across)
        y = min(max(0, top + half_down), bottom - half_down)
        return x, y, half_across, half_down, stretch
