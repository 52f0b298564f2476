"""LabelMe and AnyLabeling: a JSON file an image."""

import math
from typing import Any

from probe_assets.core.text_files import name_key
from probe_assets.datasets.formats import values
from probe_assets.datasets.formats.documents import Documents
from probe_assets.datasets.formats.values import Record
from probe_assets.datasets.listing import Corners, Labels, Listing

_OUTLINES = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "quadrilateral")


def is_labelme(content: Any) -> bool:
    return isinstance(values.as_record(content).get("shapes"), list)


def read_labelme(files: Documents, listing: Listing) -> None:
    found = []
    for path, content in files.items():
        size_wh = values.parse_size(content.get("imageWidth"), content.get("imageHeight"))
        labels = Labels(path, size_wh)
        for shape in _with_parts_joined(values.as_records(content["shapes"])):
            _add(shape, labels)
        found.append((labels, str(content.get("imagePath") or "")))
    listing.add_each(found)
    listing.name_classes()


def _with_parts_joined(shapes: list[Record]) -> list[Record]:
    """Polygons of one class and one `group_id` are the visible parts of one object."""
    objects: dict[object, Record] = {}
    for position, shape in enumerate(shapes):
        kind, group = name_key(str(shape.get("shape_type") or "polygon")), shape.get("group_id")
        is_part = kind == "polygon" and group is not None
        key = repr((shape.get("label"), group)) if is_part else position
        joined = objects.setdefault(key, shape | {"shape_type": kind, "points": []})
        joined["points"] += values.flattened(shape.get("points"))
    return list(objects.values())


def _add(shape: Record, labels: Labels) -> None:
    xyxy: Corners | None
    match shape["shape_type"], values.parse_numbers(shape["points"]):
        case "circle", [x, y, edge_x, edge_y]:
            radius = math.dist((x, y), (edge_x, edge_y))
            xyxy = values.around_ellipse(x, y, radius, radius, 0)
        case kind, points if kind in _OUTLINES:
            xyxy = values.around_points(points)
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
        labels.warn_of_score()
