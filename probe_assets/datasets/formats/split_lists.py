"""Lists such as `train.txt`, tables and folders that give the splits, whatever the format."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets import file_names
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import plain_name, split_named_in, split_of_folder
from probe_assets.datasets.formats.documents import read_json
from probe_assets.datasets.formats.values import as_list, as_record
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import glimpse, read_columns

_IMAGE_SUFFIX = "|".join(map(re.escape, file_names.IMAGE_SUFFIXES))
_FIRST_COLUMN = re.compile(rf"(.+?({_IMAGE_SUFFIX}))\"?([\s,;]|$)", re.I)
_USUAL_NAME = re.compile(r"(train(ing|val)?|val(id|idation)?|test(ing)?)\.txt")
_SPLIT_COLUMNS = ("split", "subset", "set", "partition")
_PATH_COLUMNS = ("path", "imagepath", "filepath")
_IMAGE_COLUMNS = (*_PATH_COLUMNS, "image", "imagename", "file", "filename", "imageid")
_TRAINVAL = "trainval"


def assign_splits(listing: Listing, *, of_every_image: bool = False) -> None:
    """A split that the labels state comes first, then a list's, then a folder's name."""
    stated = [entry for entry in listing.entries if entry.split]
    # A splitting script leaves the whole set's file beside those that it cut from it.
    placed = {entry.image for entry in stated}
    others = [entry for entry in listing.entries if entry.image not in placed]
    listed = _listed_splits(listing.index, listing.problems) if others or of_every_image else {}
    if of_every_image:
        others = [Entry(image) for image in dict.fromkeys([*listed, *listing.index.originals])]
    has_a_list = {split for splits in listed.values() for split in splits}
    listing.entries = stated
    for entry in others:
        of_folder = split_of_folder(entry.image, listing.index.folder)
        unlisted = entry._replace(split=None if of_folder in has_a_list else of_folder)
        in_lists = [entry._replace(split=split) for split in listed.get(entry.image, [])]
        listing.entries += in_lists or [unlisted]


def images_listed_in(file: Path, index: FileIndex, problems: Problems) -> list[Path]:
    """A line starts with an image's path or name. A label file or boxes may follow it."""
    images = []
    lines = map(str.strip, read_text(file, limits.LIST_FILE_BYTES).split("\n"))
    for number, line in enumerate(lines, 1):
        column = _FIRST_COLUMN.match(line)
        is_header = number == 1 and file.suffix.lower() == ".csv" and not column
        is_whole = line.strip('"').lower().endswith(tuple(file_names.IMAGE_SUFFIXES))
        if line and not line.startswith("#") and not is_header:
            with problems.collecting("missing_image", number):
                name = column[1] if column and not is_whole else line
                images.append(index.find_image(name, file, problems))
    return images


def _listed_splits(index: FileIndex, problems: Problems) -> dict[Path, list[str]]:
    """Each image's; more than one if lists overlap. Less usual files yield to split folders."""
    has_folders = any(split_of_folder(image, index.folder) for image in index.images)
    found, members = Problems(), defaultdict[str, list[Path]](list)
    usual, less_usual = _list_files(index)
    for file, split in usual.items():
        members[split] += images_listed_in(file, index, found)
    for file, split in {} if has_folders else less_usual.items():
        remarks = Problems()
        with contextlib.suppress(ProbeError):
            # One that names no image is no list, but a log or the like.
            if images := images_listed_in(file, index, remarks):
                members[split] += images
                found += remarks
    if not has_folders and not any(members.values()):
        for file, name, split in _table_rows(index, found):
            with found.collecting("missing_image"):
                members[split].append(index.find_image(name, file, found))
    # The labels say which images there are, so a list that names more loses nothing.
    problems.extend(replace(problem, severity="warning") for problem in found)
    splits = defaultdict(list)
    train_or_val = {image: ["train"] for image in members.pop(_TRAINVAL, [])}
    for split, images in members.items():
        for image in dict.fromkeys(images):
            splits[image].append(split)
    return train_or_val | splits


def _list_files(index: FileIndex) -> tuple[dict[Path, str], dict[Path, str]]:
    """With their splits: those of usual names, and such as `val_list.txt` for other splits."""
    lists = {}
    for file in index.with_suffix(".txt", ".csv"):
        stem, plain = file.stem.lower(), plain_name(file)
        named = [_TRAINVAL] if _TRAINVAL in stem else file_names.splits_named_in(stem)
        # `train (1).txt` beside `train.txt` is another version of it.
        is_copy = plain != file.name.lower() and (file.parent / plain).exists()
        # `test.txt` could be the labels of `test.jpg`.
        if len(named) == 1 and not is_copy and not index.with_stem(file.stem):
            lists[file] = named[0]
    # VOC's other tasks have lists of their own.
    lists = {f: split for f, split in lists.items() if f.parent.name.lower() == "main"} or lists
    usual = _darknet_lists(index)
    usual |= {f: split for f, split in lists.items() if _USUAL_NAME.fullmatch(plain_name(f))}
    return usual, {file: split for file, split in lists.items() if split not in usual.values()}


def _darknet_lists(index: FileIndex) -> dict[Path, str]:
    """The list files that an `obj.data` names, whatever they are called."""
    return {
        file: "train" if key == "train" else "val"
        for data in index.with_suffix(".data")
        for key, written in re.findall(r"^\s*(train|valid)\s*=(.+)", glimpse(data), re.M)[::-1]
        for file in index.with_suffix(".txt")
        if file.name == file_names.portable_path(written).name
    }


def _table_rows(index: FileIndex, problems: Problems) -> list[tuple[Path, str, str]]:
    """Of the only table of splits. Several may be the folds of a cross-validation."""
    rows = []
    for file in index.with_suffix(".csv", ".json"):
        with contextlib.suppress(ProbeError):
            cells = () if index.with_stem(file.stem) else _cells(file)
            rows += [(file, name, split) for name, text in cells if (split := split_named_in(text))]
    if rows and (first := rows[0][0]) != (last := rows[-1][0]):
        cause = f"gives splits, and so does {last.name}, so neither is used"
        problems.warn("unused_splits", first, cause, "Keep one of them in the folder.")
        return []
    return rows


def _cells(file: Path) -> Iterator[tuple[str, str]]:
    """Images and splits, from two columns or from a map such as `{"train": ["a.jpg"]}`."""
    if file.suffix.lower() == ".csv":
        if re.search(r"\b(train|val|test)", glimpse(file), re.I):
            yield from (row[1:] for row in read_columns(file, _IMAGE_COLUMNS, _SPLIT_COLUMNS) or [])
    elif re.search(r'"(train|val|test)\w*"\s*:\s*\[\s*"', glimpse(file)):
        for split, names in as_record(read_json(file)).items():
            yield from ((name, split) for name in as_list(names) if isinstance(name, str))
