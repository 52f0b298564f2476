"""All that is kept in the user's home: Ultralytics' private settings, and downloaded models."""

import atexit
import contextlib
import importlib.util
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from probe_assets.storage.results import write_atomically

CAP_BYTES = 4 * 10**9


def cache_folder() -> Path:
    return user_cache_path("probe-assets")


def downloads_folder() -> Path:
    return cache_folder() / "models"


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


def clear_cache() -> None:
    with contextlib.suppress(FileNotFoundError):
        for entry in list(cache_folder().iterdir()):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def keep_within_cap(in_use: Path, cap_bytes: int = CAP_BYTES) -> None:
    """Mark one download as just used, and drop the least recently used others until all fit."""
    in_use.touch()
    others = [path for path in downloads_folder().glob("models--*") if path != in_use]
    others.sort(key=lambda path: path.stat().st_mtime_ns)
    while others and size_of(cache_folder()) > cap_bytes:
        shutil.rmtree(others.pop(0), ignore_errors=True)


def ultralytics_folder() -> Path:
    """It holds a font under the names that Ultralytics would otherwise download."""
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    font = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"

    def stocked(folder: Path) -> Path:
        for name in ("Arial.ttf", "Arial.Unicode.ttf"):
            if not (folder / "Ultralytics" / name).exists():
                write_atomically(folder / "Ultralytics" / name, font.read_bytes())
        return folder

    try:
        return stocked(cache_folder())
    except OSError:
        scratch = tempfile.mkdtemp(prefix="probe-assets-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        return stocked(Path(scratch))
