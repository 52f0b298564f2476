"""Recognise a dataset's format from what is there."""

import difflib
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.datasets import file_names
from probe_assets.datasets.file_index import FileIndex, walk
from probe_assets.datasets.file_names import is_image, plain_name, words_in
from probe_assets.datasets.formats import coco, cvat, label_studio, labelme, ndjson, voc, yolo
from probe_assets.datasets.formats.archive import is_archive, unpacked
from probe_assets.datasets.formats.class_names import could_name_classes, is_names_file
from probe_assets.datasets.formats.documents import Documents, read_json
from probe_assets.datasets.formats.split_lists import assign_splits
from probe_assets.datasets.formats.video import VIDEO_SUFFIXES, could_be_video, list_video
from probe_assets.datasets.listing import Listing
from probe_assets.datasets.problems import raise_first_error
from probe_assets.datasets.side_files import glimpse, holds_boxes

_READERS = {
    "coco": coco.read_coco,
    "voc": voc.read_voc,
    "yolo": yolo.read_with_names_file,
    "cvat": cvat.read_cvat,
    "labelme": labelme.read_labelme,
    "label-studio": label_studio.read_label_studio,
    "ndjson": ndjson.read_ndjson,
}
"""The formats that are trained on come first, since they are often made from the others."""
_WHAT_DATA_IS = "Give a dataset's folder or archive, its data.yaml or annotations file, or a video."
_OTHER_COCO_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_")
_JSON_LABELS = re.compile(r'"(categories|file_name|category_id|shapes|original_width|annotations)"')


def list_dataset(data: Path) -> Listing:
    refuse_missing(data)
    data = Path(os.path.abspath(data))
    data = unpacked(data) if is_archive(data) else data
    listing, suffix = Listing(FileIndex(_folder_of(data))), Path(plain_name(data)).suffix
    if data.is_dir() and listing.index.folder != data:
        cause = "holds no images, so the folder above it is read"
        listing.problems.warn("near_name", data, cause, "Give that folder.")
    if data.is_dir() or suffix == ".data":
        _read_folder(listing)
    elif suffix in (".yaml", ".yml"):
        yolo.read_with_yaml(data, listing)
    else:
        content = read_json(data) if suffix == ".json" else None
        if (name := _format_of(data, content)) and name not in ("voc", "labelme"):
            _read(name, {data: content}, listing)
        elif could_be_video(data):
            return list_video(data, limits.VIDEO_FRAMES)
        else:
            raise ProbeError(data, "does not describe a dataset", _WHAT_DATA_IS)
    return listing


def without_images(data: Path, index: FileIndex) -> ProbeError:
    """The refusal of a folder that has no image, naming what it has instead."""
    cause = "holds no JPEG, PNG, BMP, TIFF, WebP, AVIF or JPEG 2000 image"
    for file in index.files:
        if file.suffix.lower() in file_names.UNSUPPORTED_IMAGE_SUFFIXES:
            return ProbeError(data, cause, f"Convert {file.name} and its like to JPEG or PNG.")
        if file.suffix.lower() in VIDEO_SUFFIXES or is_archive(file):
            return ProbeError(data, cause, f"To read {file.name}, give that file itself.")
    return ProbeError(data, cause, "Check the path.")


def refuse_missing(data: Path) -> None:
    if not os.path.exists(data):
        beside = os.listdir(data.parent) if os.path.isdir(data.parent) else []
        near = difflib.get_close_matches(data.name, beside, n=1, cutoff=0.75)
        remedy = f"Did you mean {data.with_name(near[0])}?" if near else _WHAT_DATA_IS
        raise ProbeError(data, "there is no such file or folder", remedy)


def _folder_of(data: Path) -> Path:
    """COCO keeps `annotations/` beside its images, and labelImg `classes.txt` in `labels/`."""
    folder = data if data.is_dir() else data.parent
    is_tucked_away = folder.name.lower() in ("annotations", "labels")
    if data.is_dir() and is_tucked_away:
        is_tucked_away = not any(map(is_image, walk(data))) and any(
            "image" in words_in(name) for name in os.listdir(data.parent)
        )
    return folder.parent if is_tucked_away else folder


def _format_of(file: Path, content: Any) -> str | None:
    """XML is judged by a glimpse, so that a damaged file is still taken, and explained."""
    match Path(plain_name(file)).suffix:
        case ".json" if coco.is_coco(content):
            return "coco"
        case ".json" if labelme.is_labelme(content):
            return "labelme"
        case ".json" if label_studio.is_label_studio(content):
            return "label-studio"
        case ".xml" if root := re.search(r"[<:]annotation(s?)[\s>]", glimpse(file)[:4096], re.I):
            return "cvat" if root[1] else "voc"
        case ".ndjson" if '"class_names"' in glimpse(file).partition("\n")[0]:
            return "ndjson"
    return "yolo" if could_name_classes(file) else None


def _read(name: str, files: Documents, listing: Listing) -> None:
    listing.format = name
    _READERS[name](files, listing)
    if name != "yolo":  # There the splits come first, since a list may name further images.
        assign_splits(listing)


def _read_folder(listing: Listing) -> None:
    index = listing.index
    if yaml_file := _dataset_yaml(index):
        listing.index = index if yaml_file.parent == index.folder else FileIndex(yaml_file.parent)
        yolo.read_with_yaml(yaml_file, listing)
        return
    documents, found = _json_documents(listing), defaultdict[str, Documents](dict)
    for file in index.files:
        if not is_image(file) and (name := _format_of(file, documents.get(file))):
            found[name][file] = documents.get(file)
    names_files = dict.fromkeys(filter(is_names_file, index.files))
    if not any(index.with_stem(f.stem) and holds_boxes(f) for f in index.with_suffix(".txt")):
        found.pop("yolo", None)
    if len(found.keys() & {"coco", "voc"}) + bool(names_files and "yolo" in found) > 1:
        remedy = "Name the data.yaml, classes.txt or JSON file, or keep one format in the folder."
        raise ProbeError(index.folder, "holds labels in more than one format", remedy)
    if name := next(filter(found.__contains__, _READERS), None):
        _read(name, found[name], listing)
        return
    raise_first_error(listing.problems)
    if names_files:
        _read("yolo", names_files, listing)
    else:
        assign_splits(listing, of_every_image=True)


def _json_documents(listing: Listing) -> Documents:
    """Every JSON file that can be read. One that cannot is an error if it looks like labels."""
    files, problems = listing.index.with_suffix(".json"), listing.problems
    # COCO's other tasks label the same images again.
    files = [path for path in files if not path.name.lower().startswith(_OTHER_COCO_TASKS)] or files
    documents = {}
    for path in files:
        try:
            documents[path] = read_json(path)
        except ProbeError as error:
            is_named_so = re.search("coco|^instances_|annotation", path.name.lower())
            if is_named_so or _JSON_LABELS.search(glimpse(path)):
                with problems.about(coco.split_of_file(path, listing.index.folder)):
                    problems.fail("bad_label", error.where, error.cause, error.remedy)
            else:
                cause = f"{error.cause}, so it is not used"
                problems.warn("unread_file", error.where, cause, "If it holds labels, mend it.")
    return documents


def _dataset_yaml(index: FileIndex) -> Path | None:
    files = (file for file in index.files if re.search(r"\.ya?ml(\.txt)?$", file.name, re.I))
    found = list(filter(yolo.describes_a_dataset, files))
    top = min((len(path.parts) for path in found), default=0)
    found = [path for path in found if len(path.parts) == top]
    found = [path for path in found if path.name.lower() in ("data.yaml", "data.yml")] or found
    if len(found) > 1:
        raise ProbeError(index.folder, f"holds both {found[0]} and {found[1]}", "Name one of them.")
    return found[0] if found else None
