"""Harden on windows round the objects. Where those are small, most of a frame teaches nothing."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from probe_assets.core.arrays import Image, Truth
from probe_assets.datasets.dataset import Sample

_STRIDE, _NARROWEST = 32, 160
_ANYWHERE_SHARE = 0.2
"""So that the background is still seen."""
_PADDING = (114, 114, 114)


def window_side(samples: Sequence[Sample], imgsz: int) -> int:
    """Twice as wide as nearly every object, and at least half as wide as the frame."""
    lengths = np.concatenate(
        [(s.truth[:, 2:4] - s.truth[:, :2]).max(axis=1) / max(s.height, s.width) for s in samples]
    )
    share = max(2 * np.quantile(lengths, 0.99), 0.5) if len(lengths) else 1
    return min(max(math.ceil(share * imgsz / _STRIDE) * _STRIDE, _NARROWEST), imgsz)


def centred_on_a_window(
    image: Image, truth: Truth, side: int, rng: np.random.Generator
) -> tuple[Image, Truth]:
    """Padded until the window is in its middle, which is what Ultralytics' augmentation keeps."""
    size = np.array(image.shape[1::-1])
    centre = rng.uniform(0, size)
    if len(truth) and rng.random() >= _ANYWHERE_SHARE:
        centre = rng.choice(truth)[:4].reshape(2, 2).mean(axis=0) + rng.uniform(-0.2, 0.2, 2) * side
    margin = np.minimum(side, size) / 2
    excess = np.rint(size - 2 * centre.clip(margin, size - margin)).astype(int)
    (left, top), (right, bottom) = excess.clip(min=0), (-excess).clip(min=0)
    padded = cv2.copyMakeBorder(
        image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_PADDING
    )
    return np.asarray(padded, np.uint8), truth + np.array([left, top, left, top, 0])
