"""A wrong white balance: the channels of one hue gain, and the others lose as much in all."""

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import percent
from probe_assets.faults.everyday import CameraFault, limit, parameter

_HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
_CHANNEL_HUES = np.array([240, 120, 0])


class ColourCast(CameraFault):
    gain: float = limit(0.25, within=(0, 1))
    hue: float = parameter(0, 360, wraps=True)

    def capture(self, image: Image) -> Image:
        tint = np.cos(np.radians(self.hue - _CHANNEL_HUES))
        gains = 1 + self.severity * self.gain * tint / abs(tint).max()
        table = np.rint(np.arange(256)[:, None] * gains).clip(0, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(image, table[None]), np.uint8)

    def describe(self, object_name: str) -> str:
        hue = _HUES[round(self.hue / 60) % len(_HUES)]
        return f"a {hue} cast of {percent(self.severity * self.gain)}"
