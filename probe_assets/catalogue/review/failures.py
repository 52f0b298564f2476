"""A failure, painted on its image, for review."""

import json
from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd

from probe_assets.catalogue.failure import StoredRow, class_of, describe_faults, faults_of
from probe_assets.catalogue.review.item import NOT_FOR_TRAINING, PREDICTIONS, Box, Item
from probe_assets.core.arrays import CLASS, Floats
from probe_assets.core.boxes import clip_to_frame, pairwise_iou
from probe_assets.core.verdicts import SAME_OBJECT_IOU, Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.protocol import render
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.stored import fault_name

_COPIED = (
    "verdict",
    "old_verdict",
    "new_verdict",
    "status",
    "check",
    "model",
    "severity",
    "budget",
)
_PREDICTIONS = {
    "detections": PREDICTIONS,
    "old_detections": "old_predictions",
    "new_detections": "new_predictions",
}


def failure_item(
    number: int,
    row: StoredRow,
    sample: Sample,
    names: dict[int, str],
    *,
    thresholds: Thresholds,
    is_training_image: bool,
) -> tuple[Item, bytes]:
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
            if one["confidence"] >= thresholds.confidence_of(one["class"])
        ]
        for column, name in _PREDICTIONS.items()
        if isinstance(row.get(column), str)
    }
    fields = {
        "failure_id": row["id"],
        "source_image": sample.name,
        "class_name": class_of(row),
        "fault": fault_name(row["kind"]) if faults else "clean",
        "description": describe_faults(faults, class_of(row), row["verdict"]),
        **{name: row[name] for name in _COPIED if pd.notna(row.get(name))},
    }
    # A moved box is known only within bounds, which is no label.
    for_training = is_training_image and matrix is None
    labels = [box for box in labels if box.xyxy[0] < box.xyxy[2] and box.xyxy[1] < box.xyxy[3]]
    # The mark is in the name too, which is all that some tools keep.
    name = f"{number:05}-{row['id']}{'' if for_training else f'-{NOT_FOR_TRAINING}'}.png"
    caption = "{class_name} is {verdict} under {description}, in {source_image}.".format_map(fields)
    item = Item(name, width, height, for_training, caption, fields, labels, predictions)
    return item, cv2.imencode(".png", image)[1].tobytes()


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
