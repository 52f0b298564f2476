"""A zip or tar file, unpacked into a temporary folder and read as that folder."""

import contextlib
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError, describe
from probe_assets.datasets.file_names import is_litter, portable_path, split_named_in
from probe_assets.datasets.scratch import scratch_folder

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_UTF8_NAME = 0x800
_UNPACK = "Unpack it yourself, and give the folder."
_Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def unpacked(path: Path) -> Path:
    """Only plain files are written, and only inside the folder."""
    folder = scratch_folder(path)
    try:
        with contextlib.ExitStack() as stack:
            members = _within_limits(_members(path, stack), path, shutil.disk_usage(folder).free)
            for name, _, open_member in members:
                parts = portable_path(name.lstrip("/\\")).parts
                if ".." in parts:
                    raise ProbeError(path, f"holds {name!r}, which lies outside it", _UNPACK)
                if parts and not any(map(is_litter, parts)) and (source := open_member()):
                    (target := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
                    with source, target.open("wb") as copy:
                        shutil.copyfileobj(source, copy)
    # zipfile raises a RuntimeError for a password or an unknown compression.
    except (*_DAMAGE, RuntimeError) as error:
        raise ProbeError(path, f"cannot be unpacked ({describe(error)})", _UNPACK) from error
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        if split_named_in(inside[0].name):
            break
        folder = inside[0]
    return folder


def _members(path: Path, stack: contextlib.ExitStack) -> Iterator[_Member]:
    if path.suffix.lower() != ".zip":
        tar = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        yield from ((m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile())
        return
    archive = stack.enter_context(zipfile.ZipFile(path))
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 names without saying so.
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith(("/", "\\")):
            yield name, member.file_size, partial(archive.open, member)


def _within_limits(members: Iterator[_Member], path: Path, free_bytes: int) -> list[_Member]:
    listed, total = [], 0
    for member in members:
        listed.append(member)
        total += member[1]
        if total > limits.ARCHIVE_BYTES or len(listed) > limits.ARCHIVE_FILES:
            most = f"{limits.ARCHIVE_BYTES // 2**30} GB or {limits.ARCHIVE_FILES:,} files"
            raise ProbeError(path, f"unpacks to more than the limit of {most}", _UNPACK)
        if total > free_bytes:
            raise ProbeError(path, "does not fit in the folder for temporary files", _UNPACK)
    return listed
