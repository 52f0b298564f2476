"""`probe check`: what a dataset holds, and what is wrong with it."""

from collections import Counter
from pathlib import Path

from probe_assets.core.progress import Progress
from probe_assets.datasets.checks.boxes import SKIPPED_BOX_CODES, unlike_box_shapes
from probe_assets.datasets.checks.lost_labels import missing_boxes
from probe_assets.datasets.problems import UNSPLIT
from probe_assets.datasets.reader import inspect_dataset
from probe_assets.storage.results import Summary


def check(data: Path, progress: Progress) -> Summary:
    dataset = inspect_dataset(data, progress)
    boxes_per_class = dataset.boxes_per_class()
    problems = [*dataset.problems, *missing_boxes(dataset), *unlike_box_shapes(dataset)]
    return {
        "format": dataset.format,
        "root": str(dataset.root),
        "images": len(dataset.samples),
        "images_per_split": dict(Counter(sample.split or UNSPLIT for sample in dataset.samples)),
        "boxes": sum(boxes_per_class.values()),
        "boxes_per_class": boxes_per_class,
        "skipped_boxes": sum(problem.code in SKIPPED_BOX_CODES for problem in dataset.problems),
        "problems": [problem.as_row() for problem in problems],
    }
