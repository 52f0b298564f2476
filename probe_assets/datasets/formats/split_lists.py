"""Lists such as `train.txt`, and tables, that give the splits, whatever the labels' format."""

import contextlib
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
    plain_name,
    portable_path,
    split_named_in,
    split_of_folder,
    splits_named_in,
)
from probe_assets.datasets.formats.json_files import as_list, as_record, read_json
from probe_assets.datasets.listing import Entry
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import glimpse, read_columns
from probe_assets.settings.names import canonical_split

_IMAGE_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_FIRST_COLUMN = re.compile(rf"(.+?({_IMAGE_SUFFIX}))\"?([\s,;]|$)", re.I)
_SPLIT_COLUMNS = ("split", "subset", "set", "partition")
_IMAGE_COLUMNS = (
    "path",
    "imagepath",
    "filepath",
    "image",
    "imagename",
    "file",
    "filename",
    "imageid",
)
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
    darknet = _darknet_lists(index)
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
    return dict(splits) if splits or _has_split_folders(index) else _tabled_splits(index, problems)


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

    return [entry._replace(split=split) for entry in entries for split in splits_of(entry)]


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
    # `train (1).txt` beside `train.txt` is another version of it.
    files = [
        f
        for f in files
        if plain_name(f) == f.name.lower() or f.with_name(plain_name(f)) not in files
    ]
    exact = [file for file in files if _has_exact_name(file)]
    if _has_split_folders(index):
        return exact
    taken = {split_named_in(file.stem) for file in exact}
    others = [file for file in files if file not in exact and _is_list(file)]
    return exact + [file for file in others if split_named_in(file.stem) not in taken]


def _has_split_folders(index: FileIndex) -> bool:
    return any(split_of_folder(image, index.folder) for image in index.images)


def _has_exact_name(file: Path) -> bool:
    stem, _, suffix = plain_name(file).rpartition(".")
    return suffix == "txt" and canonical_split(stem) in (*SPLITS, "trainval")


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


def _darknet_lists(index: FileIndex) -> dict[Path, str]:
    """The list files that an `obj.data` names, whatever they are called."""
    return {
        file: "train" if key == "train" else "val"
        for data in index.with_suffix(".data")
        for key, written in re.findall(r"^\s*(train|valid)\s*=(.+)", glimpse(data), re.M)[::-1]
        for file in index.with_suffix(".txt")
        if file.name == portable_path(written).name
    }


def _tabled_splits(index: FileIndex, problems: Problems) -> dict[Path, list[str]]:
    """From the only file that has them. Several may be the folds of a cross-validation."""
    tables = {}
    for file in index.with_suffix(".csv", ".json"):
        with contextlib.suppress(ProbeError):
            rows = _json_rows(file, index) if file.suffix.lower() == ".json" else _csv_rows(file)
            if named := [(name, split) for name, text in rows if (split := split_named_in(text))]:
                tables[file] = named
    if len(tables) > 1:
        first, second, *_ = tables
        cause = f"gives splits, and so does {second.name}, so neither is used"
        problems.warn("unused_splits", first, cause, "Keep one of them in the folder.")
        return {}
    splits: dict[Path, list[str]] = {}
    for file, named in tables.items():
        for name, split in dict.fromkeys(named):
            try:
                splits.setdefault(index.find_image(name, file, problems), []).append(split)
            except ProbeError as error:
                problems.warn("missing_image", file, error.cause, error.remedy)
    return splits


def _json_rows(file: Path, index: FileIndex) -> Iterator[tuple[str, str]]:
    """`{"train": ["a.jpg"], "val": ["b.jpg"]}`."""
    if not index.with_stem(file.stem) and re.search(
        r'"(train|val|test)\w*"\s*:\s*\[\s*"', glimpse(file)
    ):
        for split, names in as_record(read_json(file)).items():
            yield from ((name, split) for name in as_list(names) if isinstance(name, str))


def _csv_rows(file: Path) -> Iterator[tuple[str, str]]:
    """A column of images, and one of splits."""
    if re.search(r"\b(train|val|test)", glimpse(file), re.I):
        yield from (row[1:] for row in read_columns(file, _IMAGE_COLUMNS, _SPLIT_COLUMNS) or [])
