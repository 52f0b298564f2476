"""CVAT for images 1.1.

A project refuses a label that it lacks, and passes over an attribute that it lacks. So the only
labels are the dataset's classes, and all else is an attribute, or in a file of its own.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from probe_assets.catalogue.review.item import Box, Item
from probe_assets.core.errors import printable

_EDGES = ("xtl", "ytl", "xbr", "ybr")
_NOTE = {"name": "note", "mutable": False, "input_type": "text", "default_value": "", "values": ""}


def write_cvat(items: Sequence[Item], classes: Sequence[str], folder: Path) -> None:
    _write([(item, item.editable) for item in items], classes, folder / "annotations.xml")
    for name in {name for item in items if item.labels is not None for name in item.predictions}:
        predicted = [(item, item.predictions.get(name, [])) for item in items]
        _write(predicted, classes, folder / "predictions" / f"{name}.xml")


def _write(images: Sequence[tuple[Item, list[Box]]], classes: Sequence[str], path: Path) -> None:
    root = Element("annotations")
    _add_texts(root, {"version": "1.1"})
    task = SubElement(SubElement(root, "meta"), "task")
    _add_texts(task, {"name": "probe", "size": len(images), "mode": "annotation"})
    labels = SubElement(task, "labels")
    for name in classes:
        label = SubElement(labels, "label")
        _add_texts(label, {"name": name, "type": "any"})
        _add_texts(SubElement(SubElement(label, "attributes"), "attribute"), _NOTE)
    for number, (item, boxes) in enumerate(images):
        size = {"width": str(item.width), "height": str(item.height)}
        image = SubElement(root, "image", size, id=str(number), name=item.file_name)
        for box in (box for box in boxes if box.class_name in classes):
            edges = dict(zip(_EDGES, map(str, box.xyxy), strict=True))
            source = "manual" if box.confidence is None else "auto"
            shape = SubElement(
                image, "box", edges, label=printable(box.class_name), source=source, occluded="0"
            )
            sureness = f"confidence {box.confidence}" if box.confidence else ""
            note = SubElement(shape, "attribute", name="note")
            note.text = printable(item.caption if box.failed else sureness)
    indent(root)
    path.parent.mkdir(exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add_texts(parent: Element, texts: Mapping[str, object]) -> None:
    """XML cannot hold control characters, so they are spelt out."""
    for tag, text in texts.items():
        SubElement(parent, tag).text = printable(str(text))
