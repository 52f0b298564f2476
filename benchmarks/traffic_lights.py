"""Copy the traffic-light dataset with tighter training boxes, and train a parent on the copy.

The export rotated and sheared its training images, and boxed each tilted box again. So those
labels are loose, the held-out ones are tight, and a model that learns well counts as mislocalized.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from probe_assets.cli.progress import TerminalProgress
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import training_images
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train

SHORT_SIDE, LONG_SIDE = 0.75, 0.95
"""What a box keeps of each: chosen by how well a model's shrunk boxes fit the validation labels."""


def tighten(labels: Path) -> None:
    if text := labels.read_text().split():
        rows = np.array(text, dtype=float).reshape(-1, 5)
        upright = rows[:, 3:4] <= rows[:, 4:5]
        rows[:, 3:] *= np.where(upright, [SHORT_SIDE, LONG_SIDE], [LONG_SIDE, SHORT_SIDE])
        np.savetxt(labels, rows, fmt="%d %.6f %.6f %.6f %.6f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="to start from")
    parser.add_argument("data", type=Path, help="the export's data.yaml")
    parser.add_argument("out", type=Path, help="a new folder, for the copy and parent.pt")
    options = parser.parse_args()

    options.out.mkdir(parents=True)
    for file in options.data.parent.rglob("*"):
        if file.is_file():
            copy = options.out / file.relative_to(options.data.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    for labels in options.out.glob("train/labels/*.txt"):
        tighten(labels)

    with TerminalProgress() as progress:
        dataset = read_dataset(options.out / options.data.name, progress)
        settings = TrainingSettings(epochs=10, imgsz=224, batch=16, learning_rate=0.002)
        job = TrainingJob(training_images(dataset), dataset.names, settings, options.model)
        train(job, options.out / "parent.pt", progress)


if __name__ == "__main__":
    main()
