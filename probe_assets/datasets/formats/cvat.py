"""CVAT's own XML, for images or for the frames of a video."""

import re
from pathlib import Path

from probe_assets.core import limits
from probe_assets.datasets.file_names import split_named_in
from probe_assets.datasets.formats import values
from probe_assets.datasets.formats.documents import Documents, Element, line_of, read_xml, text_at
from probe_assets.datasets.listing import Labels, Listing


def read_cvat(files: Documents, listing: Listing) -> None:
    declared = []
    for path in [path for path in files if not listing.index.is_derived(path)] or files:
        root = read_xml(path, limits.ANNOTATIONS_FILE_BYTES)
        declared += [
            text_at(label, "name")
            for label in root.iterfind("meta//label")
            if text_at(label, "type") != "tag" and label.find("parent") is None
        ]
        for image in root.iterfind("image"):
            name, subset = image.get("name", ""), image.get("subset", "")
            labels = Labels(path, values.parse_size(image.get("width"), image.get("height")))
            for shape in image:
                _add(shape, shape.get("label"), labels)
            split = split_named_in(subset, path.stem)
            listing.add(labels, f"{subset}/{name}" if subset else name, split)
        for (subset, number), labels in _frames(root, path).items():
            name = f"{subset}/frame_{number:06}".lstrip("/")
            listing.add(labels, name, split_named_in(subset))
    listing.name_classes(declared)


def _frames(root: Element, path: Path) -> dict[tuple[str, int], Labels]:
    """A track has a shape on every frame, and one marked `outside` where its object has left."""
    frames: dict[tuple[str, int], Labels] = {}
    for track in root.iterfind("track"):
        for shape in track:
            number = values.parse_whole(shape.get("frame"))
            if number is not None and shape.get("outside") != "1":
                labels = frames.setdefault((track.get("subset", ""), number), Labels(path))
                _add(shape, track.get("label"), labels)
    return frames


def _add(shape: Element, name: str | None, labels: Labels) -> None:
    def numbers(*keys: str) -> list[float]:
        return values.parse_numbers(map(shape.get, keys))

    degrees, line = values.parse_number(shape.get("rotation")) or 0, line_of(shape)
    match shape.tag, numbers("cx", "cy", "rx", "ry"), numbers("left", "top", "width", "height"):
        case "box", _, _:
            labels.add(name, values.corners(numbers("xtl", "ytl", "xbr", "ybr"), degrees), line)
        case "polygon", _, _:
            labels.add(name, values.around_points(re.split("[,;]", shape.get("points", ""))), line)
        case "ellipse", [x, y, radius_x, radius_y], _:
            labels.add(name, values.around_ellipse(x, y, radius_x, radius_y, degrees), line)
        case "mask", _, [x, y, width, height]:
            labels.add(name, (x, y, x + width, y + height), line)
        case kind, _, _ if kind != "tag":
            labels.leave_out(kind, line)
