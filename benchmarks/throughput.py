"""Milliseconds a candidate: our NSGA-II against the plain loop, in one run on one machine."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from probe_assets.core.arrays import Image
from probe_assets.core.progress import Progress
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.checkpoint import prepare_ultralytics
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine
from probe_assets.execution.unit import Unit
from probe_assets.faults.patch import Patch, deltas_of, sigma_of
from probe_assets.faults.protocol import render
from probe_assets.faults.scenarios.transformations import plan_scenarios
from probe_assets.search.patch_job import PatchJob
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import MetamorphicSettings, PatchBounds
from probe_assets.settings.model import ComputeSettings, ModelSettings

BOUNDS = PatchBounds()
CASES = ((640, 2, 400), (640, 2, 1200), (640, 1, 400), (320, 2, 400), (320, 1, 400))
"""Image size, workers, and evaluations an image."""


def milliseconds(work: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start) / count


def random_candidates(sample: Sample, count: int) -> list[tuple[Patch, ...]]:
    return PatchSpace.around(sample, BOUNDS).uniform(np.random.default_rng(0), count)


def plain_loop(weights: str, sample: Sample, imgsz: int) -> float:
    """A full-frame float mask and one `YOLO.predict` a candidate, with the library's defaults."""
    prepare_ultralytics()
    from ultralytics import YOLO

    model, image = YOLO(weights), sample.read_image()

    def evaluate(patch: Patch) -> None:
        y, x = np.mgrid[: sample.height, : sample.width].astype(np.float32)
        squared = (x - patch.cx) ** 2 + (y - patch.cy) ** 2
        mask = np.exp(-squared / (2 * sigma_of(patch) ** 2)) * (squared <= (2 * patch.radius) ** 2)
        shift = mask[..., None] * deltas_of(patch).astype(np.float32)
        np.percentile(np.abs(shift[mask > 0.01]), 95)
        changed = np.clip(np.rint(image + shift), 0, 255).astype(np.uint8)
        model.predict(changed, conf=0.05, iou=0.5, imgsz=imgsz, verbose=False)

    patches = [patch for (patch,) in random_candidates(sample, 24)]
    evaluate(patches[0])
    return milliseconds(lambda: [*map(evaluate, patches)], len(patches))


def our_search(
    weights: str, dataset: Dataset, samples: list[Sample], imgsz: int, evaluations: int, seed: int
) -> tuple[float, float]:
    """Milliseconds a candidate, with a worker an image, and seconds to start the workers."""
    job = PatchJob("nsga2", evaluations, seed, BOUNDS, Thresholds())
    model = find_model(weights, ModelSettings(imgsz=imgsz))
    with (
        tempfile.TemporaryDirectory() as cache,
        Engine(ComputeSettings(workers=len(samples)), Path(cache), Progress()) as engine,
    ):
        start = time.perf_counter()
        loaded = engine.load(model, dataset.names)
        warm_up = PatchJob("nsga2", 1, seed, BOUNDS, Thresholds())
        engine.run(loaded, [Unit(sample, warm_up) for sample in samples], "")
        start_up = time.perf_counter() - start
        units = [Unit(sample, job) for sample in samples]
        return milliseconds(
            lambda: engine.run(loaded, units, ""), evaluations * len(units)
        ), start_up


def compare_loops(weights: str, dataset: Dataset, samples: list[Sample], rounds: int) -> None:
    mean = statistics.mean
    print(
        "| size | workers | evaluations | plain loop, ms | ours, ms | ratio (range) | start-up, s |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for imgsz, workers, evaluations in CASES:
        plain, ours, start_up = [], [], []
        for seed in range(rounds):
            images = samples[2 * seed : 2 * seed + workers]
            plain.append(plain_loop(weights, images[0], imgsz))
            each, seconds = our_search(weights, dataset, images, imgsz, evaluations, seed)
            ours.append(each)
            start_up.append(seconds)
        ratios = np.divide(plain, ours)
        print(
            f"| {imgsz} | {workers} | {evaluations} | {mean(plain):.0f} | {mean(ours):.1f} "
            f"| {sum(plain) / sum(ours):.1f}× ({ratios.min():.1f} to {ratios.max():.1f}) "
            f"| {max(start_up):.1f} |",
            flush=True,
        )


def compare_in_one_process(weights: str, sample: Sample) -> None:
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    detector = find_model(weights, ModelSettings(imgsz=640)).open()
    image, candidates = sample.read_image(), random_candidates(sample, 32)
    errors = [
        np.abs(found[:, 4] - detector.reference(render(image, candidate)[0])[:, 4]).max(initial=0)
        for candidate, found in zip(candidates, detector.prepare(image)(candidates), strict=True)
    ]
    print(f"\nLargest difference in score from a full pass: {max(errors):.1e}")

    def cost_on(picture: Image) -> float:
        prepared, space = detector.prepare(picture), PatchSpace.around(sample, BOUNDS)
        prepared(candidates)
        return milliseconds(lambda: (prepared(candidates), [*map(space.size_of, candidates)]), 32)

    for size in ((640, 480), (4000, 3000)):
        print(f"A candidate on {size[0]}x{size[1]}: {cost_on(cv2.resize(image, size)):.0f} ms")

    square, scenarios = (
        cv2.resize(image, (640, 640)),
        plan_scenarios(MetamorphicSettings(), 0, Path()),
    )
    transforming = milliseconds(
        lambda: [s.apply(square, "", Path()) for s in scenarios], len(scenarios)
    )
    detecting = milliseconds(lambda: detector.detect([square] * 16), 16)
    print(f"At 640 px, a transformation: {transforming:.1f} ms; the detector: {detecting:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    dataset = read_dataset(options.data, Progress())
    samples = pick_labelled(images_to_test(dataset, None, Progress()), 2 * options.rounds, seed=0)
    compare_loops(options.model, dataset, samples, options.rounds)
    compare_in_one_process(options.model, samples[0])


if __name__ == "__main__":
    main()
