"""One failure as every review tool shows it: an image, its labels, predictions and some fields."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import StoredRow, class_of, describe_faults, faults_of
from probe_assets.core.arrays import CLASS, Floats, Image
from probe_assets.core.boxes import clip_to_frame, pairwise_iou
from probe_assets.core.verdicts import SAME_OBJECT_IOU
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.protocol import render
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import fault_name

IMAGES = "images"
NOT_FOR_TRAINING = "not-for-training"
NUMBER_FIELDS = ("severity", "budget")
_COPIED = ("verdict", "old_verdict", "new_verdict", "status", "check", "model", *NUMBER_FIELDS)
_PREDICTIONS = {
    "detections": "predictions",
    "old_detections": "old_predictions",
    "new_detections": "new_predictions",
}


@dataclass(frozen=True)
class Box:
    class_name: str
    xyxy: tuple[float, ...]
    confidence: float | None = None
    failed: bool = False

    def shares_of(self, item: "Item") -> list[float]:
        """Left, top, width and height, as shares of the image."""
        x1, y1, x2, y2 = self.xyxy
        return [x1 / item.width, y1 / item.height, (x2 - x1) / item.width, (y2 - y1) / item.height]


@dataclass(frozen=True)
class Item:
    stem: str
    width: int
    height: int
    for_training: bool
    fields: dict[str, str | float]
    labels: list[Box]
    predictions: dict[str, list[Box]]
    """An audit and a gate have two models' predictions."""

    @property
    def file_name(self) -> str:
        """The mark is in the name too, which is all that some tools keep."""
        return f"{self.stem}.png" if self.for_training else f"{self.stem}-{NOT_FOR_TRAINING}.png"


def make_item(
    number: int,
    row: StoredRow,
    sample: Sample,
    names: dict[int, str],
    *,
    shown_at: float,
    is_training_image: bool,
) -> tuple[Item, Image]:
    faults = faults_of(row)
    image, matrix = render(sample.read_image(), faults)
    height, width = image.shape[:2]

    def in_frame(xyxy: Floats | Sequence[float]) -> tuple[float, ...]:
        return tuple(clip_to_frame(np.asarray(xyxy), height, width).round(2).tolist())

    labels = [
        Box(name, in_frame(moved_boxes(xyxy[None], matrix)[0]), failed=failed)
        for name, xyxy, failed in _labels(row, sample, names)
    ]
    predictions = {
        name: [
            Box(one["class"], in_frame(one["xyxy"]), one["confidence"])
            for one in json.loads(row[column])
            if one["confidence"] >= shown_at
        ]
        for column, name in _PREDICTIONS.items()
        if isinstance(row.get(column), str)
    }
    fields = {
        "failure_id": row["id"],
        "source_image": sample.name,
        "class_name": class_of(row),
        "fault": fault_name(row["kind"]) if faults else "clean",
        "description": describe_faults(faults, class_of(row)),
        **{name: row[name] for name in _COPIED if pd.notna(row.get(name))},
    }
    # A moved box is known only within bounds, which is no label.
    for_training = is_training_image and matrix is None
    labels = [box for box in labels if box.xyxy[0] < box.xyxy[2] and box.xyxy[1] < box.xyxy[3]]
    stem = f"{number:05}-{row['id']}"
    return Item(stem, width, height, for_training, fields, labels, predictions), image


def class_names(items: Iterable[Item]) -> list[str]:
    lists = (boxes for item in items for boxes in (item.labels, *item.predictions.values()))
    return sorted({box.class_name for boxes in lists for box in boxes})


def field_names(items: Iterable[Item]) -> list[str]:
    return list(dict.fromkeys(name for item in items for name in item.fields))


def _labels(
    row: StoredRow, sample: Sample, names: dict[int, str]
) -> list[tuple[str, Floats, bool]]:
    """With whether each is the one that failed. Without a label, the stored box stands in."""
    labels = [(names[int(label[CLASS])], label[:4], False) for label in sample.truth]
    if "true_class" not in row:
        return labels
    box = np.array([row[edge] for edge in BOX_COLUMNS])
    overlap = pairwise_iou(box[None], sample.truth)[0]
    if overlap.max(initial=0) < SAME_OBJECT_IOU:
        return [(row["true_class"], box, True), *labels]
    name, xyxy, _ = labels.pop(int(overlap.argmax()))
    return [(name, xyxy, True), *labels]
