"""Which images show one scene: the user's groups, or else those that can be found."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.appearance import Likeness
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import find_tables, image_finder, read_columns

_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]+")
_NUMBERED = re.compile(r"(.*?)(\d{1,20})(\D*)")


def source_of(name: str, picture: str) -> str:
    """Roboflow names each augmented copy `NAME_EXT.rf.HASH`; any other image is its own source."""
    copy = _ROBOFLOW_COPY.fullmatch(PurePosixPath(name).stem)
    return copy[1] if copy else picture


def with_groups(samples: Sequence[Sample], named_groups: dict[str, str]) -> list[Sample]:
    """A group is called after its first picture, so that renaming files does not reshuffle."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow, and a snapshot has its groups.

    scenes = DisjointSet(range(len(samples)))
    if samples and not all(sample.name in named_groups for sample in samples):
        likeness, rows = Likeness(samples), range(len(samples))
        for pairs, test in (
            (_numbered_neighbours(samples), likeness.could_be_consecutive),
            (likeness.near_pairs(rows, rows), likeness.are_near_copies),
        ):
            for pair in pairs:
                first, second = (scenes[row] for row in pair)
                is_open = first != second and not any(samples[n].name in named_groups for n in pair)
                # Both scenes' first images must agree too, or a whole video would chain into one.
                if is_open and test(*pair) and likeness.could_share_a_scene(first, second):
                    scenes.merge(*pair)

    first_with: dict[tuple[int, str], int] = {}
    for row, sample in enumerate(samples):
        for kind, key in enumerate((sample.picture, sample.source, named_groups.get(sample.name))):
            if key:
                scenes.merge(first_with.setdefault((kind, key), row), row)
    labels = {scenes[min(rows)]: min(samples[n].picture for n in rows) for rows in scenes.subsets()}
    return [
        replace(sample, group=labels[scenes[row]][:16], is_group_given=sample.name in named_groups)
        for row, sample in enumerate(samples)
    ]


def _numbered_neighbours(samples: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """Each image with the next two whose names differ from its own only in the last number."""
    series = defaultdict(list)
    for row, sample in enumerate(samples):
        path = PurePosixPath(sample.name)
        if numbered := _NUMBERED.fullmatch(source_of(sample.name, path.stem)):
            series[numbered[1], numbered[3]].append((str(path.parent), int(numbered[2]), row))
    for members in series.values():
        # Numbers that start again in each folder are of several clips; others were dealt out.
        is_one_clip = len({one[:2] for one in members}) == len({one[1] for one in members})
        rows = [one[2] for one in sorted(members, key=lambda one: one[1:] if is_one_clip else one)]
        for step in (1, 2):
            yield from zip(rows, rows[step:], strict=False)


def read_groups(folder: Path, samples: Sequence[Sample], problems: Problems) -> dict[str, str]:
    """What the user's `groups.csv` says, by the image's name."""
    groups: dict[str, str] = {}
    images_named = image_finder(sample.name for sample in samples)
    for path in find_tables("groups", folder, (sample.path for sample in samples), problems):
        if (rows := read_columns(path, ["image"], ["group"])) is None:
            remedy = "Write a header `image,group`, then a row for each image."
            raise ProbeError(path, "has no `image` and `group` columns", remedy)
        for line, image, group in rows:
            if not (matches := images_named(image)):
                cause = f"{image!r} is not an image of this dataset"
                problems.warn("unknown_image", path, cause, "Give its path from the root.", line)
            elif not group:
                problems.warn("no_group", path, f"{image!r} has no group", "Fill it in.", line)
            for name in matches if group else []:
                if groups.setdefault(name, name_key(group)) != name_key(group):
                    cause = f"{image!r} is in two groups"
                    problems.fail("bad_group", path, cause, "Keep one of its rows.", line)
    return groups
