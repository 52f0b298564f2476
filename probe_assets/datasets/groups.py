"""Which images show one scene: the user's groups, or else those that can be found."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.appearance import Likeness
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.side_files import find_tables, read_by_image


def with_groups(samples: Sequence[Sample], named_groups: dict[str, str]) -> list[Sample]:
    """A group is called after its first picture, so that renaming files does not reshuffle."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow, and a snapshot has its groups.

    scenes = DisjointSet(range(len(samples)))
    if samples and not all(sample.name in named_groups for sample in samples):
        likeness, rows = Likeness(samples), range(len(samples))
        for pairs, test in (
            (likeness.neighbours(), likeness.could_be_consecutive),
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


def read_groups(folder: Path, samples: Sequence[Sample], problems: Problems) -> dict[str, str]:
    """What the user's `groups.csv` says, by the image's name."""
    groups: dict[str, str] = {}
    for path in find_tables("groups", folder, (sample.path for sample in samples), problems):
        rows = read_by_image(path, ["group"], (sample.name for sample in samples), problems)
        if rows is None:
            remedy = "Write a header `image,group`, then a row for each image."
            raise ProbeError(path, "has no `image` and `group` columns", remedy)
        if not rows:
            problems.warn("no_group", path, "puts no image in a group", "Fill in both columns.")
        for name, group in rows.items():
            if not group:
                problems.warn("no_group", path, f"{name!r} has no group", "Fill it in.")
            elif groups.setdefault(name, name_key(group)) != name_key(group):
                problems.fail("bad_row", path, f"{name!r} is in two groups", "Keep one table.")
    return groups
