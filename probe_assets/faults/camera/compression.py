"""JPEG compression. Its quality falls evenly from 100 to the limit."""

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.blur import enlarged, shrunk
from probe_assets.faults.everyday import CameraFault, limit

_FULL_COLOUR_FROM = 90
"""Below this quality colour has half the resolution, as in most encoders."""
_GRID_SHIFT = 4
"""On the blocks of a frame that was a JPEG before, some low qualities would change nothing."""


class Compression(CameraFault):
    quality: float = limit(15, within=(1, 100))

    @property
    def encoder_quality(self) -> int:
        return round(100 - self.severity * (100 - self.quality))

    def capture(self, image: Image) -> Image:
        if self.encoder_quality == 100:
            return image
        if (grain := self.grain(image)) == 1:
            return _through_jpeg(image, self.encoder_quality)
        # Only the error is enlarged, or a large frame would lose its detail at any severity.
        small = shrunk(image, grain)
        error = _through_jpeg(small, self.encoder_quality).astype(np.int16) - small
        damaged = cv2.add(image, enlarged(error, grain, image.shape), dtype=cv2.CV_8U)
        return np.asarray(damaged, np.uint8)

    def describe(self, object_name: str) -> str:
        return f"JPEG at quality {self.encoder_quality}"


def _through_jpeg(image: Image, quality: int) -> Image:
    sampling = (
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
        if quality >= _FULL_COLOUR_FROM
        else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    )
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    shifted = cv2.copyMakeBorder(image, _GRID_SHIFT, 0, _GRID_SHIFT, 0, cv2.BORDER_REPLICATE)
    decoded = cv2.imdecode(cv2.imencode(".jpg", shifted, options)[1], cv2.IMREAD_COLOR)
    return np.asarray(decoded, np.uint8)[_GRID_SHIFT:, _GRID_SHIFT:]
