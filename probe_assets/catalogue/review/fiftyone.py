"""The JSON that `fiftyone.Dataset.from_json` reads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from probe_assets.catalogue.review.item import (
    NOT_FOR_TRAINING,
    NUMBER_FIELDS,
    Box,
    Item,
    field_names,
)
from probe_assets.datasets.writing import IMAGES

_FIELD = "fiftyone.core.fields.{}Field"
_DETECTIONS = _FIELD.format("EmbeddedDocument") + "(fiftyone.core.labels.Detections)"


def write_fiftyone(items: Sequence[Item], classes: Sequence[str], folder: Path) -> None:
    boxes = dict.fromkeys(["ground_truth", *(name for one in items for name in one.predictions)])
    schema = {
        name: _FIELD.format("Float" if name in NUMBER_FIELDS else "String")
        for name in field_names(items)
    }
    content = {
        "name": "probe-failures",
        "media_type": "image",
        "default_classes": classes,
        "sample_fields": schema | dict.fromkeys(boxes, _DETECTIONS),
        "samples": [*map(_sample, items)],
    }
    (folder / "dataset.json").write_text(json.dumps(content))


def _sample(item: Item) -> dict[str, Any]:
    return {
        "filepath": f"{IMAGES}/{item.file_name}",
        "tags": [] if item.for_training else [NOT_FOR_TRAINING],
        "metadata": {"_cls": "ImageMetadata", "width": item.width, "height": item.height},
        **item.fields,
        **{
            name: {"_cls": "Detections", "detections": [_detection(box, item) for box in boxes]}
            for name, boxes in ({"ground_truth": item.labels or []} | item.predictions).items()
        },
    }


def _detection(box: Box, item: Item) -> dict[str, Any]:
    return {
        "_cls": "Detection",
        "label": box.class_name,
        "bounding_box": box.shares_of(item),
        "confidence": box.confidence,
        "tags": ["failed"] * box.failed,
    }
