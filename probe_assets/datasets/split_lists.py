"""Files such as `train.txt` that list the images of a split, whatever the labels' format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import (
    IMAGE_SUFFIXES,
    SPLITS,
    split_named_in,
    split_of_folder,
    splits_named_in,
)
from probe_assets.datasets.listing import Entry
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.split_tables import darknet_lists, tabled_splits
from probe_assets.settings.names import canonical_split

_IMAGE_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_FIRST_COLUMN = re.compile(rf"(.+?({_IMAGE_SUFFIX}))\"?([\s,;]|$)", re.I)
_ROW_OF_NUMBERS = re.compile(r"([\s,;]+[-+.\de]+){4}")


def images_listed_in(file: Path, index: FileIndex, problems: Problems) -> list[Path]:
    """A line starts with an image's path or name. A label file or boxes may follow it."""
    images = []
    for number, line in _lines(file):
        whole = line.strip('"').lower().endswith(tuple(IMAGE_SUFFIXES))
        column = None if whole else _FIRST_COLUMN.match(line)
        with problems.collecting("missing_image", number):
            images.append(index.find_image(column[1] if column else line, file, problems))
    return images


def listed_splits(index: FileIndex, problems: Problems) -> dict[Path, list[str]]:
    """The splits that the folder's lists give each image; more than one if the lists overlap."""
    splits: dict[Path, list[str]] = defaultdict(list)
    darknet = darknet_lists(index)
    for file in sorted(
        {*_list_files(index), *darknet}, key=lambda file: (_is_trainval(file), file)
    ):
        split, found = split_named_in(file.stem) or darknet.get(file, "train"), Problems()
        images = images_listed_in(file, index, found)
        if not images and found and not _has_exact_name(file):
            continue
        # The labels say which images there are, so a list that names more loses nothing.
        problems.extend(replace(problem, severity="warning") for problem in found)
        for image in images:
            if split not in splits[image] and not (_is_trainval(file) and splits[image]):
                splits[image].append(split)
    return dict(splits) if splits or _has_split_folders(index) else tabled_splits(index, problems)


def with_listed_splits(entries: list[Entry], index: FileIndex, problems: Problems) -> list[Entry]:
    """A list outranks a folder's name, but not a split that the labels themselves state."""
    if all(entry.split for entry in entries):
        return entries
    listed = listed_splits(index, problems)

    def splits_of(entry: Entry) -> Sequence[str | None]:
        if entry.split:
            return [entry.split]
        if entry.image in listed:
            return listed[entry.image]
        return [split_of_folder(entry.image, index.folder)]

    return [replace(entry, split=split) for entry in entries for split in splits_of(entry)]


def _list_files(index: FileIndex) -> list[Path]:
    """Names such as `val_list.txt` count only where nothing plainer gives the splits."""
    files = [
        file
        for file in index.with_suffix(".txt", ".csv")
        if (len(splits_named_in(file.stem)) == 1 or _is_trainval(file))
        and not index.with_stem(file.stem)  # `test.txt` could be the labels of `test.jpg`.
    ]
    # VOC's other tasks have lists of their own.
    files = [file for file in files if file.parent.name.lower() == "main"] or files
    exact = [file for file in files if _has_exact_name(file)]
    if _has_split_folders(index):
        return exact
    taken = {split_named_in(file.stem) for file in exact}
    others = [file for file in files if file not in exact and _is_list(file)]
    return exact + [file for file in others if split_named_in(file.stem) not in taken]


def _has_split_folders(index: FileIndex) -> bool:
    return any(split_of_folder(image, index.folder) for image in index.images)


def _has_exact_name(file: Path) -> bool:
    return file.suffix.lower() == ".txt" and canonical_split(file.stem) in (*SPLITS, "trainval")


def _is_trainval(file: Path) -> bool:
    return "trainval" in file.stem.lower()


def _is_list(file: Path) -> bool:
    """VOC's lists for one class flag each image with 1 or -1, and a label file holds numbers."""
    try:
        line = next((line for _, line in _lines(file)), "")
    except ProbeError:
        return False
    is_numeric = _ROW_OF_NUMBERS.search(line) or re.search(r"\s(-?1|0)$", line)
    return bool(_FIRST_COLUMN.match(line) or (line and not is_numeric))


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(file, limits.LIST_FILE_BYTES).split("\n"), 1):
        is_header = number == 1 and file.suffix.lower() == ".csv" and not _FIRST_COLUMN.match(line)
        if line.strip() and not line.startswith("#") and not is_header:
            yield number, line.strip()
