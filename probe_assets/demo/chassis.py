"""Everything unlabelled inside a laptop: casing, boards, cables, stickers, scratches and dust."""

import cv2
import numpy as np

from probe_assets.demo.fasteners import BRASS, SHADOW, STEEL
from probe_assets.demo.surface import Material, Rng, Surface, coverage, noise

CASINGS = (
    Material((0.11, 0.10, 0.10), gloss=0.15),
    Material((0.19, 0.18, 0.17), gloss=0.2),
    Material((0.30, 0.29, 0.28), gloss=0.3),
    Material((0.52, 0.51, 0.50), gloss=0.35),
)
BOARDS = (Material((0.14, 0.27, 0.05), gloss=0.3), Material((0.33, 0.17, 0.04), gloss=0.3))
EPOXY = Material((0.07, 0.07, 0.07), gloss=0.15)
COPPER = Material((0.17, 0.33, 0.62), gloss=0.6)
KAPTON = Material((0.04, 0.33, 0.60), gloss=0.5)
PAPER = Material((0.80, 0.82, 0.83), gloss=0.05)
WIRES = (EPOXY, PAPER, Material((0.06, 0.06, 0.55), gloss=0.4))


def make_chassis(rng: Rng, size: int, angle: float, *, clutter: int) -> Surface:
    surface = Surface(size, CASINGS[rng.integers(len(CASINGS))])
    for add_part in (_rib, _rib, _board, _vents):
        add_part(surface, rng, angle)
    extras = (_board, _sticker, _ribbon, _heat_pipe, _wire, _wire)
    for index in sorted(rng.integers(len(extras), size=clutter)):
        extras[index](surface, rng, angle)
    return surface


def add_wear(surface: Surface, rng: Rng) -> None:
    size = surface.size
    marks = np.zeros((size, size), np.uint8)
    for _ in range(rng.integers(3, 14)):
        start = rng.integers(0, size, 2)
        end = start + rng.integers(-45, 45, 2)
        cv2.line(marks, start.tolist(), end.tolist(), int(rng.integers(15, 60)), 1, cv2.LINE_AA)
    marks[rng.random((size, size)) < 0.0008] = 110
    surface.colour += (marks / np.float32(255))[..., None] * (0.75 - surface.colour)
    grime = 0.05 * noise(rng, size, 9, 9) + 0.025 * noise(rng, size, 12, size)
    surface.colour *= (1 + grime)[..., None]
    surface.height += 0.05 * noise(rng, size, size // 2, size // 2)


def _anywhere(surface: Surface, rng: Rng) -> tuple[float, float]:
    return rng.uniform(0, surface.size), rng.uniform(0, surface.size)


def _squared(rng: Rng, angle: float) -> float:
    return angle + np.pi / 2 * int(rng.integers(2))


def _rib(surface: Surface, rng: Rng, angle: float) -> None:
    region = surface.region(*_anywhere(surface, rng), surface.size, _squared(rng, angle))
    height = rng.choice([-3, 3])
    surface.height += height * coverage(np.abs(region.v) - np.float32(rng.uniform(2, 9)), 3)


def _vents(surface: Surface, rng: Rng, angle: float) -> None:
    region = surface.region(*_anywhere(surface, rng), 85, _squared(rng, angle))
    slots = np.maximum(np.abs(region.u % 10 - 5) - 2, region.rectangle(70, rng.uniform(10, 26)))
    surface.mount(region, slots, SHADOW, -3)


def _board(surface: Surface, rng: Rng, angle: float) -> None:
    x, y = _anywhere(surface, rng)
    half_u, half_v = rng.uniform(70, 150), rng.uniform(50, 100)
    region = surface.region(x, y, half_u + half_v, angle)
    outline = region.rectangle(half_u, half_v, 6)
    surface.mount(region, outline, BOARDS[rng.integers(2)], 2)
    bent = region.v + np.clip(region.u - rng.uniform(-40, 40), 0, 22)
    tracks = coverage(np.abs(bent % 5 - 2.5) - 0.6) * (np.sin(bent / 11) > 0)
    surface.paint(region, 0.16 * tracks * coverage(outline + 6), BRASS)
    for index in range(36):
        u, v = rng.uniform(-1, 1) * (half_u - 22), rng.uniform(-1, 1) * (half_v - 22)
        at = x + u * np.cos(angle) - v * np.sin(angle), y + u * np.sin(angle) + v * np.cos(angle)
        is_chip = index >= 33
        length, width = (rng.uniform(12, 20), rng.uniform(8, 14)) if is_chip else (3.0, 2.0)
        part = surface.region(*at, 2 * length + 2, _squared(rng, angle))
        if is_chip:
            pins = np.maximum(np.abs(part.u % 4 - 2) - 0.9, part.rectangle(length - 1, width + 4))
        else:
            pins = part.rectangle(length + 2, width)
        surface.mount(part, pins, STEEL, 3)
        surface.mount(part, part.rectangle(length, width), EPOXY, 4.5 if is_chip else 3.5)


def _sticker(surface: Surface, rng: Rng, angle: float) -> None:
    region = surface.region(*_anywhere(surface, rng), 62, _squared(rng, angle))
    surface.mount(region, region.rectangle(50, 27, 3), PAPER, 2.5)
    ink = rng.random(256) < 0.55
    bars = ink[(region.u / 1.6).astype(int) % 256] * (np.abs(region.v + 9) < 11)
    print_ = ink[(region.u / 2.5 + 90).astype(int)] * (region.v > 6) * (region.v % 7 < 3)
    surface.paint(region, 0.85 * (bars + print_) * coverage(region.rectangle(43, 22)), EPOXY)


def _ribbon(surface: Surface, rng: Rng, angle: float) -> None:
    region = surface.region(*_anywhere(surface, rng), 130, _squared(rng, angle))
    conductors = (4 + 0.25 * np.sin(region.v * 1.7) + np.sin(region.u / 25)).astype(np.float32)
    surface.mount(region, region.rectangle(120, rng.uniform(10, 20)), KAPTON, conductors)


def _heat_pipe(surface: Surface, rng: Rng, angle: float) -> None:
    _tube(surface, rng, _squared(rng, angle), COPPER, half_width=rng.uniform(11, 17))


def _wire(surface: Surface, rng: Rng, angle: float) -> None:
    _tube(surface, rng, angle + rng.uniform(0, np.pi), WIRES[rng.integers(3)], half_width=3)


def _tube(surface: Surface, rng: Rng, angle: float, material: Material, half_width: float) -> None:
    region = surface.region(*_anywhere(surface, rng), surface.size, angle)
    across = np.abs(region.v - rng.uniform(10, 40) * np.sin(region.u / rng.uniform(70, 130)))
    profile = 4 + 3 * np.sqrt(np.clip(1 - (across / half_width) ** 2, 0, 1))
    surface.mount(region, across - half_width, material, profile.astype(np.float32))
