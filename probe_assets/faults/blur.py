"""Blurring and resampling that are true to their size, and quick, on frames of any size."""

import math
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Depth = TypeVar("Depth", np.uint8, np.int16, np.float32)
_LARGEST_DIRECT_SIGMA = 4.0


def blurred(pixels: NDArray[Depth], sigma: float) -> NDArray[Depth]:
    if sigma**2 < 0.5:
        # A sampled Gaussian this narrow blurs far less than its sigma says.
        taps = np.array([sigma**2 / 2, 1 - sigma**2, sigma**2 / 2])
        return np.asarray(cv2.sepFilter2D(pixels, -1, taps, taps), pixels.dtype)
    if sigma <= _LARGEST_DIRECT_SIGMA:
        size = 2 * math.ceil(3 * sigma) + 1
        return np.asarray(cv2.GaussianBlur(pixels, (size, size), sigma), pixels.dtype)
    # Shrinking and enlarging by a factor blur with a sigma of half that factor.
    factor = int(sigma / 2)
    small = blurred(shrunk(pixels, factor), math.sqrt((sigma / factor) ** 2 - 0.25))
    return enlarged(small, factor, pixels.shape)


def shrunk(pixels: NDArray[Depth], factor: int) -> NDArray[Depth]:
    """The mean of each square of `factor` pixels. The last ones are filled from the edge."""
    if factor == 1:
        return pixels
    below, beside = -pixels.shape[0] % factor, -pixels.shape[1] % factor
    whole = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = whole.shape[1] // factor, whole.shape[0] // factor
    return np.asarray(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), pixels.dtype)


def enlarged(
    small: NDArray[Depth], factor: int, shape: tuple[int, ...], how: int = cv2.INTER_LINEAR
) -> NDArray[Depth]:
    """Back from `shrunk` to `shape`."""
    if factor == 1:
        return small
    size = small.shape[1] * factor, small.shape[0] * factor
    whole = cv2.resize(small, size, interpolation=how)
    return np.asarray(whole[: shape[0], : shape[1]], small.dtype)
