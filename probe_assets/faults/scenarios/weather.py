"""Rain, snow, sun flare and glare. Each is drawn at a fixed size, then laid over the image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from probe_assets.core.arrays import Image
from probe_assets.faults.scenarios.camera import scale_of, softened

Rng = np.random.Generator
_GRID_SIDE = 256
_SUBPIXEL_BITS = 3
_GHOST_TINTS = ((0.4, 0.9, 0.5), (1.0, 0.5, 0.7), (0.3, 0.7, 1.0), (1.0, 0.8, 0.3))


def rain(image: Image, level: int, rng: Rng) -> Image:
    """An overcast veil, then slanting streaks: many faint far ones, and a few near."""
    slant = rng.choice([-1, 1]) * rng.uniform(0.12, 0.35)
    overcast = _veiled(image, (125, 116, 110), 0.08 * level, gain=1 - 0.05 * level)
    streaks = _canvas(image)
    for count, length, thickness, opacity in (
        (330, 13, 1, 60),
        (110, 28, 1, 115),
        (14, 55, 2, 105),
    ):
        for strength in (0.6, 1.0):
            starts = _scattered(streaks, count * level // 2, rng)
            falls = np.column_stack([rng.normal(slant, 0.025, len(starts)), np.ones(len(starts))])
            ends = starts + falls * rng.uniform(0.6, 1.4, (len(starts), 1)) * (length + 2 * level)
            _draw(streaks, starts, ends, int(opacity * strength), thickness)
    return _screened(overcast, softened(streaks, 0.7), (1.0, 0.96, 0.92))


def snow(image: Image, level: int, rng: Rng) -> Image:
    """A white haze, then drifting flakes: the nearer, the larger and the further out of focus."""
    drift = np.array([rng.uniform(-0.7, 0.7), 1.0])
    hazy = _veiled(image, (228, 220, 214), 0.075 * level)
    flakes = _canvas(image)
    for count, size, defocus in ((5, 10, 2.6), (45, 5, 1.2), (170, 2, 0.8), (380, 1, 0.6)):
        layer = _canvas(image)
        for thickness, opacity in ((size, 255), (max(size * 2 // 3, 1), 190)):
            starts = _scattered(layer, count * level // 2, rng)
            smears = (drift + rng.normal(0, 0.4, starts.shape)) * (1 + 0.4 * size)
            _draw(layer, starts, starts + smears, opacity, thickness)
        flakes = np.maximum(flakes, softened(layer, defocus))
    return _screened(hazy, flakes, (1.0, 1.0, 1.0))


def sun_flare(image: Image, level: int, rng: Rng) -> Image:
    """A sun with its bloom and rays, and the lens's ghosts on the line through the centre."""
    x, y = _grid(image)
    centre = np.array([x.max(), y.max()]) / 2
    sun = centre * [rng.choice([0.4, 1.6]) + rng.uniform(-0.2, 0.2), rng.uniform(0.15, 0.5)]
    dx, dy = x - np.float32(sun[0]), y - np.float32(sun[1])
    distance, bearing = np.hypot(dx, dy), np.arctan2(dy, dx) + np.float32(rng.uniform(0, np.pi))
    rays = np.cos(3 * bearing) ** 2 * np.float32(0.5) + np.cos(7 * bearing + 1) ** 2 / 2
    size = 0.02 + 0.022 * level
    glow = (
        1.6 * np.exp(-((distance / size) ** 2))
        + 0.75 / (1 + (distance / (1.8 * size)) ** 2)
        + 0.8 * rays**4 * np.exp(-distance / (2.6 * size))
        + 0.04 * level * np.exp(-(((distance - 3.4 * size) / 0.012) ** 2)) / 2
        + 0.03 * level
    )
    light = glow[..., None] * np.array([0.66, 0.88, 1.0], np.float32)
    ghosts = np.zeros_like(light)
    corners = np.linspace(0, 2 * np.pi, 6, endpoint=False) + rng.uniform(0, 1)
    for along in np.linspace(0.45, 1.9, 6) + rng.normal(0, 0.06, 6):
        radius = rng.uniform(0.015, 0.07)
        outline = sun + (centre - sun) * along + radius * np.c_[np.cos(corners), np.sin(corners)]
        tint = np.array(_GHOST_TINTS[rng.integers(len(_GHOST_TINTS))]) * (0.1 + 0.04 * level)
        cv2.fillConvexPoly(ghosts, np.rint(outline * _GRID_SIDE).astype(np.int32), tint.tolist())
    return _lit(image, light + cv2.GaussianBlur(ghosts, (0, 0), 1.0))


def glare(image: Image, level: int, rng: Rng) -> Image:
    """A lamp's long highlight on a shiny surface."""
    x, y = _grid(image)
    dx, dy = x - rng.uniform(0.25, 0.75) * x.max(), y - rng.uniform(0.25, 0.75) * y.max()
    angle, width = rng.uniform(0, np.pi), 0.03 + 0.018 * level
    along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
    spread = (along / (3 * width)) ** 2 + (across / width) ** 2
    glow = (0.25 + 0.1 * level) * np.exp(-spread) + 0.04 * level / (1 + spread / 4)
    return _lit(image, glow[..., None] * np.array([1.0, 0.98, 0.95]))


def _grid(image: Image) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Coarse coordinates, in long sides: light this smooth needs no more."""
    longest = max(image.shape[:2])
    rows, columns = (max(round(_GRID_SIDE * side / longest), 2) for side in image.shape[:2])
    y, x = np.ogrid[:rows, :columns]
    return (x / _GRID_SIDE).astype(np.float32), (y / _GRID_SIDE).astype(np.float32)


def _canvas(image: Image) -> Image:
    return np.zeros([max(round(side / scale_of(image)), 1) for side in image.shape[:2]], np.uint8)


def _scattered(canvas: Image, count_a_square: int, rng: Rng) -> NDArray[np.float64]:
    height, width = canvas.shape
    count = max(round(count_a_square * min(height, width) / max(height, width)), 1)
    return rng.uniform([-20, -40], [width + 20, height], (count, 2))


def _draw(canvas: Image, starts: np.ndarray, ends: np.ndarray, opacity: int, width: int) -> None:
    lines = np.rint(np.stack([starts, ends], axis=1) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, list(lines), False, opacity, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _veiled(image: Image, bgr: tuple[int, int, int], share: float, gain: float = 1.0) -> Image:
    table = np.arange(256)[:, None] * gain * (1 - share) + np.array(bgr) * share
    return np.asarray(cv2.LUT(image, np.rint(table).astype(np.uint8)[None]), np.uint8)


def _lit(image: Image, light: np.ndarray) -> Image:
    return _screen(image, np.rint(np.clip(light, 0, 1) * 255).astype(np.uint8))


def _screened(image: Image, opacity: Image, tint: tuple[float, float, float]) -> Image:
    return _screen(image, cv2.merge([cv2.convertScaleAbs(opacity, alpha=share) for share in tint]))


def _screen(image: Image, light: np.ndarray) -> Image:
    """Add light without clipping: it fills a share of what is left below white."""
    light = cv2.resize(light, (image.shape[1], image.shape[0]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.add(image, cv2.multiply(~image, light, scale=1 / 255)), np.uint8)
