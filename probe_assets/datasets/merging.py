"""Fit images from another export into a dataset: its class ids, and its groups."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import ANY_CLASS, CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.marks import is_marked_held_out, was_exported
from probe_assets.datasets.reexport import same_pictures
from probe_assets.datasets.splits import with_some_split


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
    if not known:
        return list(samples)
    twins = zip(samples, same_pictures(samples, known), strict=True)
    originals = {image.source: image for image in known}
    originals |= {sample.source: known[row] for sample, row in twins if row is not None}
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
    marked = [s for s in unknown if was_exported(s)]
    placed = [replace(s, split="test" if is_marked_held_out(s) else "train") for s in marked]
    unmarked = tuple(sample for sample in unknown if not was_exported(sample))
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
    crowds = sample.crowds if was_exported(twin) else twin.crowds
    return replace(sample, truth=twin.truth, objects=twin.objects, crowds=crowds)


def in_classes_of(previous: Dataset, new: Dataset) -> Dataset:
    """A new class is believed only beside all the old ones; otherwise it may be one, misspelt."""
    fitted, listed = with_class_ids(new, previous.names), set(map(name_key, new.names.values()))
    if any(name_key(name) not in listed for name in previous.names.values()):
        refuse_new_classes(fitted, previous.names, new.root, "list the dataset's classes too")
    return fitted
