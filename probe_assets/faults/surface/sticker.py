"""An opaque rectangle of any colour."""

import numpy as np

from probe_assets.faults.everyday import Levels, SurfaceFault, limit, parameter


class Sticker(SurfaceFault):
    share: float = limit(0.15, within=(0, 1))
    angle: float = parameter(0, 180, wraps=True)
    aspect: float = parameter(1, 2.5)
    blue: float = parameter(0, 255)
    green: float = parameter(0, 255)
    red: float = parameter(0, 255)

    def draw(self, pixels: Levels, across: Levels, down: Levels) -> Levels:
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        short = np.sqrt(self.severity * self.share / self.aspect)
        inside = np.minimum(
            short * self.aspect / 2 - abs(across * cos + down * sin),
            short / 2 - abs(down * cos - across * sin),
        )
        cover = np.clip(inside * self.side + 0.5, 0, 1)[..., None]
        colour = np.array([self.blue, self.green, self.red])
        return np.asarray(pixels + cover * (colour - pixels), np.float32)

    def describe(self, object_name: str) -> str:
        return f"a sticker over {self.severity * self.share:.0%} of the {object_name}"
