"""Two columns of a CSV file, as a spreadsheet saves it."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text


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
