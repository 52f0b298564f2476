"""Temporary folders for what must be unpacked to be read. They last as long as the process."""

import tempfile
from functools import cache
from pathlib import Path


def scratch_folder(source: Path) -> Path:
    """A new folder, named after `source` so that messages about its files are understood."""
    folder = Path(tempfile.mkdtemp(dir=_parent().name), source.name)
    folder.mkdir()
    return folder


@cache
def _parent() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="probe-data-", ignore_cleanup_errors=True)
