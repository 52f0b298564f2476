"""Gaussian noise on each channel, as from a sensor at high gain."""

from statistics import NormalDist

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.faults.amounts import amount
from probe_assets.faults.blur import enlarged
from probe_assets.faults.everyday import CameraFault, limit

_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 256) for rank in range(256)])


class SensorNoise(CameraFault):
    sigma: float = limit(16, within=(0, 128))

    def capture(self, image: Image) -> Image:
        grain = self.grain(image)
        rows, columns = (-(-length // grain) for length in image.shape[:2])
        # Random bytes through a table of quantiles are ten times cheaper than normal samples.
        ranks = np.frombuffer(self.random().bytes(rows * columns * 3), np.uint8)
        table = np.rint(self.severity * self.sigma * _QUANTILES).astype(np.int16)
        noise = np.asarray(cv2.LUT(ranks.reshape(rows, columns, 3), table), np.int16)
        # Interpolating between grains would weaken the noise by a third.
        noise = enlarged(noise, grain, image.shape, cv2.INTER_NEAREST_EXACT)
        return np.asarray(cv2.add(image, noise, dtype=cv2.CV_8U), np.uint8)

    def describe(self, object_name: str) -> str:
        sigma = amount(self.severity * self.sigma)
        return f"sensor noise with a sigma of {sigma} {'level' if sigma == '1' else 'levels'}"
