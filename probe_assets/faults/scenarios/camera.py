"""What a camera does to a picture: blur, noise and wrong exposure."""

from statistics import NormalDist

import cv2
import numpy as np

from probe_assets.core.arrays import Image

REFERENCE_SIDE = 640
"""Lengths are given for this long side, and scale with the image."""
BLUR_A_LEVEL, DARKENING_A_LEVEL, NOISE_A_LEVEL, STOPS_A_LEVEL = 0.6, 0.08, 5.0, 0.5


def scale_of(image: Image) -> float:
    return float(max(image.shape[:2]) / REFERENCE_SIDE)


def softened(image: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.uint8)


def blur(image: Image, level: int, rng: np.random.Generator) -> Image:
    return softened(image, BLUR_A_LEVEL * level * scale_of(image))


def darken(image: Image, level: int, rng: np.random.Generator) -> Image:
    return _with_noise(_with_gain(image, 1 - DARKENING_A_LEVEL * level), 1.2 * level, rng)


def noise(image: Image, level: int, rng: np.random.Generator) -> Image:
    return _with_noise(image, NOISE_A_LEVEL * level, rng)


def expose(direction: int, image: Image, level: int, rng: np.random.Generator) -> Image:
    """Through a gamma of 2.2."""
    return _with_gain(image, 2 ** (direction * STOPS_A_LEVEL * level / 2.2))


def _with_gain(image: Image, gain: float) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)


def _with_noise(image: Image, sigma: float, rng: np.random.Generator) -> Image:
    # Random bytes through a table of normal quantiles are ten times cheaper than normal samples.
    quantiles = np.array([NormalDist(0, sigma).inv_cdf((rank + 0.5) / 256) for rank in range(256)])
    ranks = np.frombuffer(rng.bytes(image.size), np.uint8).reshape(image.shape)
    grain = cv2.LUT(ranks, np.rint(quantiles).astype(np.int16))
    return np.asarray(cv2.add(image, grain, dtype=cv2.CV_8U), np.uint8)
