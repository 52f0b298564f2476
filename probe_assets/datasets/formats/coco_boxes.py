"""The annotations of one image in a COCO file, with every field that changes what a box means."""

import contextlib
import math
import re
from pathlib import Path

from pycocotools.mask import frPyObjects, toBbox  # type: ignore[import-untyped]

from probe_assets.datasets.formats.json_files import Record, as_list, as_record, flattened
from probe_assets.datasets.formats.numbers import (
    parse_number,
    parse_numbers,
    parse_size,
    parse_whole,
)
from probe_assets.datasets.formats.shapes import around_points, corners
from probe_assets.datasets.listing import Corners, Labels, RawBox, warn_of_score
from probe_assets.datasets.problems import Problems

_LAYOUT = "Write `[x, y, width, height]` in pixels."
_UNREAD_FIELDS = (
    ("angle|theta|yaw|r_?b?box|obb", "be a rotation", "Make `bbox` the object's upright box."),
    ("b?box_?(format|type)|box_mode|normali[sz]ed", "say how to read `bbox`", _LAYOUT),
    ("(is_?)?group_?of|is_crowd|is_?ignored?", "mark a crowd", "Set `iscrowd` to 1 if it does."),
)


def id_key(identifier: object) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(identifier, float) and identifier.is_integer():
        return str(int(identifier))
    return str(identifier).strip()


def read_labels(
    path: Path, image: Record, annotations: list[Record], names: dict[str, str]
) -> Labels:
    """`names` are by the file's own category ids."""
    labels = Labels(path, parse_size(image.get("width"), image.get("height")))
    for position, annotation in enumerate(annotations):
        which = f"annotation {annotation.get('id', position)} of {image.get('file_name')}"
        xyxy, name = _box(annotation), names.get(id_key(annotation.get("category_id")), "")
        if flag := _region_flag(annotation):
            cause = f"{which} is a crowd or a region to ignore (`{flag}`), so it is not used"
            labels.warn(
                "crowd", cause, f"If it is one object, such as one mask, set `{flag}` to 0."
            )
            labels.crowds += [(name, xyxy)] if xyxy else []
        elif xyxy is None:
            cause = f"{which} has no `bbox` of four numbers, and no outline to take one from"
            if len(as_list(annotation.get("bbox"))) == 5:
                cause = f"{which} has a `bbox` of five numbers; a rotation there is not read"
            labels.fail(cause, _LAYOUT)
        elif not name:
            labels.fail(f"{which} has a `category_id` that `categories` does not list")
        else:
            labels.boxes.append(RawBox(name, xyxy, position, None))
    return labels


def check_fields(annotations: list[Record], path: Path, problems: Problems) -> None:
    """What shows only in a file as a whole."""
    fields = {key for one in annotations for key in (*one, *as_record(one.get("attributes")))}
    if fields & {"score", "confidence"}:
        warn_of_score(path, problems)
    for field in sorted(fields):
        for pattern, meaning, remedy in _UNREAD_FIELDS:
            if re.fullmatch(pattern, field, re.I):
                cause = f"has a field `{field}`, which may {meaning}, and is not used"
                problems.warn("unused_field", path, cause, remedy)
    if annotations and all(map(_has_area_of_corners, annotations)):
        cause = "each `area` shows that its `bbox` holds two corners, not a width and a height"
        problems.fail("bad_label", path, cause, _LAYOUT)


def _has_area_of_corners(annotation: Record) -> bool:
    match parse_numbers([*as_list(annotation.get("bbox")), annotation.get("area")]):
        case [x1, y1, x2, y2, area] if "bbox_mode" not in annotation and x2 > x1 and y2 > y1:
            is_close = math.isclose(area, (x2 - x1) * (y2 - y1), rel_tol=1e-3)
            return is_close and not math.isclose(area, x2 * y2, rel_tol=1e-2)
    return False


def _region_flag(annotation: Record) -> str | None:
    # CVAT, known by its `occluded`, sets `iscrowd` on every brush mask, though each is one object.
    is_mask = "counts" in as_record(annotation.get("segmentation"))
    is_brushed = is_mask and "occluded" in as_record(annotation.get("attributes"))
    flags = ("ignore",) if is_brushed else ("iscrowd", "ignore")
    fields = as_record(annotation.get("attributes")) | annotation
    return next((f for f in flags if fields.get(f) is True or parse_whole(fields.get(f))), None)


def _box(annotation: Record) -> Corners | None:
    written, outline = annotation.get("bbox"), annotation.get("segmentation")
    if not written or written == [0, 0, 0, 0]:
        found = around_points(flattened(outline)) or _around_mask(as_record(outline))
        return found or corners(as_list(written))
    if not (numbers := corners(as_list(written))):
        return None
    x, y, width, height = numbers
    # CVAT keeps a turned rectangle's unturned box, and its angle about the centre.
    rotation = as_record(annotation.get("attributes")).get("rotation", annotation.get("rotation"))
    degrees = parse_number(rotation) or 0
    match str(annotation.get("bbox_mode", "XYWH_ABS")).rpartition(".")[2]:  # Detectron2's.
        case "0" | "XYXY_ABS":
            return corners(numbers, degrees)
        case "1" | "XYWH_ABS":
            return corners((x, y, x + width, y + height), degrees)
    return None


def _around_mask(mask: Record) -> Corners | None:
    """Of run lengths, compressed or not."""
    size = [int(side) for side in parse_numbers(as_list(mask.get("size"))) if 1 <= side < 2**16]
    if len(size) != 2 or not (counts := mask.get("counts")):
        return None
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        runs = {"size": size, "counts": counts}
        x, y, width, height = toBbox(runs if isinstance(counts, str) else frPyObjects(runs, *size))
        return corners((x, y, x + width, y + height))
    return None
