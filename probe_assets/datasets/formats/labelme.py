"""LabelMe and AnyLabeling: a JSON file an image."""

import math
from pathlib import Path
from typing import Any

from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.formats.json_files import Record, as_record, as_records, flattened
from probe_assets.datasets.formats.named_boxes import LabelledImages
from probe_assets.datasets.formats.numbers import parse_numbers, parse_size
from probe_assets.datasets.formats.shapes import around_ellipse, around_points
from probe_assets.datasets.listing import Corners, Labels, Listing, warn_of_score
from probe_assets.datasets.problems import Problems

_OUTLINES = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "quadrilateral")


def is_labelme(content: Any) -> bool:
    return isinstance(as_record(content).get("shapes"), list)


def list_labelme(files: dict[Path, Any], index: FileIndex, problems: Problems) -> Listing:
    images = LabelledImages(index, problems)
    for path, content in files.items():
        size_wh = parse_size(content.get("imageWidth"), content.get("imageHeight"))
        labels = Labels(path, size_wh)
        for shape in _with_parts_joined(as_records(content["shapes"])):
            _add(shape, labels)
        # The file's own name comes first: `imagePath` is stale after any renaming.
        names = [path.stem, str(content.get("imagePath") or "")]
        images.attach(labels, *(names if index.with_stem(path.stem) else names[::-1]))
    return images.listing("labelme", one_file_each=True)


def _with_parts_joined(shapes: list[Record]) -> list[Record]:
    """Polygons of one class and one `group_id` are the visible parts of one object."""
    objects: dict[object, Record] = {}
    for position, shape in enumerate(shapes):
        kind, group = name_key(str(shape.get("shape_type") or "polygon")), shape.get("group_id")
        is_part = kind == "polygon" and group is not None
        key = repr((shape.get("label"), group)) if is_part else position
        joined = objects.setdefault(key, shape | {"shape_type": kind, "points": []})
        joined["points"] += flattened(shape.get("points"))
    return list(objects.values())


def _add(shape: Record, labels: Labels) -> None:
    xyxy: Corners | None
    match shape["shape_type"], parse_numbers(shape["points"]):
        case "circle", [x, y, edge_x, edge_y]:
            radius = math.dist((x, y), (edge_x, edge_y))
            xyxy = around_ellipse(x, y, radius, radius, 0)
        case kind, points if kind in _OUTLINES:
            xyxy = around_points(points)
        case kind, _:
            labels.leave_out(kind)
            return
    if shape.get("label") == "__ignore__" and xyxy:
        labels.crowds.append(("", xyxy))
        cause = "has an `__ignore__` region, which is not one object, so it is not used"
        labels.warn("crowd", cause, "Label its objects to use them.")
        return
    labels.add(shape.get("label"), xyxy)
    if shape.get("score") is not None:
        warn_of_score(labels.file, labels.problems)
