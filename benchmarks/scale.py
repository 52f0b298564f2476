"""Time and peak memory of `search`, `drift` and `gate` on a local Dask cluster, at two sizes."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from itertools import product, starmap
from pathlib import Path

import cv2
import numpy as np
import psutil
from distributed import LocalCluster
from waiting import equally_good_copy

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.writing import LabelledImage, write_yolo

TILE = 320
USUAL = {"search": 40, "train": 240, "test": 130}
"""Images. Those of `train` also stand for the new frames."""


def grow(dataset: Dataset, sizes: dict[str, int], folder: Path) -> Path:
    """Mosaics of four images, as 640 px JPEGs, so that none is a copy."""
    samples = [sample for sample in dataset.samples if len(sample.truth)][:100]
    tiles = [cv2.resize(sample.read_image(), (TILE, TILE)) for sample in samples]
    rng = np.random.default_rng(0)

    def mosaic(number: int, split: str) -> LabelledImage:
        canvas, truth = np.zeros((2 * TILE, 2 * TILE, 3), np.uint8), []
        for x, y in product((0, TILE), repeat=2):
            sample = samples[index := rng.integers(len(samples))]
            canvas[y : y + TILE, x : x + TILE] = tiles[index]
            zoom = [TILE / sample.width, TILE / sample.height] * 2
            truth.append(sample.truth * [*zoom, 1] + [x, y, x, y, 0])
        content = cv2.imencode(".jpg", canvas)[1].tobytes()
        return LabelledImage(f"{number}.jpg", content, *canvas.shape[:2], np.vstack(truth), split)

    splits = ["train"] * sizes["train"] + ["test"] * sizes["test"]
    return write_yolo(folder, starmap(mosaic, enumerate(splits)), dataset.names)


def measure(*arguments: object) -> str:
    command = [sys.executable, "-m", "probe_assets", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
    if process.returncode and not (arguments[0] == "gate" and Path("out/summary.json").exists()):
        raise SystemExit(f"This failed: {' '.join(command)}")
    return f"{time.perf_counter() - start:.0f} | {peak >> 20}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=lambda name: Path(name).resolve())
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    model, dataset = options.model, read_dataset(options.data, Progress())
    print("| command | times the usual size | seconds | main process, MB |")
    print("| --- " * 4 + "|")
    cluster = LocalCluster(host="127.0.0.1", threads_per_worker=1, dashboard_address=None)
    with cluster, tempfile.TemporaryDirectory() as folder:
        copy = equally_good_copy(model, Path(folder, "copy.pt"))
        # The first size only lets the workers start, and open the model.
        for times in (0.1, 1, 10):
            sizes = {name: round(times * count) for name, count in USUAL.items()}
            data = grow(dataset, sizes, Path(folder, f"data-{times}"))
            search = "--images", sizes["search"], "--faults", "patch,glare", "--evaluations", 8
            runs = {
                "search": (model, data, *search),
                "drift": (model, data, data.with_name("train") / "images"),
                "gate": (copy, model, data),
            }
            for name, arguments in runs.items() if times >= 1 else [*runs.items()][:1]:
                with contextlib.chdir(tempfile.mkdtemp(dir=folder)):
                    where = "--scheduler", cluster.scheduler_address, "--out", "out"
                    figures = measure(name, *arguments, *where)
                if times >= 1:
                    print(f"| {name} | {times} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
