"""Train the demo's starting checkpoint from scratch: `python models/starter/recipe.py`.

Its scenes have a seed of their own, so none of them is among the demo's held-out images.
"""

import tempfile
from pathlib import Path

from probe_assets.cli.progress import TerminalProgress
from probe_assets.datasets.reader import read_dataset
from probe_assets.demo.scenes import render_dataset
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train

RECIPE = TrainingSettings(epochs=14, imgsz=256, batch=16, learning_rate=0.003, mosaic=0.5)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, TerminalProgress() as progress:
        data = render_dataset(Path(folder), {"train": 800}, holders=True, seed=1000)
        scenes = read_dataset(data, progress)
        job = TrainingJob(scenes.samples, scenes.names, RECIPE)
        train(job, Path(__file__).with_name("weights.pt"), progress)
