"""Which images belong together: siblings of one photograph, copies, and the user's groups."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.csv_files import read_columns
from probe_assets.datasets.file_names import file_key, portable_path
from probe_assets.datasets.problems import Problems

GROUPS_FILE = "groups.csv"
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]+")


def source_of(name: str, picture: str) -> str:
    """Roboflow names each augmented copy `NAME_EXT.rf.HASH`; any other image is its own source."""
    copy = _ROBOFLOW_COPY.fullmatch(PurePosixPath(name).stem)
    return copy[1] if copy else picture


def assign_groups(
    names: Sequence[str], pictures: Sequence[str], named_groups: dict[str, str]
) -> list[str]:
    """A group is called after its first picture, so that renaming files does not reshuffle."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow, and a snapshot has its groups.

    sets = DisjointSet(pictures)
    first_with: dict[tuple[str, str], str] = {}
    for name, picture in zip(names, pictures, strict=True):
        ties = [("source", source_of(name, picture))]
        if name in named_groups:
            ties.append(("group", named_groups[name]))
        for tie in ties:
            sets.merge(first_with.setdefault(tie, picture), picture)
    labels = {sets[min(members)]: min(members)[:16] for members in sets.subsets()}
    return [labels[sets[picture]] for picture in pictures]


def by_path_or_name(names: Sequence[str]) -> dict[str, list[str]]:
    """A table's row names an image by its path from the root, or by its file name alone."""
    known: dict[str, list[str]] = {}
    for name in names:
        for key in {file_key(name), file_key(PurePosixPath(name).name)}:
            known.setdefault(key, []).append(name)
    return known


def read_groups(path: Path, names: Sequence[str], problems: Problems) -> dict[str, str]:
    if not path.exists():
        return {}
    if (rows := read_columns(path, ["image"], ["group"])) is None:
        remedy = "Write a header `image,group`, then a row for each image."
        raise ProbeError(path, "has no `image` and `group` columns", remedy)
    known = by_path_or_name(names)
    groups: dict[str, str] = {}
    for line, image, group in rows:
        matches = known.get(file_key(str(portable_path(image))), [])
        if not matches:
            cause = f"{image!r} is not an image of this dataset"
            problems.warn("unknown_image", path, cause, "Give its path from the root.", line)
        elif not group:
            problems.warn("no_group", path, f"{image!r} has no group", "Fill it in.", line)
        for name in matches if group else []:
            if groups.setdefault(name, name_key(group)) != name_key(group):
                cause = f"{image!r} is in two groups"
                problems.fail("bad_group", path, cause, "Keep one of its rows.", line)
    return groups
