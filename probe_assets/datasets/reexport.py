"""Recognise an earlier snapshot's images in a new export, which renames and re-splits them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probe_assets.core.arrays import Floats, Integers
from probe_assets.core.progress import Progress
from probe_assets.datasets.appearance import SAME_LEVELS, difference, nearest, thumbnails
from probe_assets.datasets.dataset import Dataset, EarlierImage, Sample
from probe_assets.datasets.leaks import LEAKS, report_leaks
from probe_assets.datasets.problems import Problems

_SAME_LEVELS_IF_NAMED_ALIKE = 6.0
"""With the same source name, anything closer than an augmented sibling will do."""


def following(dataset: Dataset, previous: Dataset, progress: Progress) -> Dataset:
    """Every image that was seen before keeps its first split, and takes its group along."""
    known = _all_seen(previous)
    twins = _twins(dataset.samples, known)
    first_splits = {image.source: image.split for image in reversed(known)}
    sources = {s.source: twins[s.name].source for s in dataset.samples if s.name in twins}
    samples = [replace(s, source=sources.get(s.source, s.source)) for s in dataset.samples]
    kept = {s.name: first_splits[s.source] for s in samples if s.source in first_splits}
    of_group = {s.group: kept[s.name] for s in samples if s.name in kept}
    samples = [
        replace(s, split=kept.get(s.name) or of_group.get(s.group, s.split)) for s in samples
    ]

    moved = sum(now.split != was.split for now, was in zip(samples, dataset.samples, strict=True))
    progress.note(
        f"{len(twins)} of {len(samples)} images are known from an earlier snapshot; "
        f"{moved} were moved, so that each group keeps its first split."
    )
    problems = Problems(problem for problem in dataset.problems if problem.code not in LEAKS)
    report_leaks(samples, problems)
    return replace(
        dataset, samples=tuple(samples), problems=tuple(problems), earlier=_placed(known, samples)
    )


def _all_seen(previous: Dataset) -> list[EarlierImage]:
    """Oldest first. An image that one export dropped is still known when the next has it again."""
    seen = {image.sha256: image for image in previous.earlier}
    for s in previous.samples:
        image = EarlierImage(
            s.sha256, s.source, s.appearance, str(s.split), s.height, s.width, None
        )
        seen.setdefault(s.sha256, image)
    return list(seen.values())


def _twins(samples: Sequence[Sample], known: Sequence[EarlierImage]) -> dict[str, EarlierImage]:
    rows = same_pictures(samples, known)
    return {s.name: known[row] for s, row in zip(samples, rows, strict=True) if row is not None}


def _placed(known: Sequence[EarlierImage], samples: Sequence[Sample]) -> tuple[EarlierImage, ...]:
    return tuple(
        replace(image, present_name=None if row is None else samples[row].name)
        for image, row in zip(known, same_pictures(known, samples), strict=True)
    )


def same_pictures(
    wanted: Sequence[Sample | EarlierImage], among: Sequence[Sample | EarlierImage]
) -> list[int | None]:
    """By content; or else by source name and appearance; or else by appearance alone."""
    by_content = {image.sha256: row for row, image in enumerate(among)}
    by_source = defaultdict(list)
    for row, image in enumerate(among):
        by_source[image.source].append(row)

    ours, theirs = (thumbnails([one.appearance for one in side]) for side in (wanted, among))

    def match(row: int, candidates: Integers, levels: Floats) -> int | None:
        if (image := wanted[row]).sha256 in by_content:
            return by_content[image.sha256]
        named_alike = by_source[image.source]
        apart = difference(ours[row], theirs[named_alike])
        if apart.min(initial=np.inf) < _SAME_LEVELS_IF_NAMED_ALIKE:
            return named_alike[apart.argmin()]
        return int(candidates[levels.argmin()]) if levels.min() < SAME_LEVELS else None

    return list(map(match, range(len(wanted)), *nearest(ours, theirs)))
