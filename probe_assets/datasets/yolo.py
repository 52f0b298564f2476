"""YOLO layouts: a `data.yaml`, or a folder with `classes.txt` or Darknet's `obj.names`."""

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text, read_yaml_map
from probe_assets.datasets.class_names import is_names_file, names_from_yaml, read_names_file
from probe_assets.datasets.file_index import (
    SPLITS,
    FileIndex,
    file_key,
    is_image,
    portable_path,
    split_named_in,
    split_of_folder,
    walk,
)
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.yolo_labels import LabelParser
from probe_assets.settings.names import canonical_split

Images = list[tuple[Path, str | None]]
_NOTHING = ("", "null", "Null", "~", "None")


def list_from_yaml(path: Path, index: FileIndex, problems: Problems) -> Listing:
    """Only paths and names are read. In particular, a `download:` script is never run."""
    written = read_yaml_map(path, scalars_as_text=True)
    content = {str(key).strip().lower(): value for key, value in written.items()}
    names = names_from_yaml(content, path)
    images: Images = []
    for key, value in content.items():
        if (split := canonical_split(key)) in SPLITS:
            for place in value if isinstance(value, list) else [value]:
                found = _images_at(place, key, content, path, index, problems)
                images += [(image, split) for image in found]
    if not any(canonical_split(key) in SPLITS for key in content):
        images = _images_below(index, problems)
    parser = LabelParser(names, keypoints="kpt_shape" in content)
    return Listing(index.folder, "yolo", names, _with_labels(images, parser, problems))


def list_from_names_file(path: Path, index: FileIndex, problems: Problems) -> Listing:
    names = read_names_file(path)
    entries = _with_labels(_images_below(index, problems), LabelParser(names), problems)
    return Listing(index.folder, "yolo", names, entries)


def _images_below(index: FileIndex, problems: Problems) -> Images:
    """Splits come from Darknet's list files if there are any, or else from folder names."""
    images: Images = [
        (image, split)
        for file in index.with_suffix(".txt")
        if (split := canonical_split(file.stem)) in SPLITS and _is_list_file(file, index)
        for image in _listed_in(file, index, problems)
    ]
    listed = {image for image, _ in images}
    others = [image for image in index.images if image not in listed]
    return images + [
        (image, None if listed else split_of_folder(image, index.folder)) for image in others
    ]


def _is_list_file(file: Path, index: FileIndex) -> bool:
    """`test.txt` could also be the labels of `test.jpg`."""
    return not any(image.stem == file.stem for image in index.images)


def _images_at(
    place: Any, key: str, content: dict[str, Any], path: Path, index: FileIndex, problems: Problems
) -> list[Path]:
    if not isinstance(place, str):
        raise ProbeError(path, f"`{key}` is not a path", "Give a folder, a list file, or a list.")
    if place.strip() in _NOTHING:
        return []
    found = _locate(place, str(content.get("path", "")), path)
    if found is None:
        # Exports often name a test split that they do not ship.
        report = problems.warn if canonical_split(key) == "test" else problems.fail
        cause = f"`{key}: {place}` is not there"
        report("missing_split", path, cause, "Give the path from this file's folder.")
        return []
    if found.is_dir():
        return [file for file in walk(found) if is_image(file)]
    return [found] if is_image(found) else _listed_in(found, index, problems)


def _listed_in(list_file: Path, index: FileIndex, problems: Problems) -> list[Path]:
    images = []
    for number, line in enumerate(read_text(list_file, limits.LIST_FILE_BYTES).split("\n"), 1):
        if line.strip() and not line.startswith("#"):
            with problems.collecting("missing_image", number):
                images.append(index.find_image(line, list_file))
    return images


def _locate(place: str, base: str, yaml_path: Path) -> Path | None:
    written = portable_path(place)
    homes = [yaml_path.parent]
    if base.strip() not in _NOTHING:
        root = Path(os.path.expanduser(portable_path(base)))
        homes = [yaml_path.parent / root, yaml_path.parent, yaml_path.parent / root.name]
        homes.append(yaml_path.parent.parent / root)
    found = [
        (tail, Path(os.path.abspath(home / tail)))
        for tail in _respellings(written.parts)
        for home in homes
        if os.path.exists(os.path.abspath(home / tail))
    ]
    if written.parts[:1] == ("..",) and len(homes) == 1:
        # Roboflow writes `../train/images` and means `train/images`.
        readings = {
            path for tail, path in found if tail.parts in (written.parts, written.parts[1:])
        }
        if len(readings) > 1:
            cause = f"{place!r} could be {' or '.join(sorted(map(str, readings)))}"
            raise ProbeError(yaml_path, cause, "Drop the `../`, or give an absolute path.")
    return found[0][1] if found else None


def _respellings(parts: tuple[str, ...]) -> Iterator[Path]:
    """The path as written, then without more and more of its start, with `val` for `valid`."""
    split = split_named_in(*parts[::-1][:2])
    other_spelling = {"val": "valid", "valid": "val"}
    for start in range(max(len(parts), 1)):
        tail = parts[start:]
        if split_named_in(*tail[::-1][:2]) == split:
            yield Path(*tail)
            yield Path(*(other_spelling.get(part, part) for part in tail))


def _with_labels(images: Images, parser: LabelParser, problems: Problems) -> list[Entry]:
    @cache
    def labels_in(folder: Path) -> dict[str, Path]:
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        labels = [file for file in files if file.suffix.lower() == ".txt" and file.name[0] != "."]
        return {file_key(file.stem): file for file in labels} | {file.stem: file for file in labels}

    folders_for = cache(_label_folders)
    entries: list[Entry] = []
    owners: dict[Path, Path] = {}
    for image, split in images:
        label = next(
            (
                labels_in(folder)[stem]
                for folder in folders_for(image.parent)
                for stem in (image.stem, file_key(image.stem))
                if stem in labels_in(folder)
            ),
            None,
        )
        if label and owners.setdefault(label, image) != image:
            cause = f"could label {owners[label].name} or {image.name}"
            problems.fail("shared_label", label, cause, "Rename or remove one of the images.")
        entries.append(Entry(image, split, partial(parser.read, label) if label else None))

    in_use = {label.parent for label in owners}
    for label in sorted({file for folder in in_use for file in labels_in(folder).values()}):
        is_other_text = is_names_file(label) or label.stem.lower().startswith((*SPLITS, "readme"))
        if label not in owners and not is_other_text:
            problems.warn("unused_label", label, "labels no image in use", "Add the image.")
    return entries


def _label_folders(image_folder: Path) -> list[Path]:
    parts = image_folder.parts
    mirrored = [
        Path(*parts[:depth], labels, *parts[depth + 1 :])
        for depth in reversed(range(len(parts)))
        if parts[depth].lower() in ("images", "jpegimages", "imgs")
        for labels in ("labels", "Labels")
    ]
    return [*mirrored, image_folder, image_folder / "labels"]
