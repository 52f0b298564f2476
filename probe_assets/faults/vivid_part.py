"""The one small part of an object whose colour may decide its class, such as a lit lamp."""

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image

_GRID = 32
_SMOOTHING = 1.5
_LEAST_CONTRAST = 6.0
"""In CIELAB's units of colour, of which a person can just tell about 2 apart."""
_DEEPEST_SHADE = 2.0
_ACROSS = np.linspace(-1, 1, _GRID)
_CENTRAL = (1 - np.hypot(*np.meshgrid(_ACROSS, _ACROSS)) ** 4).clip(min=0)
"""The corners of a box are mostly background."""


def vivid_share(image: Image, box: Floats) -> float:
    """The share of the box that its most outstanding patch of colour covers; 1 if it has none."""
    left, top, right, bottom = np.rint(box[:4]).astype(int).clip(min=0)
    if (pixels := image[top:bottom, left:right]).size == 0:
        return 1.0
    small = cv2.resize(pixels, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    hues = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[..., 1:]
    usual = np.median(hues, axis=(0, 1))
    smooth = cv2.GaussianBlur(hues, (0, 0), _SMOOTHING)
    # Paler or deeper shades of the usual colour are the same material, or a hole in it.
    depth = (smooth @ usual / max(usual @ usual, 1e-6)).clip(0, _DEEPEST_SHADE)
    contrast = np.linalg.norm(smooth - depth[..., None] * usual, axis=2) * _CENTRAL
    peak = np.unravel_index(contrast.argmax(), contrast.shape)
    if contrast[peak] < _LEAST_CONTRAST:
        return 1.0
    way = smooth[peak] - usual
    return float(((smooth - usual) @ way > way @ way / 2).mean())
