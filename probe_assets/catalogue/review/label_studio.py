"""Label Studio's tasks, and the labelling interface that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from probe_assets.catalogue.review.item import IMAGES, Box, Item, class_names
from probe_assets.core.errors import printable


def write_label_studio(items: Sequence[Item], folder: Path) -> None:
    view = Element("View")
    SubElement(view, "Text", name="caption", value="$caption")
    SubElement(view, "Image", name="image", value="$image", zoom="true")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in class_names(items):
        SubElement(labels, "Label", value=printable(name))
    indent(view)
    ElementTree(view).write(folder / "interface.xml", encoding="utf-8")
    (folder / "tasks.json").write_text(json.dumps([*map(_task, items)]))


def _task(item: Item) -> dict[str, Any]:
    caption = "{class_name} is {verdict} under {description}, in {source_image}.".format_map(
        item.fields
    )
    return {
        "data": {
            "image": f"/data/local-files/?d={IMAGES}/{item.file_name}",
            "caption": caption if item.for_training else f"{caption} Not for training.",
            "for_training": item.for_training,
            **item.fields,
        },
        "annotations": [{"result": _regions(item.labels, item, "label")}],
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
