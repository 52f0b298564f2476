"""Time and peak memory of `probe check` and `probe search`, as the dataset grows tenfold."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import psutil

from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.reader import read_dataset
from probe_assets.training.training_set import write_scratch_dataset


def grow(dataset: Dataset, count: int, folder: Path) -> Path:
    """Numbered copies of the dataset's images, as 640 px JPEGs; one in five is held out."""
    samples = [sample for sample in dataset.samples if len(sample.truth)][:100]
    write_scratch_dataset(samples, dataset.names, 640, folder / "seed")
    images = [cv2.resize(sample.read_image(), (640, 640)) for sample in samples]
    for number in range(count):
        split, source = folder / "data" / ("train" if number % 5 else "test"), number % len(images)
        split.mkdir(parents=True, exist_ok=True)
        image = cv2.putText(images[source].copy(), str(number), (9, 40), 0, 1.2, (255, 255, 255), 3)
        cv2.imwrite(str(split / f"{number}.jpg"), image)
        (split / f"{number}.txt").write_bytes((folder / f"seed/labels/{source}.txt").read_bytes())
    (folder / "data/classes.txt").write_text("\n".join(dataset.names.values()))
    return folder / "data"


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
            effort = "--images", count // 10, "--evaluations", 8, "--out", Path(folder, "out")
            print(f"| search | {count // 10} | {measure('search', options.model, data, *effort)} |")


if __name__ == "__main__":
    main()
