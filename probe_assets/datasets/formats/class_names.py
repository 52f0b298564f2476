"""Class names from a `data.yaml`, a `classes.txt` or an `obj.names`."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key, read_text
from probe_assets.datasets.file_names import plain_name, portable_path
from probe_assets.datasets.formats.documents import read_json
from probe_assets.datasets.formats.values import as_record, as_records, parse_whole
from probe_assets.datasets.problems import Problems

_LESS_USUAL = re.compile(
    r"_?(predefined_)?(class|classes|labels?|names)(_?(names|list))?\.txt|.*\.names"
)


def is_names_file(path: Path) -> bool:
    name = path.name.lower()
    return name in ("classes.txt", "_darknet.labels") or name.endswith(".names")


def could_name_classes(path: Path) -> bool:
    return is_names_file(path) or bool(_LESS_USUAL.fullmatch(plain_name(path)))


def warn_of_other_names(
    names: dict[int, str], source: Path, folders: Iterable[Path], problems: Problems
) -> None:
    """labelImg leaves a `classes.txt` among the labels, and Label Studio a `notes.json`."""
    readers = {"classes.txt": read_names_file, "notes.json": _read_notes}
    for other in (file for folder in folders for file in sorted(folder.glob("[cCnN]*"))):
        read, theirs = readers.get(plain_name(other)), {}
        with contextlib.suppress(ProbeError):
            theirs = read(other) if read and other != source else {}
        differing = [n for n in theirs if n in names and name_key(names[n]) != name_key(theirs[n])]
        for class_id in differing[:1]:
            cause = (
                f"disagrees with {source.name}, which is used: class {class_id} is "
                f"{theirs[class_id]!r} here, and {names[class_id]!r} there"
            )
            problems.warn("names_differ", other, cause, "Check which one the labels follow.")


def _read_notes(path: Path) -> dict[int, str]:
    categories = as_records(as_record(read_json(path)).get("categories"))
    return checked_names({str(one.get("id")): one.get("name") for one in categories}, path)


def read_names_file(path: Path) -> dict[int, str]:
    """A name's id is its line number, so a blank line is a gap."""
    lines = read_text(path, limits.LABEL_FILE_BYTES).split("\n")
    return checked_names({index: line for index, line in enumerate(lines) if line.strip()}, path)


def names_from_yaml(content: dict[str, Any], path: Path) -> dict[int, str]:
    written, count = content.get("names"), parse_whole(content.get("nc"))
    remedy = "List the classes, as in `names: [screw, hole]`."
    if not written and count and count <= limits.CLASS_ID:
        written = [f"class_{index}" for index in range(count)]
    if isinstance(written, str) and os.path.isfile(file := path.parent / portable_path(written)):
        written = read_names_file(file)
    if isinstance(written, list):
        written = dict(enumerate(written))
    if not isinstance(written, dict):
        raise ProbeError(path, "`names` is missing, or neither a list nor a map", remedy)
    names = checked_names(written, path)
    if count is not None and count not in (len(names), max(names) + 1):
        cause = f"`nc` is {count}, but `names` has {len(names)} classes"
        raise ProbeError(path, cause, "Add the missing names, or remove `nc`.")
    return names


def checked_names(written: dict[Any, Any], path: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    seen: set[str] = set()
    for key, name in written.items():
        class_id = parse_whole(key)
        if class_id is None or not 0 <= class_id <= limits.CLASS_ID or class_id in names:
            cause = f"{key!r} is not a usable class id"
            raise ProbeError(path, cause, f"Give each class its own id, 0 to {limits.CLASS_ID:,}.")
        if not isinstance(name, str) or not name.strip():
            raise ProbeError(path, f"class {class_id} has no name", "Give it one, in quotes.")
        if name_key(name) in seen:
            cause = f"two classes are called {name!r}"
            raise ProbeError(path, cause, "Rename one: classes are matched by name.")
        seen.add(name_key(name))
        names[class_id] = name.strip()
    if not names:
        raise ProbeError(path, "names no class", "List the classes.")
    return dict(sorted(names.items()))
