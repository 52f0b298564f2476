"""CVAT's own XML, for images or for the frames of a video."""

import re
from pathlib import Path

from probe_assets.core import limits
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import split_named_in
from probe_assets.datasets.formats.named_boxes import LabelledImages
from probe_assets.datasets.formats.numbers import (
    parse_number,
    parse_numbers,
    parse_size,
    parse_whole,
)
from probe_assets.datasets.formats.shapes import around_ellipse, around_points, corners
from probe_assets.datasets.formats.xml_files import Element, line_of, read_xml, text_at
from probe_assets.datasets.listing import Labels, Listing
from probe_assets.datasets.problems import Problems


def list_cvat(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    images, declared = LabelledImages(index, problems), []
    for path in files:
        root = read_xml(path, limits.ANNOTATIONS_FILE_BYTES)
        declared += [
            text_at(label, "name")
            for label in root.iterfind("meta//label")
            if text_at(label, "type") != "tag" and label.find("parent") is None
        ]
        for image in root.iterfind("image"):
            name, subset = image.get("name", ""), image.get("subset", "")
            labels = Labels(path, parse_size(image.get("width"), image.get("height")))
            for shape in image:
                _add(shape, shape.get("label"), labels)
            split = split_named_in(subset, path.stem)
            images.attach(labels, f"{subset}/{name}" if subset else name, split=split)
        for (subset, number), labels in _frames(root, path).items():
            name = f"{subset}/frame_{number:06}".lstrip("/")
            images.attach(labels, name, split=split_named_in(subset))
    return images.listing("cvat", declared=declared)


def _frames(root: Element, path: Path) -> dict[tuple[str, int], Labels]:
    """A track has a shape on every frame, and one marked `outside` where its object has left."""
    frames: dict[tuple[str, int], Labels] = {}
    for track in root.iterfind("track"):
        for shape in track:
            number = parse_whole(shape.get("frame"))
            if number is not None and shape.get("outside") != "1":
                labels = frames.setdefault((track.get("subset", ""), number), Labels(path))
                _add(shape, track.get("label"), labels)
    return frames


def _add(shape: Element, name: str | None, labels: Labels) -> None:
    def numbers(*keys: str) -> list[float]:
        return parse_numbers(map(shape.get, keys))

    degrees, line = parse_number(shape.get("rotation")) or 0, line_of(shape)
    match shape.tag, numbers("cx", "cy", "rx", "ry"), numbers("left", "top", "width", "height"):
        case "box", _, _:
            labels.add(name, corners(numbers("xtl", "ytl", "xbr", "ybr"), degrees), line)
        case "polygon", _, _:
            labels.add(name, around_points(re.split("[,;]", shape.get("points", ""))), line)
        case "ellipse", [x, y, radius_x, radius_y], _:
            labels.add(name, around_ellipse(x, y, radius_x, radius_y, degrees), line)
        case "mask", _, [x, y, width, height]:
            labels.add(name, (x, y, x + width, y + height), line)
        case kind, _, _ if kind != "tag":
            labels.leave_out(kind, line)
