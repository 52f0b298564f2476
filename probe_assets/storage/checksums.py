"""Which files of a result folder are as they were written, and so are ours to replace."""

import json
from collections.abc import Iterator
from pathlib import Path

from probe_assets.core.identity import file_digest

CHECKSUMS = ".checksums.json"

Checksums = dict[str, str]
"""SHA-256, by the path from the folder."""


def checksums_of(folder: Path, names: list[str]) -> Checksums:
    """Of the files with these names, and of every file in the subfolders with these names."""
    files = sorted(file for name in names for file in _files_at(folder / name))
    return {file.relative_to(folder).as_posix(): file_digest(file) for file in files}


def encode(checksums: Checksums) -> bytes:
    return json.dumps(checksums, indent=0).encode()


def recorded_checksums(folder: Path) -> Checksums | None:
    try:
        return dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _files_at(path: Path) -> Iterator[Path]:
    return filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])
