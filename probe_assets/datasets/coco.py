"""COCO JSON: one file, or one a split."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key, read_text
from probe_assets.datasets.class_names import checked_names
from probe_assets.datasets.file_index import FileIndex, split_named_in, split_of_folder
from probe_assets.datasets.listing import Entry, Listing, RawBox, RawLabels, refuse_too_many
from probe_assets.datasets.numbers import parse_number, parse_whole
from probe_assets.datasets.problems import Problems

Record = dict[str, Any]
_SECTIONS = ("images", "annotations", "categories")
_EXPORT_AGAIN = "Mend it, or export the dataset again."


def looks_like_coco(path: Path) -> bool:
    """Judged by name or by a glimpse, so that a damaged file is still taken, and explained."""
    name = path.name.lower()
    if name.startswith(("captions_", "person_keypoints_")):
        return False
    with path.open("rb") as file:
        glimpse = file.read(1 << 16).replace(b"\x00", b"")
    keys = (b'"categories"', b'"file_name"', b'"category_id"')
    return any(key in glimpse for key in keys) or "coco" in name or name.startswith("instances_")


def list_coco(files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    names: dict[int, str] = {}
    entries = []
    for path in files:
        content = _load(path)
        class_ids = _merge_categories(content, path, names)
        annotations = defaultdict(list)
        for annotation in content["annotations"]:
            annotations[_key(annotation.get("image_id"))].append(annotation)
        _refuse_repeats(content["images"], "images", path)
        split = split_of_folder(path, index.folder) or split_named_in(path.stem)
        for image in content["images"]:
            read = partial(_labels, path, image, annotations.pop(_key(image["id"]), []), class_ids)
            with problems.collecting("missing_image"):
                found = index.find_image(str(image.get("file_name")), path)
                entries.append(Entry(found, split or split_of_folder(found, index.folder), read))
        for image_id in annotations:
            cause = f"annotations refer to image {image_id}, which `images` does not list"
            problems.fail("bad_label", path, cause, _EXPORT_AGAIN)
    return Listing(index.folder, "coco", checked_names(names, files[0]), entries)


def _load(path: Path) -> dict[str, list[Record]]:
    try:
        content = json.loads(read_text(path, limits.COCO_FILE_BYTES))
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg})"
        raise ProbeError(f"{path}:{error.lineno}", cause, _EXPORT_AGAIN) from error
    except (RecursionError, ValueError) as error:
        raise ProbeError(
            path, "has too deep a nesting or too long a number", _EXPORT_AGAIN
        ) from error
    for section in _SECTIONS:
        records = content.get(section) if isinstance(content, dict) else None
        if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
            raise ProbeError(path, f"has no COCO `{section}` list", _EXPORT_AGAIN)
    return {section: content[section] for section in _SECTIONS}


def _key(identifier: object) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(identifier, float) and identifier.is_integer():
        return str(int(identifier))
    return str(identifier).strip()


def _refuse_repeats(records: list[Record], section: str, path: Path) -> None:
    seen = {_key(None)}
    for record in records:
        if (key := _key(record.get("id"))) in seen:
            raise ProbeError(
                path, f"`{section}` has a missing or repeated id ({key})", _EXPORT_AGAIN
            )
        seen.add(key)


def _merge_categories(
    content: dict[str, list[Record]], path: Path, names: dict[int, str]
) -> dict[str, int]:
    """Add this file's classes to `names`, and map its ids to theirs: splits may number apart."""
    _refuse_repeats(content["categories"], "categories", path)
    used = {_key(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {str(category.get("supercategory")) for category in content["categories"]}
    written = {
        _key(category["id"]): str(category.get("name") or "")
        for category in content["categories"]
        # Roboflow lists the project itself as a category that has no boxes.
        if _key(category["id"]) in used
        or not (category.get("supercategory") == "none" and str(category.get("name")) in parents)
    }
    known = {name_key(name): class_id for class_id, name in names.items()}
    class_ids = {}
    for own_id, name in checked_names(written, path).items():
        class_id = known.get(name_key(name), max(names) + 1 if own_id in names else own_id)
        names.setdefault(class_id, name)
        class_ids[str(own_id)] = class_id
    return class_ids


def _labels(
    path: Path,
    image: Record,
    annotations: list[Record],
    class_ids: dict[str, int],
    problems: Problems,
) -> RawLabels:
    refuse_too_many(len(annotations), path)
    boxes, crowds = [], []
    for position, annotation in enumerate(annotations):
        which = f"annotation {annotation.get('id', position)} of {image.get('file_name')}"
        bbox = annotation.get("bbox")
        numbers = [parse_number(value) for value in bbox] if isinstance(bbox, list) else []
        xywh = [number for number in numbers if number is not None]
        class_id = class_ids.get(_key(annotation.get("category_id")))
        if annotation.get("iscrowd") is True or parse_whole(annotation.get("iscrowd")):
            cause = f"{which} is a crowd, not one object, so it is not used"
            problems.warn("crowd", path, cause, "Label its objects one by one to use them.")
            if len(xywh) == 4:
                crowds.append((xywh[0], xywh[1], xywh[0] + xywh[2], xywh[1] + xywh[3]))
        elif len(xywh) != 4 or len(numbers) != 4:
            cause = f"{which} has no `bbox` of four numbers"
            problems.fail("bad_label", path, cause, "Write `[x, y, width, height]` in pixels.")
        elif class_id is None:
            cause = f"{which} has a `category_id` that `categories` does not list"
            problems.fail("bad_label", path, cause, _EXPORT_AGAIN)
        else:
            x, y, width, height = xywh
            boxes.append(RawBox((x, y, x + width, y + height), class_id, position))
    wide, high = parse_number(image.get("width")), parse_number(image.get("height"))
    size_wh = (wide, high) if wide and high else None
    return RawLabels(path, boxes, stated_size_wh=size_wh, crowds=crowds)
