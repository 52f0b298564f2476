"""CVAT for images 1.1. It has no predictions, so those get labels of their own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from probe_assets.catalogue.review.item import NOT_FOR_TRAINING, Box, Item, class_names, field_names
from probe_assets.core.errors import printable

_FAILURE = "probe-failure"
_PREDICTED = "predicted {}"
_EDGES = ("xtl", "ytl", "xbr", "ybr")


def write_cvat(items: Sequence[Item], folder: Path) -> None:
    root = Element("annotations")
    _add_texts(root, {"version": "1.1"})
    task = SubElement(SubElement(root, "meta"), "task")
    _add_texts(task, {"name": "probe-failures", "size": len(items), "mode": "annotation"})
    labels = SubElement(task, "labels")
    for name in class_names(items):
        _declare(labels, name, "rectangle", {"failed": "checkbox"})
        _declare(
            labels, _PREDICTED.format(name), "rectangle", {"confidence": "text", "among": "text"}
        )
    _declare(labels, _FAILURE, "tag", dict.fromkeys(field_names(items), "text"))
    _declare(labels, NOT_FOR_TRAINING, "tag", {})
    root.extend(_image(number, item) for number, item in enumerate(items))
    indent(root)
    ElementTree(root).write(folder / "annotations.xml", encoding="utf-8", xml_declaration=True)


def _declare(labels: Element, name: str, shape: str, inputs: Mapping[str, str]) -> None:
    label = SubElement(labels, "label")
    _add_texts(label, {"name": name, "type": shape})
    attributes = SubElement(label, "attributes")
    for key, kind in inputs.items():
        default = "false" if kind == "checkbox" else ""
        texts = {"name": key, "mutable": False, "input_type": kind}
        values = {"default_value": default, "values": default}
        _add_texts(SubElement(attributes, "attribute"), texts | values)


def _image(number: int, item: Item) -> Element:
    size = {"width": str(item.width), "height": str(item.height)}
    image = Element("image", size, id=str(number), name=item.file_name)
    for box in item.labels:
        _add_attributes(_box(image, box, box.class_name), {"failed": str(box.failed).lower()})
    for name, boxes in item.predictions.items():
        for box in boxes:
            shape = _box(image, box, _PREDICTED.format(box.class_name))
            _add_attributes(shape, {"confidence": box.confidence, "among": name})
    _add_attributes(SubElement(image, "tag", label=_FAILURE), item.fields)
    if not item.for_training:
        SubElement(image, "tag", label=NOT_FOR_TRAINING)
    return image


def _box(image: Element, box: Box, label: str) -> Element:
    edges = dict(zip(_EDGES, map(str, box.xyxy), strict=True))
    source = "manual" if box.confidence is None else "auto"
    return SubElement(image, "box", edges, label=printable(label), source=source, occluded="0")


def _add_texts(parent: Element, texts: Mapping[str, object]) -> None:
    """XML cannot hold control characters, so they are spelt out."""
    for tag, text in texts.items():
        SubElement(parent, tag).text = printable(str(text))


def _add_attributes(shape: Element, values: Mapping[str, object]) -> None:
    for name, value in values.items():
        SubElement(shape, "attribute", name=name).text = printable(str(value))
