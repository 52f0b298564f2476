"""Label Studio's tasks, and the labelling interface that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from probe_assets.catalogue.review.item import Box, Item
from probe_assets.core.errors import printable
from probe_assets.datasets.writing import IMAGES


def write_label_studio(items: Sequence[Item], classes: Sequence[str], folder: Path) -> None:
    view = Element("View")
    SubElement(view, "Text", name="caption", value="$caption")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        SubElement(labels, "Label", value=printable(name))
    SubElement(view, "Image", name="image", value="$image", zoom="true")
    indent(view)
    ElementTree(view).write(folder / "interface.xml", encoding="utf-8")
    (folder / "tasks.json").write_text(json.dumps([*map(_task, items)]))


def _task(item: Item) -> dict[str, Any]:
    return {
        "data": {
            "image": f"/data/local-files/?d={IMAGES}/{item.file_name}",
            "caption": item.caption + " Not for training." * (not item.for_training),
            "for_training": item.for_training,
            **item.fields,
        },
        # Without an annotation the task is open, and the editor starts from the prediction.
        "annotations": []
        if item.labels is None
        else [{"result": _regions(item.labels, item, "label")}],
        "predictions": [
            {"model_version": name, "result": _regions(boxes, item, name)}
            for name, boxes in item.predictions.items()
        ],
    }


def _regions(boxes: Sequence[Box], item: Item, prefix: str) -> list[dict[str, Any]]:
    return [{"id": f"{prefix}{n}", **_region(box, item)} for n, box in enumerate(boxes)]


def _region(box: Box, item: Item) -> dict[str, Any]:
    percents = (100 * share for share in box.shares_of(item))
    place = dict(zip(("x", "y", "width", "height"), percents, strict=True))
    return {
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "original_width": item.width,
        "original_height": item.height,
        "image_rotation": 0,
        "value": place | {"rotation": 0, "rectanglelabels": [printable(box.class_name)]},
        **({} if box.confidence is None else {"score": box.confidence}),
        **({"meta": {"text": ["failed"]}} if box.failed else {}),
    }
