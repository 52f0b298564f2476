"""Recognise a dataset's format from what is there."""

import os
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.class_names import is_names_file, read_names_file
from probe_assets.datasets.coco import list_coco, looks_like_coco
from probe_assets.datasets.file_index import (
    UNSUPPORTED_IMAGE_SUFFIXES,
    FileIndex,
    is_image,
    is_litter,
    split_named_in,
    split_of_folder,
)
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.video import VIDEO_SUFFIXES, list_video
from probe_assets.datasets.voc import list_voc, looks_like_voc
from probe_assets.datasets.yolo import list_from_names_file, list_from_yaml

_WHAT_DATA_IS = "Give a data.yaml, a COCO JSON file, or a dataset's folder."


def list_dataset(data: Path, problems: Problems) -> Listing:
    if not os.path.exists(data):
        raise ProbeError(data, "there is no such file or folder", _WHAT_DATA_IS)
    data = Path(os.path.abspath(data))
    index = FileIndex(data if data.is_dir() else _folder_of(data))
    listing = _list_folder(index, problems) if data.is_dir() else _list_file(data, index, problems)
    _warn_of_images_left_out(listing, problems)
    return listing


def _warn_of_images_left_out(listing: Listing, problems: Problems) -> None:
    used = {entry.image for entry in listing.entries}
    for folder in sorted({image.parent for image in used}):
        for file in sorted(path for path in folder.iterdir() if not is_litter(path.name)):
            if file.suffix.lower() in UNSUPPORTED_IMAGE_SUFFIXES:
                cause = "is in an image format that is not read"
                problems.warn("unsupported_image", file, cause, "Convert it to JPEG or PNG.")
            elif is_image(file) and file not in used:
                cause = "lies among the dataset's images but is not listed, so it is not used"
                problems.warn("unlisted_image", file, cause, "List it, or move it away.")
    unsplit = [entry.image for entry in listing.entries if entry.split is None]
    for image in unsplit if len(unsplit) < len(listing.entries) else []:
        cause = "is in no split, so it is never held out"
        problems.warn("no_split", image, cause, "Put it in train, val or test.")


def _folder_of(file: Path) -> Path:
    """COCO keeps `annotations/` beside its images, and labelImg `classes.txt` in `labels/`."""
    is_tucked_away = file.parent.name.lower() in ("annotations", "labels")
    return file.parent.parent if is_tucked_away else file.parent


def _list_file(file: Path, index: FileIndex, problems: Problems) -> Listing:
    if file.suffix.lower() in (".yaml", ".yml"):
        return list_from_yaml(file, index, problems)
    if file.suffix.lower() == ".json":
        return list_coco([file], index, problems)
    if is_names_file(file):
        return list_from_names_file(file, index, problems)
    if file.suffix.lower() in VIDEO_SUFFIXES:
        return list_video(file, problems)
    if file.suffix == ".data":
        return _list_folder(index, problems)
    raise ProbeError(file, "does not describe a dataset", _WHAT_DATA_IS)


def _list_folder(index: FileIndex, problems: Problems) -> Listing:
    if yaml_file := _dataset_yaml(index):
        return list_from_yaml(yaml_file, FileIndex(yaml_file.parent), problems)

    coco = [path for path in index.with_suffix(".json") if looks_like_coco(path)]
    xml = index.with_suffix(".xml")
    is_voc = any(looks_like_voc(path) for path in xml)
    stems = {image.stem for image in index.images}
    has_yolo_labels = any(path.stem in stems for path in index.with_suffix(".txt"))
    names_files = [path for path in index.files if is_names_file(path)]
    if bool(coco) + is_voc + bool(has_yolo_labels and names_files) > 1:
        remedy = "Name the data.yaml, classes.txt or JSON file, or keep one format in the folder."
        raise ProbeError(index.folder, "holds labels in more than one format", remedy)
    if coco:
        return list_coco(coco, index, problems)
    if is_voc:
        return list_voc(xml, index, problems)
    if names_files:
        for other in names_files[1:]:
            if read_names_file(other) != read_names_file(names_files[0]):
                raise ProbeError(other, f"differs from {names_files[0]}", "Make them the same.")
        return list_from_names_file(names_files[0], index, problems)
    if has_yolo_labels:
        cause = "its YOLO labels are not used, because nothing names their classes"
        problems.warn("no_names", index.folder, cause, "Add a data.yaml or a classes.txt.")
    entries = [Entry(image, split_of_folder(image, index.folder)) for image in index.images]
    return Listing(index.folder, "images", {}, entries)


def _dataset_yaml(index: FileIndex) -> Path | None:
    def describes_a_dataset(path: Path) -> bool:
        if path.stem.lower() in ("data", "dataset"):
            return True
        lines = read_text(path, limits.YAML_FILE_BYTES).split("\n")
        keys = {line.partition(":")[0].strip("\"' ") for line in lines if line[:1] != " "}
        return "names" in keys or ("nc" in keys and split_named_in(*keys) is not None)

    found = [path for path in index.with_suffix(".yaml", ".yml") if describes_a_dataset(path)]
    top = min((len(path.parts) for path in found), default=0)
    found = [path for path in found if len(path.parts) == top]
    found = [path for path in found if path.stem.lower() == "data"] or found
    if len(found) > 1:
        raise ProbeError(index.folder, f"holds both {found[0]} and {found[1]}", "Name one of them.")
    return found[0] if found else None
