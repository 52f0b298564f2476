"""COCO JSON: one file, or one a split, with every field that changes what a box means."""

import contextlib
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pycocotools.mask import frPyObjects, toBbox  # type: ignore[import-untyped]

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_names import split_named_in, split_of_folder, splits_named_in
from probe_assets.datasets.formats import values
from probe_assets.datasets.formats.class_names import checked_names
from probe_assets.datasets.formats.documents import Documents
from probe_assets.datasets.formats.values import Record, as_list, as_record, corners
from probe_assets.datasets.listing import EXPORT_AGAIN, Corners, Labels, Listing, RawBox

_LAYOUT = "Write `[x, y, width, height]` in pixels."
_UNREAD_FIELDS = (
    ("angle|theta|yaw|r_?b?box|obb", "be a rotation", "Make `bbox` the object's upright box."),
    ("b?box_?(format|type)|box_mode|normali[sz]ed", "say how to read `bbox`", _LAYOUT),
    ("(is_?)?group_?of|is_crowd|is_?ignored?", "mark a crowd", "Set `iscrowd` to 1 if it does."),
)


def is_coco(content: Any) -> bool:
    """Captions, panoptic segments and lists of unlabelled images have much the same structure."""
    sections = as_record(content)
    first = next(iter(values.as_records(sections.get("annotations"))), {})
    is_other_task = bool({"caption", "segments_info"} & set(first))
    return {"images", "annotations"} <= set(sections) and not is_other_task


def split_of_file(path: Path, folder: Path) -> str | None:
    """`train_val.json` is neither."""
    named = set(splits_named_in(path.stem))
    return split_of_folder(path, folder) or (named.pop() if len(named) == 1 else None)


def read_coco(files: Documents, listing: Listing) -> None:
    for path, content in files.items():
        _refuse_incomplete(content, path)
        names = _merge_categories(content, path, listing.names)
        split = split_of_file(path, listing.index.folder)
        file_names = {_id(image["id"]): _file_name(image) for image in content["images"]}
        # By name, so that an image that is listed twice loses no box.
        annotations = defaultdict(list)
        for annotation in content["annotations"]:
            annotations[file_names.get(_id(annotation.get("image_id")))].append(annotation)
        whole_file = Labels(path)
        _check_fields(content["annotations"], whole_file)
        for image_id in sorted({_id(stray.get("image_id")) for stray in annotations[None]}):
            whole_file.fail(f"annotations refer to image {image_id}, which `images` does not list")
        with listing.problems.about(split):
            listing.problems += whole_file.problems
        for image in content["images"]:
            labels = Labels(path, values.parse_size(image.get("width"), image.get("height")))
            _add(annotations[name := _file_name(image)], name, names, labels)
            stated = split_named_in(str(image.get("split") or image.get("subset")))
            listing.add(labels, name, split or stated)
    listing.names = checked_names(listing.names, next(iter(files)))


def _file_name(image: Record) -> str:
    return str(image.get("file_name") or image.get("coco_url") or image.get("path"))


def _id(identifier: object) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(identifier, float) and identifier.is_integer():
        return str(int(identifier))
    return str(identifier).strip()


def _refuse_incomplete(content: Any, path: Path) -> None:
    for section in ("images", "annotations", "categories"):
        records = as_record(content).get(section)
        if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
            raise ProbeError(path, f"has no COCO `{section}` list", EXPORT_AGAIN)
    for section in ("images", "categories"):
        seen = {_id(None)}
        for record in content[section]:
            if (key := _id(record.get("id"))) in seen:
                cause = f"`{section}` has a missing or repeated id ({key})"
                raise ProbeError(path, cause, EXPORT_AGAIN)
            seen.add(key)


def _merge_categories(
    content: dict[str, list[Record]], path: Path, names: dict[int, str]
) -> dict[str, str]:
    """Add this file's classes to `names`, and return them by its own ids, which may differ."""
    used = {_id(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {str(category.get("supercategory")) for category in content["categories"]}
    written = {
        _id(category["id"]): "" if category.get("name") is None else str(category["name"])
        for category in content["categories"]
        # Roboflow lists the project itself as a category that has no boxes.
        if _id(category["id"]) in used
        or not (category.get("supercategory") == "none" and str(category.get("name")) in parents)
    }
    known, own = set(map(name_key, names.values())), checked_names(written, path)
    for class_id, name in own.items():
        if name_key(name) not in known:
            names[max(names) + 1 if class_id in names else class_id] = name
    return {str(class_id): name for class_id, name in own.items()}


def _add(annotations: list[Record], image: str, names: dict[str, str], labels: Labels) -> None:
    """`names` are by the file's own category ids."""
    for position, annotation in enumerate(annotations):
        which = f"annotation {annotation.get('id', position)} of {image}"
        xyxy, name = _box(annotation), names.get(_id(annotation.get("category_id")), "")
        if flag := _region_flag(annotation):
            cause = f"{which} is a crowd or a region to ignore (`{flag}`), so it is not used"
            labels.warn("crowd", cause, f"If it is one object, set `{flag}` to 0.")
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


def _check_fields(annotations: list[Record], labels: Labels) -> None:
    """What shows only in a file as a whole."""
    fields = {key for one in annotations for key in (*one, *as_record(one.get("attributes")))}
    if fields & {"score", "confidence"}:
        labels.warn_of_score()
    for field in sorted(fields):
        for pattern, meaning, remedy in _UNREAD_FIELDS:
            if re.fullmatch(pattern, field, re.I):
                cause = f"has a field `{field}`, which may {meaning}, and is not used"
                labels.warn("unused_field", cause, remedy)
    if annotations and all(map(_has_area_of_corners, annotations)):
        cause = "each `area` shows that its `bbox` holds two corners, not a width and a height"
        labels.fail(cause, _LAYOUT)


def _has_area_of_corners(annotation: Record) -> bool:
    match values.parse_numbers([*as_list(annotation.get("bbox")), annotation.get("area")]):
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
    return next(
        (f for f in flags if fields.get(f) is True or values.parse_whole(fields.get(f))), None
    )


def _box(annotation: Record) -> Corners | None:
    written, outline = annotation.get("bbox"), annotation.get("segmentation")
    if not written or written == [0, 0, 0, 0]:
        found = values.around_points(values.flattened(outline)) or _around_mask(as_record(outline))
        return found or corners(as_list(written))
    if not (numbers := corners(as_list(written))):
        return None
    x, y, width, height = numbers
    # CVAT keeps a turned rectangle's unturned box, and its angle about the centre.
    rotation = as_record(annotation.get("attributes")).get("rotation", annotation.get("rotation"))
    degrees = values.parse_number(rotation) or 0
    match str(annotation.get("bbox_mode", "XYWH_ABS")).rpartition(".")[2]:  # Detectron2's.
        case "0" | "XYXY_ABS":
            return corners(numbers, degrees)
        case "1" | "XYWH_ABS":
            return corners((x, y, x + width, y + height), degrees)
    return None


def _around_mask(mask: Record) -> Corners | None:
    """Of run lengths, compressed or not."""
    size = [
        int(side) for side in values.parse_numbers(as_list(mask.get("size"))) if 1 <= side < 2**16
    ]
    if len(size) != 2 or not (counts := mask.get("counts")):
        return None
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        runs = {"size": size, "counts": counts}
        x, y, width, height = toBbox(runs if isinstance(counts, str) else frPyObjects(runs, *size))
        return corners((x, y, x + width, y + height))
    return None
