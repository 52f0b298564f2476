"""Files that give several splits at once: a table, a JSON map, or Darknet's `obj.data`."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.csv_files import read_columns
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import portable_path, split_named_in
from probe_assets.datasets.formats.json_files import as_list, as_record, read_json
from probe_assets.datasets.lost_labels import glimpse
from probe_assets.datasets.problems import Problems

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


def darknet_lists(index: FileIndex) -> dict[Path, str]:
    """The list files that an `obj.data` names, whatever they are called."""
    return {
        file: "train" if key == "train" else "val"
        for data in index.with_suffix(".data")
        for key, written in re.findall(r"^\s*(train|valid)\s*=(.+)", glimpse(data), re.M)[::-1]
        for file in index.with_suffix(".txt")
        if file.name == portable_path(written).name
    }


def tabled_splits(index: FileIndex, problems: Problems) -> dict[Path, list[str]]:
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
