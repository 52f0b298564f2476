"""Recognise a dataset's format from what is there."""

import difflib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.file_index import FileIndex, walk
from probe_assets.datasets.file_names import (
    UNSUPPORTED_IMAGE_SUFFIXES,
    is_image,
    plain_name,
    words_in,
)
from probe_assets.datasets.formats import coco, label_studio, labelme, ndjson, yolo
from probe_assets.datasets.formats.archive import is_archive, unpacked
from probe_assets.datasets.formats.class_names import (
    could_name_classes,
    is_names_file,
    read_names_file,
)
from probe_assets.datasets.formats.cvat import list_cvat
from probe_assets.datasets.formats.json_files import read_json
from probe_assets.datasets.formats.split_lists import with_listed_splits
from probe_assets.datasets.formats.video import VIDEO_SUFFIXES, could_be_video, list_video
from probe_assets.datasets.formats.voc import list_voc
from probe_assets.datasets.formats.xml_files import opens_with
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems, raise_first_error
from probe_assets.datasets.side_files import glimpse, holds_boxes

_WHAT_DATA_IS = "Give a dataset's folder or archive, its data.yaml or annotations file, or a video."
_OTHER_COCO_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_")
_JSON_LABELS = re.compile(r'"(categories|file_name|category_id|shapes|original_width|annotations)"')


def list_dataset(data: Path, problems: Problems) -> tuple[Listing, FileIndex]:
    refuse_missing(data)
    data = Path(os.path.abspath(data))
    data = unpacked(data) if is_archive(data) else data
    index = FileIndex(_folder_of(data))
    if data.is_dir() and index.folder != data:
        cause = "holds no images, so the folder above it is read"
        problems.warn("near_name", data, cause, "Give that folder.")
    listing = _list_folder(index, problems) if data.is_dir() else _list_file(data, index, problems)
    if listing.format not in ("yolo", "ndjson", "video"):
        listing = listing._replace(entries=with_listed_splits(listing.entries, index, problems))
    return listing, index


def without_images(data: Path, folder: Path) -> ProbeError:
    """The refusal of a folder that has no image, naming what it has instead."""
    cause = "holds no JPEG, PNG, BMP, TIFF, WebP, AVIF or JPEG 2000 image"
    for file in walk(folder):
        if file.suffix.lower() in UNSUPPORTED_IMAGE_SUFFIXES:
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


def _list_file(file: Path, index: FileIndex, problems: Problems) -> Listing:
    suffix = Path(plain_name(file)).suffix
    if suffix in (".yaml", ".yml"):
        return yolo.list_from_yaml(file, index, problems)
    if suffix == ".ndjson":
        return ndjson.list_ndjson(file, index, problems)
    if suffix == ".xml" and opens_with(file, "annotations"):
        return list_cvat([file], index, problems)
    if suffix == ".json" and not labelme.is_labelme(content := read_json(file)):
        if label_studio.is_label_studio(content):
            return label_studio.list_label_studio({file: content}, index, problems)
        return coco.list_coco({file: content}, index, problems)
    if could_name_classes(file):
        return yolo.list_from_names_file(file, index, problems)
    if suffix == ".data":
        return _list_folder(index, problems)
    if could_be_video(file):
        return list_video(file, limits.VIDEO_FRAMES, problems)
    raise ProbeError(file, "does not describe a dataset", _WHAT_DATA_IS)


def _list_folder(index: FileIndex, problems: Problems) -> Listing:
    """The formats that are trained on come first, since they are often made from the others."""
    if yaml_file := _dataset_yaml(index):
        return yolo.list_from_yaml(yaml_file, FileIndex(yaml_file.parent), problems)

    documents = _json_documents(index, problems)

    def json_files(is_of_format: Callable[[Any], bool]) -> dict[Path, Any]:
        return {path: content for path, content in documents.items() if is_of_format(content)}

    coco_files, xml = json_files(coco.is_coco), index.with_suffix(".xml")
    is_voc = any(opens_with(path, "annotation") for path in xml)
    texts = index.with_suffix(".txt")
    has_yolo_labels = any(index.with_stem(path.stem) and holds_boxes(path) for path in texts)
    names_files = [path for path in index.files if is_names_file(path)]
    if bool(coco_files) + is_voc + bool(has_yolo_labels and names_files) > 1:
        remedy = "Name the data.yaml, classes.txt or JSON file, or keep one format in the folder."
        raise ProbeError(index.folder, "holds labels in more than one format", remedy)
    if coco_files:
        return coco.list_coco(coco_files, index, problems)
    if is_voc:
        return list_voc(xml, index, problems)
    if has_yolo_labels and (found := names_files or list(filter(could_name_classes, texts))):
        return _list_yolo(found, index, problems)
    if cvat := [path for path in xml if opens_with(path, "annotations")]:
        return list_cvat(
            [path for path in cvat if not index.is_derived(path)] or cvat, index, problems
        )
    if files := json_files(labelme.is_labelme):
        return labelme.list_labelme(files, index, problems)
    if files := json_files(label_studio.is_label_studio):
        return label_studio.list_label_studio(files, index, problems)
    if found := list(filter(ndjson.looks_like_ndjson, index.with_suffix(".ndjson"))):
        return ndjson.list_ndjson(_only(found, index), index, problems)
    raise_first_error(problems)
    if names_files:
        return _list_yolo(names_files, index, problems)
    images = [image for image in index.images if image not in index.derived_images]
    return Listing(index.folder, "images", {}, [Entry(image) for image in images])


def _list_yolo(names_files: list[Path], index: FileIndex, problems: Problems) -> Listing:
    for other in names_files[1:]:
        if read_names_file(other) != read_names_file(names_files[0]):
            raise ProbeError(other, f"differs from {names_files[0]}", "Make them the same.")
    return yolo.list_from_names_file(names_files[0], index, problems)


def _json_documents(index: FileIndex, problems: Problems) -> dict[Path, Any]:
    """Every JSON file that can be read. One that cannot is an error if it looks like labels."""
    files = index.with_suffix(".json")
    # COCO's other tasks label the same images again.
    files = [path for path in files if not path.name.lower().startswith(_OTHER_COCO_TASKS)] or files
    documents = {}
    for path in files:
        try:
            documents[path] = read_json(path)
        except ProbeError as error:
            is_named_so = re.search("coco|^instances_|annotation", path.name.lower())
            if is_named_so or _JSON_LABELS.search(glimpse(path)):
                with problems.about(coco.split_of_file(path, index)):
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
    return _only(found, index) if found else None


def _only(found: list[Path], index: FileIndex) -> Path:
    if len(found) > 1:
        raise ProbeError(index.folder, f"holds both {found[0]} and {found[1]}", "Name one of them.")
    return found[0]
