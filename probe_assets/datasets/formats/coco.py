"""COCO JSON: one file, or one a split."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import split_named_in, split_of_folder, splits_named_in
from probe_assets.datasets.formats.class_names import checked_names
from probe_assets.datasets.formats.coco_boxes import check_fields, id_key, read_labels
from probe_assets.datasets.formats.json_files import Record, as_record, as_records
from probe_assets.datasets.listing import EXPORT_AGAIN, Entry, Listing
from probe_assets.datasets.problems import Problems

_SECTIONS = ("images", "annotations", "categories")


class _Mention(NamedTuple):
    """What one file says of one image."""

    file: Path
    image: Record
    annotations: list[Record]
    names: dict[str, str]


def is_coco(content: Any) -> bool:
    """Captions, panoptic segments and lists of unlabelled images have much the same structure."""
    sections = as_record(content)
    first = next(iter(as_records(sections.get("annotations"))), {})
    is_other_task = bool({"caption", "segments_info"} & set(first))
    return {"images", "annotations"} <= set(sections) and not is_other_task


def split_of_file(path: Path, index: FileIndex) -> str | None:
    """`train_val.json` is neither."""
    named = set(splits_named_in(path.stem))
    return split_of_folder(path, index.folder) or (named.pop() if len(named) == 1 else None)


def list_coco(files: dict[Path, Any], index: FileIndex, problems: Problems) -> Listing:
    names: dict[int, str] = {}
    mentions: dict[Path, dict[str | None, _Mention]] = defaultdict(dict)
    for path, content in files.items():
        _refuse_incomplete(content, path)
        own_names = _merge_categories(content, path, names)
        annotations = defaultdict(list)
        for annotation in content["annotations"]:
            annotations[id_key(annotation.get("image_id"))].append(annotation)
        with problems.about(split := split_of_file(path, index)):
            check_fields(content["annotations"], path, problems)
            for image in content["images"]:
                mention = _Mention(path, image, annotations.pop(id_key(image["id"]), []), own_names)
                written = image.get("file_name") or image.get("coco_url") or image.get("path")
                with problems.collecting("missing_image"):
                    found = index.find_image(str(written), path, problems)
                    if earlier := mentions[found].get(split):
                        mention = _reconciled(earlier, mention, problems)
                    mentions[found][split] = mention
            for image_id in annotations:
                cause = f"annotations refer to image {image_id}, which `images` does not list"
                problems.fail("bad_label", path, cause, EXPORT_AGAIN)
    entries = [
        Entry(image, split or _stated_split(mention.image), read_labels(*mention))
        for image, by_split in mentions.items()
        for split, mention in by_split.items()
        # A splitting script leaves the whole set's file beside those that it cut from it.
        if split or len(by_split) == 1
    ]
    return Listing(index.folder, "coco", checked_names(names, next(iter(files))), entries)


def _stated_split(image: Record) -> str | None:
    return split_named_in(str(image.get("split") or image.get("subset")))


def _reconciled(earlier: _Mention, later: _Mention, problems: Problems) -> _Mention:
    """An image that one split lists twice counts once, and loses no box."""

    def boxes(mention: _Mention) -> list[str]:
        return sorted(
            repr((one.get("bbox"), name_key(mention.names.get(id_key(one.get("category_id")), ""))))
            for one in mention.annotations
        )

    name = later.image.get("file_name")
    cause = f"lists {name!r} again, after {earlier.file.name}"
    if (earlier.file, earlier.image.get("file_name")) == (later.file, name):
        later = later._replace(annotations=later.annotations + earlier.annotations)
    elif not later.annotations:
        later = earlier
    elif earlier.annotations and boxes(earlier) != boxes(later):
        remedy = "Name the file that is right, or move the other away."
        problems.fail("bad_label", later.file, f"{cause}, with other boxes", remedy)
        return later
    problems.warn("repeated_image", later.file, f"{cause}; it counts once", "Remove the repeat.")
    return later


def _refuse_incomplete(content: Any, path: Path) -> None:
    for section in _SECTIONS:
        records = as_record(content).get(section)
        if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
            raise ProbeError(path, f"has no COCO `{section}` list", EXPORT_AGAIN)
    for section in ("images", "categories"):
        seen = {id_key(None)}
        for record in content[section]:
            if (key := id_key(record.get("id"))) in seen:
                cause = f"`{section}` has a missing or repeated id ({key})"
                raise ProbeError(path, cause, EXPORT_AGAIN)
            seen.add(key)


def _merge_categories(
    content: dict[str, list[Record]], path: Path, names: dict[int, str]
) -> dict[str, str]:
    """Add this file's classes to `names`, and return them by its own ids, which may differ."""
    used = {id_key(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {str(category.get("supercategory")) for category in content["categories"]}
    written = {
        id_key(category["id"]): "" if category.get("name") is None else str(category["name"])
        for category in content["categories"]
        # Roboflow lists the project itself as a category that has no boxes.
        if id_key(category["id"]) in used
        or not (category.get("supercategory") == "none" and str(category.get("name")) in parents)
    }
    known, own = set(map(name_key, names.values())), checked_names(written, path)
    for class_id, name in own.items():
        if name_key(name) not in known:
            names[max(names) + 1 if class_id in names else class_id] = name
    return {str(class_id): name for class_id, name in own.items()}
