"""Too little light or too much. The gain acts on linear light, through the sRGB curve."""

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import amount
from probe_assets.faults.everyday import CameraFault, limit, parameter

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4)


class Exposure(CameraFault):
    darker: float = limit(3, within=(0, 8))
    brighter: float = limit(1, within=(0, 8))
    direction: float = parameter(-1, 1)
    """Darker below 0, and brighter from there. A way whose limit is 0 is never taken."""

    @property
    def stops(self) -> float:
        darkens = self.brighter == 0 or (self.direction < 0 and self.darker > 0)
        return self.severity * (-self.darker if darkens else self.brighter)

    def capture(self, image: Image) -> Image:
        table = np.interp(_LINEAR * 2**self.stops, _LINEAR, np.arange(256))
        return np.asarray(cv2.LUT(image, np.rint(table).astype(np.uint8)), np.uint8)

    def describe(self, object_name: str) -> str:
        stops, way = amount(abs(self.stops)), "darker" if self.stops < 0 else "brighter"
        return f"{stops} {'stop' if stops == '1' else 'stops'} {way}"
