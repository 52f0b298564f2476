"""The resolver of paths: it finds the file or folder that a written path means."""

import operator
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.file_names import (
    NearNames,
    file_key,
    is_image,
    is_litter,
    portable_path,
    split_named_in,
    split_of_folder,
    words_in,
)
from probe_assets.datasets.problems import Problems

_DERIVED_FOLDER = re.compile(
    r"visuali[sz]|segmentation|mask|preview|thumb|overlay|predict|annotated|^(vis|viz|runs)$", re.I
)
_DEEPEST_NEAR_PATH = 5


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


def near_paths(home: Path, wanted: frozenset[str], allowed: frozenset[str]) -> list[Path]:
    """The paths below `home` that have all the wanted words, and no others but the allowed."""

    def below(folder: Path, missing: frozenset[str], depth: int) -> Iterator[Path]:
        for child in sorted(folder.iterdir()) if depth and os.access(folder, os.R_OK) else []:
            if not is_litter(child.name) and (words := words_in(child.name)) <= wanted | allowed:
                if missing <= words:
                    yield child
                elif child.is_dir():
                    yield from below(child, missing - words, depth - 1)

    return list(below(home, wanted, _DEEPEST_NEAR_PATH)) if wanted and home.is_dir() else []


def mirrored_folders(image_folder: Path, names: tuple[str, ...]) -> list[Path]:
    """The same path with each of `names` in place of an `images`, the innermost first."""
    parts = image_folder.parts
    return [
        Path(*parts[:depth], name, *parts[depth + 1 :])
        for depth in reversed(range(len(parts)))
        if parts[depth].lower() in ("images", "jpegimages", "imgs")
        for name in names
    ]


def warn_of_near_match(where: Path, written: str, found: Path, problems: Problems) -> None:
    cause = f"{written!r} is not there, so its only near match is used: {found}"
    problems.warn("near_name", where, cause, "If that is not what is meant, correct the name.")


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

    @cached_property
    def derived_images(self) -> set[Path]:
        """Masks, thumbnails and pictures with boxes drawn on, which share an image's name."""
        suspects = {image for image in self.images if self.is_derived(image)}
        originals = {file_key(image.stem) for image in self.images if image not in suspects}
        return {image for image in suspects if file_key(image.stem) in originals}

    @cached_property
    def originals(self) -> list[Path]:
        return [image for image in self.images if image not in self.derived_images]

    def is_derived(self, file: Path) -> bool:
        """Whether it lies in a folder that is named like a tool's output."""
        return any(map(_DERIVED_FOLDER.search, file.parts[len(self.folder.parts) : -1]))

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def with_stem(self, stem: str) -> list[Path]:
        return self._by_stem.get(file_key(stem), [])

    def find_image(self, written: str, mentioned_in: Path, problems: Problems) -> Path:
        """The image that `mentioned_in` means: where it says, or else the best match by name."""
        path = _local_path(written)
        for base in (mentioned_in.parent, self.folder):
            if path.suffix and os.path.isfile(literal := base / path):
                return Path(os.path.abspath(literal))
        named = [
            f for f in self.with_stem(path.stem) if file_key(f.suffix) == file_key(path.suffix)
        ]
        if found := named or self.with_stem(path.name):
            return self._closest(found, path, mentioned_in)
        near = self._beside(path, mentioned_in) or self.near_names.matches(path.name)
        if not (near := [image for image in near if image not in self.derived_images]):
            cause = f"names the image {written!r}, which is not there (looked under {self.folder})"
            raise ProbeError(mentioned_in, cause, "Add the image, or remove its entry.")
        image = self._closest(near, path, mentioned_in)
        if image.name != unquote(path.name) or not image.is_relative_to(self.folder):
            warn_of_near_match(mentioned_in, written, image, problems)
        return image

    def _beside(self, path: PurePosixPath, mentioned_in: Path) -> list[Path]:
        """COCO's archives unpack side by side, so `instances_val2017.json` has `../val2017`."""
        subset, above = mentioned_in.stem.rpartition("_")[2], self.folder.parent
        folders = [above / subset, above / subset / subset, above / "images" / subset]
        places = [*(folder / path.name for folder in folders), above / "images" / path.name]
        return [place for place in places if is_image(place) and os.path.isfile(place)][:1]

    def _closest(self, found: list[Path], path: PurePosixPath, mentioned_in: Path) -> Path:
        def closeness(image: Path) -> tuple[int, ...]:
            splits = split_of_folder(image, self.folder), split_named_in(mentioned_in.stem)
            return (
                image not in self.derived_images,
                _parts_in_common(image.parts[-2::-1], path.parts[-2::-1]),
                _parts_in_common(image.parts, mentioned_in.parts),
                splits[0] == splits[1],
                _parts_in_common(image.parts[-2::-1], mentioned_in.parts[-2::-1]),
                "image" in words_in(image.parent.name),
            )

        best, *others = sorted(found, key=closeness, reverse=True) if found[1:] else found
        if others and closeness(best) == closeness(others[0]):
            cause = f"{str(path)!r} could be {best} or {others[0]}"
            raise ProbeError(mentioned_in, cause, "Give its full path, or rename one of them.")
        return best

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        images = defaultdict(list)
        for image in self.images:
            images[file_key(image.stem)].append(image)
        return images

    @cached_property
    def near_names(self) -> NearNames:
        return NearNames(self.images)


def _local_path(written: str) -> PurePosixPath:
    """An address is never fetched: its ending names a local file."""
    if "?d=" in written:  # Label Studio's local storage.
        return portable_path(unquote(written.partition("?d=")[2]))
    if re.match(r"\s*[a-z][a-z0-9-]+://", written):
        return portable_path(written.partition("://")[2].partition("?")[0])
    return portable_path(written)


def _parts_in_common(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))
