"""Fit another export, which may rename and re-split known images, to an earlier dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.appearance import SAME_LEVELS, difference, nearest, thumbnails
from probe_assets.datasets.dataset import Dataset, EarlierImage, Sample
from probe_assets.datasets.leaks import LEAKS, report_leaks
from probe_assets.datasets.marks import is_marked_held_out, was_exported
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.splits import with_some_split

_Ours = TypeVar("_Ours", Sample, EarlierImage)
_Theirs = TypeVar("_Theirs", Sample, EarlierImage)
_SAME_LEVELS_IF_NAMED_ALIKE = 6.0
"""With the same source name, anything closer than an augmented sibling will do."""


def with_class_ids(dataset: Dataset, names: dict[int, str]) -> Dataset:
    """Classes are matched by name. One that has boxes, and that `names` lacks, is added."""
    names, ids = dict(names), {}
    known = {name_key(name): class_id for class_id, name in names.items()}
    counts = dataset.boxes_per_class()
    for class_id, name in dataset.names.items():
        if counts[name] or name_key(name) in known:
            ids[class_id] = known.get(name_key(name), max(names, default=-1) + 1)
            names.setdefault(ids[class_id], name)

    def renumbered(sample: Sample) -> Sample:
        truth = sample.truth.copy()
        crowds = sample.crowds[np.isin(sample.crowds[:, CLASS], [*ids, ANY_CLASS])]
        for boxes in (truth, crowds):
            boxes[:, CLASS] = [ids.get(int(class_id), ANY_CLASS) for class_id in boxes[:, CLASS]]
        return replace(sample, truth=truth, crowds=crowds)

    return replace(dataset, names=names, samples=tuple(map(renumbered, dataset.samples)))


def new_classes(fitted: Dataset, names: dict[int, str]) -> list[str]:
    return [name for class_id, name in fitted.names.items() if class_id not in names]


def refuse_new_classes(fitted: Dataset, names: dict[int, str], place: Path, or_else: str) -> None:
    """`or_else` is what to do if the class really is new."""
    if added := new_classes(fitted, names):
        cause = f"has the class {added[0]!r}, but the dataset has {', '.join(names.values())}"
        raise ProbeError(place, cause, f"Spell it as the dataset does or, if it is new, {or_else}.")


def with_known_groups(samples: Sequence[Sample], known: Sequence[Sample]) -> list[Sample]:
    """A copy or sibling of a known image takes its source and group, and brings its own along."""
    originals = {image.source: image for image in known}
    originals |= {sample.source: twin for sample, twin in _twins(samples, known).items()}
    groups = {s.group: originals[s.source].group for s in samples if s.source in originals}
    return [
        replace(s, source=originals[s.source].source, group=originals[s.source].group)
        if s.source in originals
        else replace(s, group=groups.get(s.group, s.group))
        for s in samples
    ]


def appended(previous: Dataset, new: Dataset, folder: str, progress: Progress) -> Dataset:
    """New images go under `folder`. A picture that comes again only brings its new labels."""
    new = in_classes_of(previous, new)
    if added := new_classes(new, previous.names):
        progress.note(f"New classes, which the earlier images must not show: {', '.join(added)}.")
    known = {sample.picture for sample in previous.samples}
    again = {sample.picture: sample for sample in new.samples if sample.picture in known}
    earlier = [
        _relabelled(s, again[s.picture]) if s.picture in again else s for s in previous.samples
    ]
    unknown = [
        s for s in with_known_groups(new.samples, previous.samples) if s.picture not in known
    ]
    # Frames that were chosen for labelling were chosen for one side of the split, too.
    marked = [s for s in unknown if was_exported(s.name)]
    placed = [replace(s, split="test" if is_marked_held_out(s) else "train") for s in marked]
    unmarked = tuple(sample for sample in unknown if not was_exported(sample.name))
    placed += with_some_split(replace(new, samples=unmarked), progress).samples
    progress.note(
        f"Images that join the {len(earlier)} earlier ones: {len(placed)}. "
        f"Earlier ones that take new labels: {len(again)}."
    )
    return replace(
        new,
        samples=(*earlier, *(replace(s, name=f"{folder}/{s.name}") for s in placed)),
        problems=(*previous.problems, *new.problems),
    )


def _relabelled(sample: Sample, twin: Sample) -> Sample:
    """An export for labelling carries no crowds, so it takes none away."""
    crowds = sample.crowds if was_exported(twin.name) else twin.crowds
    return replace(sample, truth=twin.truth, objects=twin.objects, crowds=crowds)


def in_classes_of(previous: Dataset, new: Dataset) -> Dataset:
    """A new class is believed only beside all the old ones; otherwise it may be one, misspelt."""
    fitted, listed = with_class_ids(new, previous.names), set(map(name_key, new.names.values()))
    if any(name_key(name) not in listed for name in previous.names.values()):
        refuse_new_classes(fitted, previous.names, new.root, "list the dataset's classes too")
    return fitted


def following(dataset: Dataset, previous: Dataset, progress: Progress) -> Dataset:
    """Every image that was seen before keeps its first split, and takes its group along."""
    known = _all_seen(previous)
    twins = _twins(dataset.samples, known)
    first_splits = {image.source: image.split for image in reversed(known)}
    sources = {sample.source: twin.source for sample, twin in twins.items()}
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
    names = {image: sample.name for image, sample in _twins(known, samples).items()}
    earlier = tuple(replace(image, present_name=names.get(image)) for image in known)
    return replace(dataset, samples=tuple(samples), problems=tuple(problems), earlier=earlier)


def _all_seen(previous: Dataset) -> list[EarlierImage]:
    """Oldest first. An image that one export dropped is still known when the next has it again."""
    seen = {image.sha256: image for image in previous.earlier}
    for s in previous.samples:
        image = EarlierImage(s.sha256, s.source, s.appearance, str(s.split), s.height, s.width)
        seen.setdefault(s.sha256, image)
    return list(seen.values())


def _twins(wanted: Sequence[_Ours], among: Sequence[_Theirs]) -> dict[_Ours, _Theirs]:
    """The same picture: by content; or by source name and appearance; or by appearance alone."""
    if not wanted or not among:
        return {}
    by_content, by_source = {image.sha256: image for image in among}, defaultdict(list)
    for row, image in enumerate(among):
        by_source[image.source].append(row)
    ours, theirs = (thumbnails([one.appearance for one in side]) for side in (wanted, among))
    twins = {}
    for one, thumbnail, rows, levels in zip(wanted, ours, *nearest(ours, theirs), strict=True):
        named_alike = by_source[one.source]
        apart = difference(thumbnail, theirs[named_alike])
        if one.sha256 in by_content:
            twins[one] = by_content[one.sha256]
        elif apart.min(initial=np.inf) < _SAME_LEVELS_IF_NAMED_ALIKE:
            twins[one] = among[named_alike[apart.argmin()]]
        elif levels.min() < SAME_LEVELS:
            twins[one] = among[rows[levels.argmin()]]
    return twins
