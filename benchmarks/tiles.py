"""What a candidate costs on tiled frames of 2 and 20 megapixels, and how well tiles are merged."""

import argparse
import resource
import time
import tracemalloc
from collections.abc import Callable
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np
import torch

from probe_assets.core.arrays import CONFIDENCE, Detections, Image, Truth
from probe_assets.core.verdicts import Thresholds, Verdict, judge
from probe_assets.demo.scenes import SIZE, Label, render_scene
from probe_assets.detectors.base import Detector
from probe_assets.detectors.decoding import suppress
from probe_assets.detectors.model import find_model
from probe_assets.detectors.tiled import TiledDetector
from probe_assets.detectors.tiling import Tiling
from probe_assets.faults.patch import Patch
from probe_assets.faults.protocol import Candidate, Fault
from probe_assets.faults.surface.sticker import Sticker
from probe_assets.settings.model import ModelSettings

STARTER = Path(__file__).parents[1] / "models" / "starter" / "weights.pt"
SETTINGS = ModelSettings()
FRAMES = ((3, 5), (10, 14))
"""Rows and columns of scenes."""
OBJECTS, CANDIDATES_PER_OBJECT = 12, 4
MB = 2**20

Scene = tuple[Image, list[Label]]


def mosaic(scenes: list[Scene], rows: int, columns: int) -> tuple[Image, Truth]:
    frame, truth = np.empty((rows * SIZE, columns * SIZE, 3), np.uint8), []
    corners = product(range(0, rows * SIZE, SIZE), range(0, columns * SIZE, SIZE))
    for (y, x), (image, labels) in zip(corners, cycle(scenes)):
        frame[y : y + SIZE, x : x + SIZE] = image
        truth.append(np.add(labels, [x, y, x, y, 0]))
    return frame, np.vstack(truth)


def patch(box: list[float], rng: np.random.Generator) -> Fault:
    cx, cy = rng.uniform(box[:2], box[2:])
    blue, green, red = rng.uniform(-48, 48, 3)
    shape = {"radius": rng.uniform(8, 80), "spread": rng.uniform(0.15, 0.8)}
    return Patch(cx=cx, cy=cy, delta_b=blue, delta_g=green, delta_r=red, **shape)


def sticker(box: list[float], rng: np.random.Generator) -> Fault:
    free = {name: rng.uniform(low, high) for name, (low, high, _) in Sticker.parameters().items()}
    return Sticker(name="sticker", severity=rng.uniform(), seed=0, box=tuple(box), **free)


def cost(work: Callable[[list[Candidate]], object], candidates: list[Candidate]) -> str:
    """CPU time per candidate, and the peak of the arrays that one candidate allocates."""
    start = time.process_time()
    work(candidates)
    milliseconds = 1000 * (time.process_time() - start) / len(candidates)
    tracemalloc.start()
    for candidate in candidates[:OBJECTS]:
        work([candidate])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{milliseconds:.0f} | {peak / MB:.1f}"


def measure_candidates(detector: Detector, frame: Image, truth: Truth, boxes: Truth) -> str:
    """Prints a row for each fault, and returns one for what is paid once for the frame."""
    tiled, start = TiledDetector(detector, SIZE, SETTINGS.tile_overlap), time.process_time()
    fast, reference = tiled.prepare(frame), tiled.prepare_reference(frame)
    seconds, size = time.process_time() - start, f"{frame.size / 3e6:.1f}"
    tiling = Tiling(frame.shape[0], frame.shape[1], SIZE, SETTINGS.tile_overlap)
    for fault in (patch, sticker):
        rng = np.random.default_rng(0)
        candidates = [(fault(box, rng),) for box in boxes.tolist() * CANDIDATES_PER_OBJECT]
        touched = [len(tiling.touched_by(one.region(*frame.shape[:2]))) for (one,) in candidates]
        costs = cost(fast, candidates), cost(lambda many: [*map(reference, many)], candidates)
        print(f"| {size} | {fault.__name__} | {np.mean(touched):.1f} | {' | '.join(costs)} |")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {size} | {len(truth)} | {len(tiling.windows)} | {seconds:.1f} | {peak:.0f} |"


def compare_merges(detector: Detector, frame: Image, truth: Truth) -> None:
    def on_tiles(overlap: float) -> Detections:
        return np.vstack(
            [
                detector.reference(frame[tile.slices].copy()) + ([tile.left, tile.top] * 2 + [0, 0])
                for tile in Tiling(frame.shape[0], frame.shape[1], SIZE, overlap).windows
            ]
        )

    ways = {
        "each scene alone": on_tiles(0),
        "the whole frame, no tiles": detector.reference(frame),
        "tiles, merged by NMS": suppress(on_tiles(SETTINGS.tile_overlap), SETTINGS),
        "tiles": TiledDetector(detector, SIZE, SETTINGS.tile_overlap).reference(frame),
        "tiles, overlap 0.4": TiledDetector(detector, SIZE, 0.4).reference(frame),
    }
    print(f"\n| | correct, of {len(truth)} objects | detections |\n| --- | --- | --- |")
    for way, found in ways.items():
        confident = (found[:, CONFIDENCE] >= Thresholds().confidence).sum()
        print(f"| {way} | {judge(truth, found).count(Verdict.CORRECT)} | {confident} |")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    detector, rng = find_model(STARTER, SETTINGS).open(), np.random.default_rng(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    scenes = [render_scene(rng, holders=True) for _ in range(FRAMES[0][0] * FRAMES[0][1])]
    columns = "megapixels", "fault", "tiles touched", "fast, ms", "MB", "reference, ms", "MB"
    print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    once = []
    for rows, columns_of_scenes in FRAMES:
        frame, truth = mosaic(scenes, rows, columns_of_scenes)
        boxes = rng.choice(truth[:, :4], OBJECTS, replace=False)
        once.append(measure_candidates(detector, frame, truth, boxes))
    print("\n| megapixels | objects | tiles | clean passes, s | the process's peak, MB |")
    print("| --- " * 5 + "|", *once, sep="\n")
    compare_merges(detector, *mosaic(scenes, *FRAMES[0]))


if __name__ == "__main__":
    main()
