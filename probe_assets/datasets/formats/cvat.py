"""CVAT's own XML, for images or for the frames of a video."""

import re
from collections.abc import Iterator
from pathlib import Path

from probe_assets.core import limits
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import split_named_in
from probe_assets.datasets.formats.named_boxes import Annotation, Annotations
from probe_assets.datasets.formats.shapes import around_ellipse, around_points, corners
from probe_assets.datasets.formats.xml_files import Element, read_xml
from probe_assets.datasets.listing import Listing
from probe_assets.datasets.numbers import parse_number, parse_numbers, parse_size, parse_whole
from probe_assets.datasets.problems import Problems


def list_cvat(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    annotations, declared = Annotations(index, problems), []
    for path in files:
        root = read_xml(path, limits.ANNOTATIONS_FILE_BYTES)
        declared += [
            label.text_at("name")
            for meta in root.all("meta")
            for label in meta.descendants()
            if label.tag == "label" and label.text_at("type") != "tag" and not label.all("parent")
        ]
        for image in root.all("image"):
            name, subset = image.attributes.get("name", ""), image.attributes.get("subset", "")
            size_wh = parse_size(image.attributes.get("width"), image.attributes.get("height"))
            annotation = Annotation(path, size_wh, split_named_in(subset, path.stem))
            for shape in image.children:
                _add(shape, shape.attributes.get("label"), annotation)
            annotations.attach(annotation, f"{subset}/{name}" if subset else name)
        for name, annotation in _frames(root, path):
            annotations.attach(annotation, name)
    return annotations.listing("cvat", declared=declared)


def _frames(root: Element, path: Path) -> Iterator[tuple[str, Annotation]]:
    """A track has a shape on every frame, and one marked `outside` where its object has left."""
    frames: dict[str, Annotation] = {}
    for track in root.all("track"):
        subset = track.attributes.get("subset", "")
        for shape in track.children:
            number = parse_whole(shape.attributes.get("frame"))
            if number is not None and shape.attributes.get("outside") != "1":
                name = f"{subset}/frame_{number:06}".lstrip("/")
                frame = frames.setdefault(name, Annotation(path, split=split_named_in(subset)))
                _add(shape, track.attributes.get("label"), frame)
    yield from frames.items()


def _add(shape: Element, label: str | None, annotation: Annotation) -> None:
    def numbers(*keys: str) -> list[float]:
        return parse_numbers(shape.attributes.get(key) for key in keys)

    degrees = parse_number(shape.attributes.get("rotation")) or 0
    match shape.tag, numbers("cx", "cy", "rx", "ry"), numbers("left", "top", "width", "height"):
        case "box", _, _:
            xyxy = corners(numbers("xtl", "ytl", "xbr", "ybr"), degrees)
        case "polygon", _, _:
            xyxy = around_points(re.split("[,;]", shape.attributes.get("points", "")))
        case "ellipse", [x, y, radius_x, radius_y], _:
            xyxy = around_ellipse(x, y, radius_x, radius_y, degrees)
        case "mask", _, [x, y, width, height]:
            xyxy = (x, y, x + width, y + height)
        case "tag", _, _:
            return
        case _:
            annotation.leave_out(shape.tag, shape.line)
            return
    annotation.add(label, xyxy, shape.line)
