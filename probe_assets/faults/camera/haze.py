"""A veil of grey, as from a dusty lens or stray light."""

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import percent
from probe_assets.faults.everyday import CameraFault, limit, parameter


class Haze(CameraFault):
    opacity: float = limit(0.6, within=(0, 1))
    grey: float = parameter(110, 230)

    def capture(self, image: Image) -> Image:
        veil = self.severity * self.opacity
        table = np.rint(np.arange(256) * (1 - veil) + self.grey * veil).astype(np.uint8)
        return np.asarray(cv2.LUT(image, table), np.uint8)

    def describe(self, object_name: str) -> str:
        return f"a veil of haze, {percent(self.severity * self.opacity)} opaque"
