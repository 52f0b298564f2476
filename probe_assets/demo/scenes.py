"""Lay parts out in labelled scenes, and write them as a YOLO dataset."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from probe_assets.demo.chassis import add_wear, make_chassis
from probe_assets.demo.fasteners import add_bracket, add_hole, add_screw
from probe_assets.demo.surface import Camera, Rng, Surface

CLASSES = ("screw", "noscrew", "holder")
SCREW, NOSCREW, HOLDER = range(3)
SIZE = 384
SPLITS = ("train", "val", "test")
NEW_CAMERA = Camera(lamp_bgr=(0.55, 0.78, 1.0), softness=1.3, flare=0.16)
"""A warm lamp, and a soft lens that flares."""

Label = tuple[float, float, float, float, int]


def render_scene(
    rng: Rng, *, holders: bool, new_camera: bool = False
) -> tuple[NDArray[np.uint8], list[Label]]:
    """One BGR picture and its `x1 y1 x2 y2 class` rows."""
    angle = rng.uniform(-0.2, 0.2)
    surface = make_chassis(rng, SIZE, angle, clutter=int(rng.integers(2, 7 if holders else 4)))
    labels: list[Label] = []
    if holders and rng.random() < 0.7:
        labels += _add_holder(surface, rng, angle + np.pi / 2 * int(rng.integers(2)))
    for _ in range(rng.integers(1, 3) if labels else rng.integers(2, 5)):
        radius = rng.uniform(13, 20)
        x, y = _free_spot(rng, labels, radius + 10)
        boss = surface.region(x, y, radius + 10)
        relief = surface.height[boss.window]
        relief += np.clip((radius + 7 - boss.radius) / 3, 0, 1) * (5 - relief)
        labels.append(_add_fastener(surface, rng, x, y, radius))
    add_wear(surface, rng)
    return surface.photograph(rng, NEW_CAMERA if new_camera else Camera()), labels


def render_dataset(
    folder: Path, counts: dict[str, int], *, holders: bool, seed: int, new_camera: bool = False
) -> Path:
    """Write `counts[split]` scenes for each split, and return the path of their `data.yaml`."""

    def write_scene(split: str, index: int) -> None:
        rng = np.random.default_rng([seed, int(holders), SPLITS.index(split), index])
        image, labels = render_scene(rng, holders=holders, new_camera=new_camera)
        stem = f"laptop-{seed}-{split}-{index:04d}"
        (folder / split / "images" / f"{stem}.jpg").write_bytes(cv2.imencode(".jpg", image)[1].data)
        rows = (
            f"{kind} {(x1 + x2) / 2 / SIZE:.6f} {(y1 + y2) / 2 / SIZE:.6f} "
            f"{(x2 - x1) / SIZE:.6f} {(y2 - y1) / SIZE:.6f}\n"
            for x1, y1, x2, y2, kind in labels
        )
        (folder / split / "labels" / f"{stem}.txt").write_text("".join(rows))

    filled = {split: count for split, count in counts.items() if count}
    with ThreadPoolExecutor() as pool:
        for split, count in filled.items():
            for part in ("images", "labels"):
                (folder / split / part).mkdir(parents=True)
            list(pool.map(write_scene, [split] * count, range(count)))
    layout = {split: f"{split}/images" for split in filled}
    names = list(CLASSES if holders else CLASSES[:HOLDER])
    (folder / "data.yaml").write_text(yaml.safe_dump({**layout, "names": names}))
    return folder / "data.yaml"


def _add_holder(surface: Surface, rng: Rng, angle: float) -> list[Label]:
    radius, seats = rng.uniform(12, 16), int(rng.integers(2, 4))
    pitch = radius * rng.uniform(2.9, 3.5)
    half_width = radius * rng.uniform(1.7, 2.1)
    half_length = pitch * (seats - 1) / 2 + half_width
    cos, sin = np.cos(angle), np.sin(angle)
    reach_x = half_length * abs(cos) + half_width * abs(sin)
    reach_y = half_length * abs(sin) + half_width * abs(cos)
    x, y = (rng.uniform(reach + 6, SIZE - reach - 6) for reach in (reach_x, reach_y))
    outline = add_bracket(surface, rng, x, y, (half_length, half_width), angle)
    offsets = (np.arange(seats) - (seats - 1) / 2) * pitch
    seated = [_add_fastener(surface, rng, x + u * cos, y + u * sin, radius) for u in offsets]
    return [(*outline, HOLDER), *seated]


def _add_fastener(surface: Surface, rng: Rng, x: float, y: float, radius: float) -> Label:
    kind = SCREW if rng.random() < 0.58 else NOSCREW
    (add_screw if kind == SCREW else add_hole)(surface, rng, x, y, radius)
    # Parts are drawn about pixel centres; boxes measure from pixel edges.
    return x + 0.5 - radius, y + 0.5 - radius, x + 0.5 + radius, y + 0.5 + radius, kind


def _free_spot(rng: Rng, labels: list[Label], reach: float) -> tuple[float, float]:
    while True:
        x, y = rng.uniform(reach, SIZE - reach), rng.uniform(reach, SIZE - reach)
        if not any(
            x1 - reach < x < x2 + reach and y1 - reach < y < y2 + reach
            for x1, y1, x2, y2, _ in labels
        ):
            return x, y
