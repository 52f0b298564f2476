"""Find files despite litter, backslashes, letter case and paths from another machine."""

import operator
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from probe_assets.core.errors import ProbeError
from probe_assets.settings.names import canonical_split

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"})
UNSUPPORTED_IMAGE_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".gif", ".dng", ".jp2", ".mpo"})
SPLITS = ("train", "val", "test")
_LITTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def file_key(name: str) -> str:
    """macOS decomposes accents and Windows ignores case; neither makes another file."""
    return unicodedata.normalize("NFC", name).casefold()


def portable_path(written: str) -> PurePosixPath:
    return PurePosixPath(written.strip().strip('"').replace("\\", "/"))


def split_named_in(*names: str) -> str | None:
    """The split that the first of these folder or file names to name one names."""
    for name in names:
        for word in "".join(char if char.isalpha() else " " for char in name).split():
            if (split := canonical_split(word)) in SPLITS:
                return str(split)
    return None


def split_of_folder(path: Path, root: Path) -> str | None:
    return split_named_in(*Path(os.path.relpath(path, root)).parts[:-1])


def walk(folder: Path) -> Iterator[Path]:
    """Every file below, in a fixed order. Links to folders are followed, but not round a loop."""
    seen: set[str] = set()

    def refuse(error: OSError) -> None:
        raise ProbeError(error.filename, f"cannot be listed ({error.strerror})", "Check its mode.")

    for parent, folders, files in os.walk(folder, followlinks=True, onerror=refuse):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_litter(name))
        yield from (Path(parent, name) for name in sorted(files) if not is_litter(name))


class FileIndex:
    """The files below one folder, listed once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def files(self) -> list[Path]:
        return list(walk(self.folder))

    @cached_property
    def images(self) -> list[Path]:
        return [path for path in self.files if is_image(path)]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def find_image(self, written: str, mentioned_in: Path, *, any_suffix: bool = False) -> Path:
        """The image that `mentioned_in` means: where it says, or else the best match by name."""
        path = portable_path(written)
        for base in (mentioned_in.parent, self.folder):
            if not any_suffix and os.path.isfile(literal := base / path):
                return Path(os.path.abspath(literal))
        found = self._by_stem.get(file_key(path.name if any_suffix else path.stem), [])
        if not any_suffix:
            found = [image for image in found if file_key(image.name) == file_key(path.name)]
        if not found:
            cause = f"names the image {written!r}, which is not there"
            raise ProbeError(mentioned_in, cause, "Add the image, or remove its entry.")

        def closeness(image: Path) -> tuple[int, int, bool]:
            splits = split_of_folder(image, self.folder), split_named_in(mentioned_in.stem)
            return (
                _parts_in_common(image.parts[::-1], path.parts[::-1]),
                _parts_in_common(image.parts, mentioned_in.parts),
                splits[0] == splits[1],
            )

        best, *others = sorted(found, key=closeness, reverse=True)
        if others and closeness(best) == closeness(others[0]):
            cause = f"{written!r} could be {best} or {others[0]}"
            raise ProbeError(mentioned_in, cause, "Give its full path, or rename one of them.")
        return best

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        images = defaultdict(list)
        for image in self.images:
            images[file_key(image.stem)].append(image)
        return images


def _parts_in_common(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER
