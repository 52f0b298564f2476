"""The streak of a scene that moves in a straight line while the shutter is open."""

import math

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image
from probe_assets.faults.amounts import amount, percent
from probe_assets.faults.everyday import CameraFault, limit, parameter

_LONGEST_KERNEL = 6
_INSTANTS = (np.arange(24) + 0.5) / 24 - 0.5


class Motion(CameraFault):
    follows_side = True

    length: float = limit(0.25, within=(0, 2))
    angle: float = parameter(0, 180, wraps=True)

    def capture(self, image: Image) -> Image:
        direction = np.array([math.cos(angle := math.radians(self.angle)), math.sin(angle)])
        path, centre = self.severity * self.length * self.side * direction, np.zeros(2)
        # A streak is the mean of its two halves, so a long one needs only a short kernel.
        while math.hypot(*path) > _LONGEST_KERNEL:
            step = np.rint(path / 2)
            image = _doubled(image, int(step[0]), int(step[1]))
            path, centre = path - step, centre + step / 2 - step // 2
        across, down = (_cubic_weights(centre[axis] + path[axis] * _INSTANTS) for axis in (0, 1))
        kernel = down.T @ across
        return np.asarray(cv2.filter2D(image, -1, kernel / kernel.sum()), np.uint8)

    def describe(self, object_name: str) -> str:
        length = self.severity * self.length
        pixels = amount(length * self.side)
        return f"motion blur over {percent(length)} of the median side ({pixels} px)"


def _doubled(image: Image, across: int, down: int) -> Image:
    """The mean of two copies, a step apart. An odd step leaves it half a pixel off centre."""
    (height, width), margin = image.shape[:2], max(abs(across), abs(down))
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REFLECT_101)
    left, top = margin + across // 2, margin + down // 2
    first = padded[top:, left:][:height, :width]
    second = padded[top - down :, left - across :][:height, :width]
    return np.asarray(cv2.addWeighted(first, 0.5, second, 0.5, 0), np.uint8)


def _cubic_weights(positions: Floats) -> Floats:
    """A row of taps for each position. Linear weights would add a blur of their own."""
    radius = math.ceil(abs(positions).max()) + 1
    gap = abs(positions[:, None] - np.arange(-radius, radius + 1))
    near, far = (1.5 * gap - 2.5) * gap**2 + 1, -0.5 * (gap - 1) * (gap - 2) ** 2
    return np.where(gap < 1, near, np.where(gap < 2, far, 0))
