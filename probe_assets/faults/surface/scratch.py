"""Up to three light or dark lines, slightly bent, that taper to their ends."""

from typing import ClassVar

import numpy as np

from probe_assets.faults.amounts import percent
from probe_assets.faults.drawing import Levels, band, blend, rotated
from probe_assets.faults.everyday import SurfaceFault, limit, parameter

_COUNTS = ("a", "two", "three")
_LIGHT, _DARK = 240, 25


class Scratch(SurfaceFault):
    reach: ClassVar[float] = 0.1

    x: float = parameter(-0.25, 0.25)
    y: float = parameter(-0.25, 0.25)
    """Nearer the centre than most, or a line could pass a round object by."""
    width: float = limit(0.05, within=(0, 0.25))
    angle: float = parameter(0, 180, wraps=True)
    lines: float = parameter(0, 3)
    """Rounded up."""
    tone: float = parameter(-1, 1)
    """Dark below 0, and light from there."""

    @property
    def count(self) -> int:
        return 1 + (self.lines > 1) + (self.lines > 2)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        cover = np.zeros(pixels.shape[:2], np.float32)
        left, top, right, bottom = self.box_bounds()
        # On a thin box the lines draw together, so that all of them are on it.
        room = min(1, 1.5 * (right - left), 1.5 * (bottom - top))
        shapes = self.random().uniform(-1, 1, (3, 6)).tolist()
        for lane, shape in zip((0, 1, -1)[: self.count], shapes, strict=False):
            turn, start, gap, length, bend, phase = shape
            along, aside = rotated(across, down, self.angle + 14 * turn * abs(lane))
            along -= 0.15 * start * abs(lane)
            aside -= lane * room * (0.17 + 0.05 * gap) + 0.25 * bend * along**2
            taper = np.maximum(1 - (along / (0.5 + 0.1 * length)) ** 2, 0) ** 0.5
            # A point digs in and skips as it is dragged.
            pressure = 0.8 + 0.2 * np.sin(13 * along + 3 * phase) * np.sin(47 * along)
            line = band(aside, taper * (self.severity * self.width), 1 / self.side)
            cover = np.maximum(cover, line * pressure)
        level = _DARK if self.tone < 0 else _LIGHT
        return blend(pixels, level, cover * self.on_object(across, down))

    def describe(self, object_name: str) -> str:
        tone = "dark" if self.tone < 0 else "light"
        what = f"{_COUNTS[self.count - 1]} {tone} {'scratch' if self.count == 1 else 'scratches'}"
        return f"{what}, {percent(self.severity * self.width)} as wide as the {object_name}"
