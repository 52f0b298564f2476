"""Time and peak memory of `probe check` and `probe search`, as the dataset grows tenfold."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import psutil

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.writing import LabelledImage, write_yolo

TILE = 320


def grow(dataset: Dataset, count: int, folder: Path) -> Path:
    """Mosaics of four images, as 640 px JPEGs, so that none is a copy. One in five is held out."""
    samples = [sample for sample in dataset.samples if len(sample.truth)][:100]
    tiles = [cv2.resize(sample.read_image(), (TILE, TILE)) for sample in samples]
    rng = np.random.default_rng(0)

    def mosaic(number: int) -> LabelledImage:
        canvas, truth = np.zeros((2 * TILE, 2 * TILE, 3), np.uint8), []
        for x, y in product((0, TILE), repeat=2):
            sample = samples[index := rng.integers(len(samples))]
            canvas[y : y + TILE, x : x + TILE] = tiles[index]
            zoom = [TILE / sample.width, TILE / sample.height] * 2
            truth.append(sample.truth * [*zoom, 1] + [x, y, x, y, 0])
        content, split = (
            cv2.imencode(".jpg", canvas)[1].tobytes(),
            "train" if number % 5 else "test",
        )
        return LabelledImage(f"{number}.jpg", content, *canvas.shape[:2], np.vstack(truth), split)

    return write_yolo(folder / "data", map(mosaic, range(count)), dataset.names)


def measure(*arguments: object) -> str:
    command = [sys.executable, "-m", "probe_assets", *map(str, arguments)]
    start, main, worker = time.perf_counter(), 0, 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                main = max(main, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return f"{time.perf_counter() - start:.0f} | {main >> 20} | {worker >> 20 or ''}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    dataset = read_dataset(options.data, Progress())
    print("| command | images | seconds | main process, MB | largest worker, MB |")
    print("| --- | --- | --- | --- | --- |")
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            data = grow(dataset, count, Path(folder))
            print(f"| check | {count} | {measure('check', data)} |", flush=True)
            effort = (
                "--faults",
                "patch",
                "--images",
                count // 10,
                "--evaluations",
                8,
                "--out",
                Path(folder, "out"),
            )
            print(f"| search | {count // 10} | {measure('search', options.model, data, *effort)} |")


if __name__ == "__main__":
    main()
