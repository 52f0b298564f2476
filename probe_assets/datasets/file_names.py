"""What the names of files and folders say, and when two names are nearly the same."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from probe_assets.settings.names import canonical_split

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
)
UNSUPPORTED_IMAGE_SUFFIXES = frozenset(
    {".heic", ".heif", ".gif", ".dng", ".jxl", ".dcm", ".exr", ".pgm", ".ppm"}
)
SPLITS = ("train", "val", "test")
_LITTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})
_SUFFIXES = re.compile(
    rf"(\s*({'|'.join(map(re.escape, (*IMAGE_SUFFIXES, '.txt', '.xml', '.json')))}))+$"
)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(_[0-9a-f]{4}){3}_[0-9a-f]{12}_|^[0-9a-f]{8}_")
_SYNONYMS = {
    **dict.fromkeys(("images", "img", "imgs", "jpegimages"), "image"),
    **dict.fromkeys(("labels", "annotation", "annotations", "ann", "anns"), "label"),
    "datasets": "dataset",
}


def is_image(path: Path | PurePosixPath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER


def file_key(name: str) -> str:
    """macOS decomposes accents and Windows ignores case; neither makes another file."""
    return unicodedata.normalize("NFC", name).casefold()


def plain_name(path: Path) -> str:
    """In lower case, and without what a download, a copy or an editor adds."""
    name = re.sub(r"\s*(\(\d+\)|-? ?\bcopy\b( \d+)?)?\s*(?=\.|$)", "", path.name.lower())
    return re.sub(r"(\.\w+)(\1|\.txt)+$", r"\1", name)


def loose_stem(name: str) -> str:
    """Without what uploads and converters change: suffixes, percent-encoding and separators."""
    return re.sub(r"[\s_-]+", "_", _SUFFIXES.sub("", file_key(unquote(name))).strip())


def words_in(*parts: str) -> frozenset[str]:
    """`images/val`, `valid/Images` and `val_imgs` have the same words."""
    words = (word for part in parts for word in re.findall(r"[^\W_]+", file_key(part)))
    return frozenset(_SYNONYMS.get(word) or canonical_split(word) for word in words)


def portable_path(written: str) -> PurePosixPath:
    return PurePosixPath(written.strip().strip('"').replace("\\", "/"))


def splits_named_in(name: str) -> list[str]:
    words = "".join(char if char.isalpha() else " " for char in name).split()
    return [split for split in map(canonical_split, words) if split in SPLITS]


def split_named_in(*names: str) -> str | None:
    """The split that the first of these folder or file names to name one names."""
    return next((split for name in names for split in splits_named_in(name)), None)


def split_of_folder(path: Path, root: Path) -> str | None:
    return split_named_in(*Path(os.path.relpath(path, root)).parts[:-1])


class NearNames:
    """Files, to be looked up by a name that is nearly theirs."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._whole: dict[str, list[Path]] = defaultdict(list)
        self._unprefixed: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            self._whole[stem := loose_stem(file.name)].append(file)
            self._unprefixed[_UPLOAD_PREFIX.sub("", stem)].append(file)

    def matches(self, name: str) -> list[Path]:
        """Label Studio's prefix is dropped from one side only, since a date looks just like it."""
        stem = loose_stem(name)
        return (
            self._whole.get(stem)
            or self._unprefixed.get(stem)
            or self._whole.get(_UPLOAD_PREFIX.sub("", stem), [])
        )
