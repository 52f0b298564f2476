"""On the public datasets, where they are at hand."""

import pandas as pd
import pytest

from probe_assets import run_check, run_search
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import training_images, with_all_splits
from probe_assets.settings.project import TrainingSettings
from probe_assets.training.trainer import TrainingJob
from probe_assets.training.with_ultralytics import train
from tests.support import STARTER, assert_replays_in_plain_ultralytics


@pytest.mark.parametrize(
    ("name", "splits", "boxes", "skipped"),
    [
        ("nuts-bolts", {"train": 459, "val": 70, "test": 130}, 1335 + 2181, 0),
        ("traffic-lights", {"train": 746, "val": 106, "test": 52}, 434 + 519 + 96, 0),
        ("bccd", {"train": 205, "val": 87, "test": 72}, 4155 + 372 + 361, 2),
        ("chess", {"test": 29}, 376, 0),
    ],
)
def test_each_dataset_reads_trains_and_is_searched(shared, tmp_path, name, splits, boxes, skipped):
    data = shared / "datasets" / name
    report = run_check(data)
    assert report["images_per_split"] == splits
    assert (report["boxes"], report["skipped_boxes"]) == (boxes - skipped, skipped)
    assert "error" not in {problem["severity"] for problem in report["problems"]}
    has_loose_training_boxes = "box_shapes" in {problem["code"] for problem in report["problems"]}
    assert has_loose_training_boxes == (name == "traffic-lights")

    dataset = with_all_splits(read_dataset(data, Progress()), Progress())
    settings = TrainingSettings(steps=2, imgsz=96, batch=4)
    job = TrainingJob(training_images(dataset)[:8], dataset.names, settings, start=STARTER)
    assert train(job, tmp_path / "w.pt", Progress()).steps == 2
    effort = {"search": {"faults": "patch", "images": 2, "evaluations": 8}}
    summary = run_search(tmp_path / "w.pt", data, out=tmp_path / "out", settings=effort)
    assert (summary["evaluations"], summary["out_of_scope"]) == (16, 0)


def test_real_failures_replay_in_plain_ultralytics(shared, yolo, tmp_path):
    model, root = shared / "models/nuts-bolts.pt", shared / "datasets/nuts-bolts"
    run_search(
        model,
        root / "data.yaml",
        out=tmp_path,
        settings={"search": {"faults": "patch", "images": 2, "evaluations": 120}},
    )
    assert_replays_in_plain_ultralytics(
        pd.read_parquet(tmp_path / "failures.parquet"), yolo(model), root, 320
    )
