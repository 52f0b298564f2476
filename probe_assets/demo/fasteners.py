"""The labelled parts: screws, empty holes and the brackets that hold them."""

import numpy as np

from probe_assets.demo.surface import Field, Material, Region, Rng, Surface, coverage

STEEL = Material((0.58, 0.57, 0.55), gloss=0.8)
BLACK_OXIDE = Material((0.13, 0.12, 0.12), gloss=0.6)
BRASS = Material((0.22, 0.48, 0.62), gloss=0.7)
RUST = Material((0.08, 0.17, 0.33), gloss=0.05)
THREAD_LOCK = Material((0.65, 0.33, 0.10), gloss=0.2)
SHADOW = Material((0.02, 0.02, 0.02), gloss=0.0)


def add_screw(surface: Surface, rng: Rng, x: float, y: float, radius: float) -> None:
    region = surface.region(x, y, radius * 1.5, rng.uniform(0, np.pi))
    level = float(surface.height[int(y), int(x)])
    distance = region.radius
    surface.height[region.window] -= 2 * coverage(distance - radius * 1.18, softness=2)
    dome = rng.uniform(0.1, 0.3) * radius * (1 - np.minimum(distance / radius, 1) ** 2)
    metal = (STEEL, BLACK_OXIDE, BLACK_OXIDE, STEEL, BRASS)[rng.integers(5)]
    surface.mount(region, distance - radius, metal, (level + 1.5 + dome).astype(np.float32))

    drive = _drive(region, rng, radius)
    surface.paint(region, coverage(drive - 1.0) * rng.uniform(0, 0.6), STEEL)  # worn by the bit
    surface.paint(region, coverage(drive) * 0.85, SHADOW)
    surface.height[region.window] -= 3 * coverage(drive, softness=2)
    if rng.random() < 0.3:
        _stain(surface, rng, region, radius, RUST)


def add_hole(surface: Surface, rng: Rng, x: float, y: float, radius: float) -> None:
    region = surface.region(x, y, radius * 1.5)
    level = float(surface.height[int(y), int(x)])
    distance = region.radius
    insert = (BRASS, STEEL, BLACK_OXIDE)[rng.integers(3)]
    bore = radius * rng.uniform(0.45, 0.62)
    countersink = -0.45 * np.clip(bore + 3 - distance, 0, None)
    surface.mount(region, distance - radius, insert, (level + 1 + countersink).astype(np.float32))
    thread = 0.88 + 0.12 * np.cos(distance * 2.4 + np.arctan2(region.v, region.u))
    surface.paint(region, coverage(distance - bore) * thread, SHADOW)
    surface.height[region.window] -= 4 * coverage(distance - bore, softness=2.5)
    if rng.random() < 0.25:
        _stain(surface, rng, region, radius, THREAD_LOCK)


def add_bracket(
    surface: Surface, rng: Rng, x: float, y: float, half_size: tuple[float, float], angle: float
) -> tuple[float, float, float, float]:
    """Mount a stamped steel plate, and return the box round it."""
    half_length, half_width = half_size
    region = surface.region(x, y, half_length + half_width, angle)
    outline = region.rectangle(half_length, half_width, half_width * rng.uniform(0.25, 0.6))
    shade = rng.uniform(0.38, 0.62)
    rolling_marks = 0.06 * np.sin(region.v * 2.3) * np.sin(region.v * 0.7)
    stamped_rim = 1.2 * coverage(np.abs(outline + 3) - 1, softness=2)
    plate = Material((shade * 1.04, shade, shade * 0.96), gloss=0.6)
    surface.mount(region, outline, plate, (9 + rolling_marks + stamped_rim).astype(np.float32))
    rows, columns = np.nonzero(outline < 0)
    top, left = region.window[0].start, region.window[1].start
    return left + columns.min(), top + rows.min(), left + columns.max() + 1, top + rows.max() + 1


def _drive(region: Region, rng: Rng, radius: float) -> Field:
    """Signed distance to a Phillips, Torx, hex or slotted recess."""
    kind = rng.choice(["phillips", "torx", "hex", "slot"], p=[0.55, 0.25, 0.1, 0.1])
    bearing = np.arctan2(region.v, region.u)
    if kind == "phillips":
        long, thin = radius * 0.62, radius * 0.11
        cross = np.minimum(region.rectangle(long, thin), region.rectangle(thin, long))
        funnel = (np.abs(region.u) + np.abs(region.v) - radius * 0.38) * 0.7
        return np.asarray(np.minimum(cross, funnel), np.float32)
    if kind == "torx":
        return np.asarray(region.radius - radius * (0.42 + 0.1 * np.cos(6 * bearing)), np.float32)
    if kind == "hex":
        to_flat = region.radius * np.cos(bearing % (np.pi / 3) - np.pi / 6)
        return np.asarray(to_flat - radius * 0.36, np.float32)
    return region.rectangle(radius * 0.9, radius * 0.13)


def _stain(surface: Surface, rng: Rng, region: Region, radius: float, stain: Material) -> None:
    u, v = (float(offset) for offset in rng.uniform(-0.7, 0.7, 2) * radius)
    blot = np.exp(-((region.u - u) ** 2 + (region.v - v) ** 2) / (0.3 * radius**2))
    surface.paint(region, 0.7 * blot * coverage(region.radius - radius), stain)
