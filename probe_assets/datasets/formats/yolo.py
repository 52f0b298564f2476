"""YOLO layouts: a `data.yaml`, or a folder with `classes.txt` or Darknet's `obj.names`."""

import difflib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import read_text, read_yaml_map
from probe_assets.datasets.file_index import near_paths, walk, warn_of_near_match
from probe_assets.datasets.file_names import (
    SPLITS,
    is_image,
    plain_name,
    portable_path,
    split_named_in,
    words_in,
)
from probe_assets.datasets.formats import class_names
from probe_assets.datasets.formats.documents import Documents
from probe_assets.datasets.formats.split_lists import assign_splits, images_listed_in
from probe_assets.datasets.formats.values import parse_whole
from probe_assets.datasets.formats.yolo_labels import LabelParser
from probe_assets.datasets.formats.yolo_pairs import pair_labels
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.settings.names import canonical_split

_NOTHING = ("", "null", "Null", "~", "None")


def describes_a_dataset(yaml_file: Path) -> bool:
    if Path(plain_name(yaml_file)).stem in ("data", "dataset"):
        return True
    try:
        lines = read_text(yaml_file, limits.YAML_FILE_BYTES).split("\n")
    except ProbeError:
        return False
    keys = {line.partition(":")[0].strip("\"' ") for line in lines if line[:1] != " "}
    is_export = {"stride", "imgsz"} <= keys  # The metadata.yaml of an exported model.
    return ("names" in keys and not is_export) or ("nc" in keys and bool(split_named_in(*keys)))


def read_with_yaml(path: Path, listing: Listing) -> None:
    """Only paths and names are read. In particular, a `download:` script is never run."""
    written, problems = read_yaml_map(path, scalars_as_text=True), listing.problems
    content = {str(key).strip().lower(): value for key, value in written.items()}
    listing.format, listing.names = "yolo", class_names.names_from_yaml(content, path)
    if (channels := parse_whole(content.get("channels"))) not in (None, 1, 3):
        cause = f"has images of {channels} channels, but a model is given three colours"
        problems.warn("channels", path, cause, "Save the bands that the model uses as RGB.")
    for key, value in content.items():
        if (split := canonical_split(key)) in SPLITS:
            with problems.about(split):
                for place in value if isinstance(value, list) else [value]:
                    images = _images_at(place, key, str(content.get("path", "")), path, listing)
                    listing.entries += [Entry(image, split) for image in images]
        elif meant := split_named_in(key, *difflib.get_close_matches(key, SPLITS, cutoff=0.7)):
            cause = f"`{key}` is no split's name, so it is not used"
            problems.warn("unused_key", path, cause, f"If it is meant as `{meant}`, rename it.")
    if not any(canonical_split(key) in SPLITS for key in content):
        assign_splits(listing, of_every_image=True)
    _read_labels(listing, path, keypoints="kpt_shape" in content)


def read_with_names_file(files: Documents, listing: Listing) -> None:
    path, *others = list(filter(class_names.is_names_file, files)) or files
    listing.names = class_names.read_names_file(path)
    for other in others:
        if class_names.read_names_file(other) != listing.names:
            raise ProbeError(other, f"differs from {path}", "Make them the same.")
    assign_splits(listing, of_every_image=True)
    _read_labels(listing, path, keypoints=False)


def _read_labels(listing: Listing, names_file: Path, *, keypoints: bool) -> None:
    pairs, parser = pair_labels(listing), LabelParser(listing.names, keypoints=keypoints)
    folders = sorted({names_file.parent, *(label.parent for label in pairs.values())})
    class_names.warn_of_other_names(listing.names, names_file, folders, listing.problems)
    labels = {image: parser.read(file) for image, file in pairs.items()}
    listing.entries = [entry._replace(labels=labels.get(entry.image)) for entry in listing.entries]


def _images_at(place: Any, key: str, base: str, path: Path, listing: Listing) -> list[Path]:
    """`place` is one of a split's paths, and `base` the file's `path:`."""
    if not isinstance(place, str):
        raise ProbeError(path, f"`{key}` is not a path", "Give a folder, a list file, or a list.")
    if place.strip() in _NOTHING:
        return []
    problems = listing.problems
    if (found := _locate(place, base, path, problems)) is None:
        # Exports often name a test split that they do not ship.
        report = problems.warn if canonical_split(key) == "test" else problems.fail
        cause = f"`{key}: {place}` is not there (looked under {path.parent})"
        report("missing_split", path, cause, "Give the path from this file's folder.")
        return []
    if not found.is_dir() and found.suffix.lower() in (".json", ".xml"):
        cause = f"`{key}: {place}` is neither a folder nor a list of images"
        raise ProbeError(path, cause, "For COCO or CVAT labels, give that file instead.")
    if not found.is_dir():
        return [found] if is_image(found) else images_listed_in(found, listing.index, problems)
    if not (images := [file for file in walk(found) if is_image(file)]):
        cause = f"`{key}: {place}` holds no image in a format that is read"
        problems.warn("missing_split", path, cause, "Give the folder of its images.")
    return images


def _locate(place: str, base: str, yaml_path: Path, problems: Problems) -> Path | None:
    written, here = portable_path(place), yaml_path.parent
    root = None if base.strip() in _NOTHING else Path(os.path.expanduser(portable_path(base)))
    homes = [here / root, here, here / root.name, here.parent / root] if root else [here]
    found = [
        (tail, Path(os.path.abspath(home / tail)))
        for tail in _respellings(written.parts)
        for home in homes
        if os.path.exists(os.path.abspath(home / tail))
    ]
    readings = {found[0][1]} if found else _near(written, root, yaml_path)
    if written.parts[:1] == ("..",) and not root:
        # Roboflow writes `../train/images` and means `train/images`.
        meant = {path for tail, path in found if tail.parts in (written.parts, written.parts[1:])}
        readings = meant or readings
    if len(readings) > 1:
        cause = f"{place!r} could be {' or '.join(sorted(map(str, readings)))}"
        raise ProbeError(yaml_path, cause, "Drop any `../`, or give an absolute path.")
    for path in [] if found else readings:
        warn_of_near_match(yaml_path, place, path, problems)
    return next(iter(readings), None)


def _respellings(parts: tuple[str, ...]) -> Iterator[Path]:
    """The path as written, then without more and more of its start, with `val` for `valid`."""
    split = split_named_in(*parts[::-1][:2])
    other_spelling = {"val": "valid", "valid": "val"}
    for start in range(max(len(parts), 1)):
        tail = parts[start:]
        if split_named_in(*tail[::-1][:2]) == split:
            yield Path(*tail)
            yield Path(*(other_spelling.get(part, part) for part in tail))


def _near(written: PurePosixPath, root: Path | None, yaml_path: Path) -> set[Path]:
    """The same words in another case or order, doubled, or inside Ultralytics' `datasets`."""
    here, wanted = yaml_path.parent, words_in(*written.parts[-2:])
    names = words_in(root.name if root else "", *written.parts[:-2])
    allowed = names | words_in("data dataset", yaml_path.stem, here.name)
    searches = [(here, wanted)]
    if root:
        searches.insert(0, (here / root, wanted))
    if names:  # Away from the YAML file, only the dataset's own name tells it from another.
        named = wanted | words_in(root.name) if root else wanted | names
        searches += [(home, named) for home in (*list(here.parents)[:2], Path.cwd())]
    for home, words in searches:
        if found := near_paths(Path(os.path.abspath(home)), words, allowed):
            return set(found)
    return set()
