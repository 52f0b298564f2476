"""Images that give each other away, and so must not be on opposite sides of a split."""

from collections.abc import Sequence
from typing import NamedTuple

from probe_assets.datasets.appearance import Likeness
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.problems import Problems

FATAL_LEAKS = ("leak_same_picture", "leak_sibling")
COPIES = (*FATAL_LEAKS, "leak_similar")
LEAKS = (*COPIES, "leak_group")
_RELATIONS = {
    "leak_same_picture": "is the same picture as",
    "leak_sibling": "is an augmented sibling of",
    "leak_similar": "is a near-copy of",
    "leak_group": "shows the same scene as",
}


class Leak(NamedTuple):
    code: str
    other: Sample


def leaks_between(samples: Sequence[Sample], others: Sequence[Sample]) -> dict[Sample, Leak]:
    """For each of `samples` that is related to one of `others`, the closest relation."""

    def sharing(code: str, field: str) -> dict[Sample, Leak]:
        known = {getattr(other, field): other for other in others if getattr(other, field)}
        return {s: Leak(code, known[key]) for s in samples if (key := getattr(s, field)) in known}

    return (
        sharing("leak_group", "group")
        | _near_copies([s for s in samples if s.appearance], [s for s in others if s.appearance])
        | sharing("leak_sibling", "source")
        | sharing("leak_same_picture", "picture")
        | sharing("leak_same_picture", "sha256")
    )


def unrelated(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    """Those that are no copy, near-copy or sibling of any of `others`, nor in a group with one."""
    leaks = leaks_between(samples, others)
    return [sample for sample in samples if sample not in leaks]


def in_unrelated_scenes(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    """For sets that were grouped apart: one related image gives its whole scene away."""
    scenes = {sample.group for sample in leaks_between(samples, others)}
    return [sample for sample in samples if sample.group not in scenes]


def report_leaks(samples: Sequence[Sample], problems: Problems) -> None:
    held_out = [sample for sample in samples if sample.split in ("val", "test")]
    leaks = leaks_between(held_out, [sample for sample in samples if sample.split == "train"])
    for sample in filter(leaks.__contains__, held_out):
        code, other = leaks[sample]
        cause = f"is held out, but {_RELATIONS[code]} the training image {other.name}"
        if code in FATAL_LEAKS:
            problems.fail(code, sample.path, cause, "Keep the two in one split, or remove one.")
        else:
            remedy = "Keep the two in one split or, if they are two scenes, say so in groups.csv."
            problems.warn(code, sample.path, cause, remedy)


def _near_copies(samples: Sequence[Sample], others: Sequence[Sample]) -> dict[Sample, Leak]:
    if not samples or not others:
        return {}
    both, found = [*samples, *others], {}
    likeness = Likeness(both)
    for pair in likeness.near_pairs(range(len(samples)), range(len(samples), len(both))):
        one, other = (both[row] for row in pair)
        are_told_apart = one.is_group_given and other.is_group_given and one.group != other.group
        if one not in found and not are_told_apart and likeness.are_near_copies(*pair):
            found[one] = Leak("leak_similar", other)
    return found
