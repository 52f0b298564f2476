"""A camera with larger pixels, whose frame is scaled back up."""

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import amount, percent
from probe_assets.faults.blur import blurred
from probe_assets.faults.everyday import CameraFault, limit

_FINEST_GRID = 1.5


class LowResolution(CameraFault):
    follows_side = True

    pixel: float = limit(0.08, within=(0, 0.5))

    def capture(self, image: Image) -> Image:
        (height, width), pixel = image.shape[:2], self.severity * self.pixel * self.side
        if pixel < _FINEST_GRID:
            # The frame cannot hold so fine a grid. This is the softness that the grid gives
            # to the same scene at a higher resolution.
            return blurred(image, pixel / 2)
        size = max(round(width / pixel), 1), max(round(height / pixel), 1)
        coarse = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(coarse, (width, height)), np.uint8)

    def describe(self, object_name: str) -> str:
        pixel = self.severity * self.pixel
        return f"pixels of {percent(pixel)} of the median side ({amount(pixel * self.side)} px)"
