"""What must be unpacked to be read goes into a temporary folder, which lasts until the exit."""

import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError, describe
from probe_assets.datasets.file_names import is_litter, split_named_in

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_UNPACK = "Unpack it yourself, and give the folder."


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def scratch_folder(source: Path) -> Path:
    """A new folder, named after `source` so that messages about its files are understood."""
    folder = Path(tempfile.mkdtemp(dir=_scratch().name), source.name)
    folder.mkdir()
    return folder


def unpacked(path: Path) -> Path:
    """Nothing is written outside the folder: zipfile and tarfile's filter see to that."""
    folder = scratch_folder(path)
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
                _refuse_too_large((one.file_size for one in archive.infolist()), path, folder)
                for member in archive.infolist():  # PowerShell writes backslashes.
                    member.filename = member.filename.replace("\\", "/")
                archive.extractall(folder, archive.infolist())
        else:
            with tarfile.open(path) as tar:
                _refuse_too_large((member.size for member in tar), path, folder)
                tar.extractall(folder, filter="data")
    # zipfile raises a RuntimeError for a password or an unknown compression.
    except (*_DAMAGE, RuntimeError, UnicodeError) as error:
        raise ProbeError(path, f"cannot be unpacked ({describe(error)})", _UNPACK) from error
    while len(inside := [one for one in folder.iterdir() if not is_litter(one.name)]) == 1:
        if not inside[0].is_dir() or inside[0].is_symlink() or split_named_in(inside[0].name):
            break
        folder = inside[0]
    return folder


def _refuse_too_large(sizes: Iterable[int], path: Path, folder: Path) -> None:
    total, free = 0, shutil.disk_usage(folder).free
    for count, size in enumerate(sizes, start=1):
        total += size
        if total > limits.ARCHIVE_BYTES or count > limits.ARCHIVE_FILES:
            most = f"{limits.ARCHIVE_BYTES // 2**30} GB or {limits.ARCHIVE_FILES:,} files"
            raise ProbeError(path, f"unpacks to more than the limit of {most}", _UNPACK)
        if total > free:
            raise ProbeError(path, "does not fit in the folder for temporary files", _UNPACK)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="probe-data-", ignore_cleanup_errors=True)
