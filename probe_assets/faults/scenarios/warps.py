"""Transformations that move pixels. Each gives a 3x3 matrix on box coordinates."""

import cv2
import numpy as np

from probe_assets.core.arrays import Floats, Image

DEGREES_A_LEVEL = 5
TILT_DEGREES_A_LEVEL = 4.5
CROP_A_LEVEL = 0.06
_CAMERA_DISTANCE = 1.2
"""In long sides of the image: a lens of about 45 degrees."""
_FILL = (114, 114, 114)


def warp(image: Image, matrix: Floats) -> Image:
    # Boxes measure from pixel edges, and OpenCV from pixel centres.
    on_centres = _shift(-0.5, -0.5) @ matrix @ _shift(0.5, 0.5)
    size = image.shape[1], image.shape[0]
    return np.asarray(cv2.warpPerspective(image, on_centres, size, borderValue=_FILL), np.uint8)


def rotation(direction: int, height: int, width: int, level: int) -> Floats:
    """A positive direction is clockwise."""
    angle = np.radians(direction * DEGREES_A_LEVEL * level)
    cos, sin = np.cos(angle), np.sin(angle)
    return _about_centre(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), height, width)


def tilt(axis: int, direction: int, height: int, width: int, level: int) -> Floats:
    """The picture as a plane, with its edge in `direction` along `axis` swung away from us."""
    angle = np.radians(TILT_DEGREES_A_LEVEL * level)
    matrix = np.eye(3)
    matrix[axis, axis] = np.cos(angle)
    matrix[2, axis] = direction * np.sin(angle) / (_CAMERA_DISTANCE * max(height, width))
    return _about_centre(matrix, height, width)


def flip(axis: int, height: int, width: int, level: int) -> Floats:
    matrix = np.eye(3)
    matrix[axis, axis] = -1
    return _about_centre(matrix, height, width)


def crop(height: int, width: int, level: int) -> Floats:
    zoom = 1 / (1 - CROP_A_LEVEL * level)
    return _about_centre(np.diag([zoom, zoom, 1]), height, width)


def _about_centre(matrix: Floats, height: int, width: int) -> Floats:
    return _shift(width / 2, height / 2) @ matrix @ _shift(-width / 2, -height / 2)


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=np.float64)
