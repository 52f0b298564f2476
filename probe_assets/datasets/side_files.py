"""Files beside the labels, such as `groups.csv`, as people name them and spreadsheets save them."""

import csv
import difflib
import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key, read_text
from probe_assets.datasets.file_names import is_litter, plain_name, portable_path
from probe_assets.datasets.problems import Problems

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers")
_HEADER = re.compile(r"\bimage\W*[,;\t]|[,;\t]\W*image\b", re.I | re.ASCII)
BOX_FIELD = re.compile(
    r"bbox|bndbox|bounding_?box|box_?2d|polygon|\bx_?(min|tl|cent)|\bx1\b|\bleft\W+top\b"
    r"|\bx\W+y\W+w(idth)?\b|[\"<](boxes|points|shapes|regions|annotations|objects|categories)\b"
    r"|^version https://git-lfs",
    re.I,
)
_FOUR_NUMBERS = re.compile(r"^\s*\S+(?: \D\S*)*([ \t,;]+-?\.?\d[-+.\de]*){4}|(\d+,){4}\d", re.M)


def glimpse(path: Path) -> str:
    """The start of a file, good enough to search for ASCII words."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with path.open("rb") as file:
        return file.read(1 << 16).replace(b"\x00", b"").decode("latin-1")


def holds_boxes(path: Path) -> bool:
    """Whether a text file has a box's field, or a row with a class and four numbers."""
    text = glimpse(path)
    is_table = path.suffix.lower() in (".txt", ".csv", ".tsv")
    has_fields = path.suffix.lower() != ".txt" and BOX_FIELD.search(text)
    return bool(has_fields or (is_table and _FOUR_NUMBERS.search(text.replace("\r", "\n"))))


def find_tables(name: str, folder: Path, images: Iterable[Path], problems: Problems) -> list[Path]:
    """`NAME.csv` in any case; or else each table nearly called so, here or down among `images`."""

    def is_called_so(file: Path) -> bool:
        words = re.findall(r"[^\W_]+", plain_name(file).partition(".")[0])
        return bool(difflib.get_close_matches(name, words, cutoff=0.85)) and file.is_file()

    homes = {image.parent for image in images}
    below = {one for home in homes for one in (home, *home.parents) if one.parent == folder}
    files = sorted([*folder.glob("*"), *(f for one in below for f in one.glob("*.[cC][sS][vV]"))])
    found = [f for f in files if f.suffix.lower() in _TABLES and not is_litter(f.name)]
    found = list(filter(is_called_so, found))
    if exact := [f for f in found if f.parent == folder and f.name.lower() == f"{name}.csv"]:
        return exact
    tables = [file for file in found if _HEADER.search(glimpse(file)[:1000])]
    for file in tables:
        problems.warn("near_name", file, f"is read as {name}.csv", "If it is not that, rename it.")
    # A text file that is no table may be the labels of an image of that name.
    for file in (file for file in found if not tables and file.suffix.lower() != ".txt"):
        cause = f"is named like {name}.csv, but is no CSV file with an `image` column"
        problems.warn("unused_table", file, cause, "To use it, save it as one.")
    return tables


def image_finder(names: Iterable[str]) -> Callable[[str], list[str]]:
    """A table's row names an image by its path from the root, or by its file name alone."""
    known = defaultdict(list)
    for name in names:
        for key in {name_key(name), name_key(PurePosixPath(name).name)}:
            known[key].append(name)
    return lambda written: known.get(name_key(str(portable_path(written))), [])


def read_by_image(
    path: Path, titles: Collection[str], names: Iterable[str], problems: Problems
) -> dict[str, str] | None:
    """A column's values by the images' names; None if the table lacks it, or `image`."""
    if (rows := read_columns(path, ["image"], titles)) is None:
        return None
    images_named, values = image_finder(names), dict[str, str]()
    for line, image, value in rows:
        if len(matches := images_named(image)) != 1:
            cause = f"{image!r} names {len(matches) or 'none'} of the images"
            problems.warn("unknown_image", path, cause, "Give its path from the root.", line)
        for name in matches:
            if name_key(values.setdefault(name, value)) != name_key(value):
                problems.fail("bad_row", path, f"{image!r} has two rows", "Keep one of them.", line)
    return values


def read_columns(
    path: Path, key_titles: Collection[str], value_titles: Collection[str]
) -> list[tuple[int, str, str]] | None:
    """The line, key and value of each row that has a key; None if no row holds both titles."""
    text = read_text(path, limits.LIST_FILE_BYTES)
    for delimiter in ",;\t":
        try:
            table = list(csv.reader(io.StringIO(text), delimiter=delimiter))
        except csv.Error as error:
            raise ProbeError(path, f"is not valid CSV ({error})", "Save it again.") from error
        for start, header in enumerate(table, start=1):
            titles = ["".join(filter(str.isalnum, title)).lower() for title in header]
            keys = [titles.index(title) for title in key_titles if title in titles]
            values = [titles.index(title) for title in value_titles if title in titles]
            if keys and values:
                key, value = keys[0], values[0]
                padded = ([*map(str.strip, row), *[""] * len(titles)] for row in table[start:])
                rows = enumerate(padded, start=start + 1)
                return [(line, row[key], row[value]) for line, row in rows if row[key]]
    return None
