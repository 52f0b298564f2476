"""YOLO layouts: a `data.yaml`, or a folder with `classes.txt` or Darknet's `obj.names`."""

import difflib
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text, read_yaml_map
from probe_assets.datasets.file_index import FileIndex, walk
from probe_assets.datasets.file_names import (
    SPLITS,
    is_image,
    plain_name,
    split_named_in,
    split_of_folder,
)
from probe_assets.datasets.formats.class_names import (
    names_from_yaml,
    read_names_file,
    warn_of_other_names,
)
from probe_assets.datasets.formats.numbers import parse_whole
from probe_assets.datasets.formats.split_lists import images_listed_in, listed_splits
from probe_assets.datasets.formats.yolo_labels import LabelParser
from probe_assets.datasets.formats.yolo_pairs import pair_labels
from probe_assets.datasets.formats.yolo_paths import NOTHING, locate
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.settings.names import canonical_split

Images = list[tuple[Path, str | None]]


def describes_a_dataset(yaml_file: Path) -> bool:
    if Path(plain_name(yaml_file)).stem in ("data", "dataset"):
        return True
    try:
        lines = read_text(yaml_file, limits.YAML_FILE_BYTES).split("\n")
    except ProbeError:
        return False
    keys = {line.partition(":")[0].strip("\"' ") for line in lines if line[:1] != " "}
    is_export = {"stride", "imgsz"} <= keys  # The metadata.yaml of an exported model.
    return ("names" in keys and not is_export) or ("nc" in keys and bool(split_named_in(*keys)))


def list_from_yaml(path: Path, index: FileIndex, problems: Problems) -> Listing:
    """Only paths and names are read. In particular, a `download:` script is never run."""
    written = read_yaml_map(path, scalars_as_text=True)
    content = {str(key).strip().lower(): value for key, value in written.items()}
    names = names_from_yaml(content, path)
    if (channels := parse_whole(content.get("channels"))) not in (None, 1, 3):
        cause = f"has images of {channels} channels, but a model is given three colours"
        problems.warn("channels", path, cause, "Save the bands that the model uses as RGB.")
    images: Images = []
    for key, value in content.items():
        if (split := canonical_split(key)) in SPLITS:
            with problems.about(split):
                for place in value if isinstance(value, list) else [value]:
                    found = _images_at(place, key, content, path, index, problems)
                    images += [(image, split) for image in found]
        elif meant := split_named_in(key, *difflib.get_close_matches(key, SPLITS, cutoff=0.7)):
            cause = f"`{key}` is no split's name, so it is not used"
            problems.warn("unused_key", path, cause, f"If it is meant as `{meant}`, rename it.")
    if not any(canonical_split(key) in SPLITS for key in content):
        images = _images_below(index, problems)
    parser = LabelParser(names, keypoints="kpt_shape" in content)
    return _listing(images, parser, path, index, problems)


def list_from_names_file(path: Path, index: FileIndex, problems: Problems) -> Listing:
    parser = LabelParser(read_names_file(path))
    return _listing(_images_below(index, problems), parser, path, index, problems)


def _listing(
    images: Images, parser: LabelParser, names_file: Path, index: FileIndex, problems: Problems
) -> Listing:
    pairs = pair_labels((image for image, _ in images), index.folder, problems)
    folders = {names_file.parent, *(label.parent for label in pairs.values())}
    warn_of_other_names(parser.names, names_file, sorted(folders), problems)
    labels = {image: parser.read(file) for image, file in pairs.items()}
    entries = [Entry(image, split, labels.get(image)) for image, split in images]
    return Listing(index.folder, "yolo", parser.names, entries)


def _images_below(index: FileIndex, problems: Problems) -> Images:
    """Splits come from list files if there are any, or else from folder names."""
    listed = listed_splits(index, problems)
    images: Images = [(image, split) for image, splits in listed.items() for split in splits]
    return images + [
        (image, None if listed else split_of_folder(image, index.folder))
        for image in index.images
        if image not in listed and image not in index.derived_images
    ]


def _images_at(
    place: Any, key: str, content: dict[str, Any], path: Path, index: FileIndex, problems: Problems
) -> list[Path]:
    if not isinstance(place, str):
        raise ProbeError(path, f"`{key}` is not a path", "Give a folder, a list file, or a list.")
    if place.strip() in NOTHING:
        return []
    # Exports often name a test split that they do not ship.
    report = problems.warn if canonical_split(key) == "test" else problems.fail
    if (found := locate(place, str(content.get("path", "")), path, problems)) is None:
        cause = f"`{key}: {place}` is not there (looked under {path.parent})"
        report("missing_split", path, cause, "Give the path from this file's folder.")
        return []
    if not found.is_dir() and found.suffix.lower() in (".json", ".xml"):
        cause = f"`{key}: {place}` is neither a folder nor a list of images"
        raise ProbeError(
            path, cause, "For COCO or CVAT labels, give that file in this one's place."
        )
    if not found.is_dir():
        return [found] if is_image(found) else images_listed_in(found, index, problems)
    if not (images := [file for file in walk(found) if is_image(file)]):
        cause = f"`{key}: {place}` holds no image in a format that is read"
        problems.warn("missing_split", path, cause, "Give the folder of its images.")
    return images
