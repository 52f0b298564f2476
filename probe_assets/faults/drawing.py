"""Shapes, textures and blending for surface faults. Lengths are in object sides."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.float32]
Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, from a surface fault's place."""

_NEIGHBOURS = np.array([[-1], [0], [1]], np.float32)


def rotated(across: Levels, down: Levels, degrees: float) -> tuple[Levels, Levels]:
    """Distances along the direction `degrees` clockwise from the right, and square to it."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return across * cos + down * sin, down * cos - across * sin


def smoothstep(ramp: Levels) -> Levels:
    """0 up to 0 and 1 from 1, with no crease at either end."""
    ramp = ramp.clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp), np.float32)


def band(offset: Levels, width: Levels | float, pixel: float) -> Levels:
    """The share of each pixel under a band round offset 0. It is right for a hairline too."""
    overlap = np.minimum((width + pixel) / 2 - abs(offset), np.minimum(width, pixel, dtype="f4"))
    return np.asarray(np.maximum(overlap, 0) / pixel, np.float32)


def ellipse(across: Levels, down: Levels, area: float, aspect: float, degrees: float) -> Levels:
    """The squared distance from the centre, scaled to be 1 on the ellipse."""
    along, aside = rotated(across, down, degrees)
    return np.asarray((along**2 / aspect + aside**2 * aspect) * (math.pi / area), np.float32)


def ellipse_bounds(area: float, aspect: float, degrees: float) -> Bounds:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    major, minor = math.sqrt(area / math.pi * aspect), math.sqrt(area / math.pi / aspect)
    across, down = math.hypot(major * cos, minor * sin), math.hypot(major * sin, minor * cos)
    return -across, -down, across, down


def texture(lattice: Levels, across: Levels, down: Levels, cell: float) -> Levels:
    """Smooth noise from a square of random numbers, `cell` apart and repeated without end."""
    size, columns = len(lattice), across.size
    positions = np.concatenate([across.ravel(), down.ravel()]) / cell
    knots = np.rint(positions) + _NEIGHBOURS
    nearness = 1 - (knots - positions) ** 2 / 2.25
    weights = np.zeros((len(positions), size), np.float32)
    weights[np.arange(len(positions)), knots.astype(int) % size] = nearness * nearness * nearness
    return np.asarray(weights[columns:] @ lattice @ weights[:columns].T, np.float32)


def blend(pixels: Levels, target: Levels | float, weight: Levels) -> Levels:
    """Move each pixel its `weight` of the way to `target`."""
    return np.asarray(pixels + cv2.merge([weight] * 3) * (target - pixels), np.float32)
