"""Read any supported dataset: find the files, parse one format, check, return."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

from PIL.Image import DecompressionBombWarning

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.appearance import source_of
from probe_assets.datasets.checks import entries, lost_labels
from probe_assets.datasets.checks.boxes import check_classes, checked_boxes, checked_crowds
from probe_assets.datasets.checks.images import ImageFacts, inspect_image
from probe_assets.datasets.checks.lost_labels import FORMATS, LOST_LABELS, UNLABELLED
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.formats.archive import is_archive
from probe_assets.datasets.formats.recognition import list_dataset, without_images
from probe_assets.datasets.groups import read_groups, with_groups
from probe_assets.datasets.leaks import LEAKS, report_leaks
from probe_assets.datasets.listing import Entry, Labels, Listing
from probe_assets.datasets.problems import (
    UNSPLIT,
    Problem,
    Problems,
    note_each_kind,
    raise_first_error,
)
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.datasets.splits import images_to_test
from probe_assets.storage.results import stored_kind

EVERY_SPLIT = "all"
NO_SPLIT = "none"
"""For a command that looks up one image, and says so itself if that is gone."""


def read_dataset(
    data: Path,
    progress: Progress,
    *,
    need_labels: bool | Literal["if_any", "even_empty"] = True,
    split: str | None = EVERY_SPLIT,
) -> Dataset:
    """A dataset fit for testing a model on, with a note for each kind of problem.

    A command that uses one `split` (None for the default one) is stopped only by errors there.
    With `need_labels="if_any"`, images that never had labels pass, but lost labels do not.
    With `"even_empty"`, images whose labels all say that they show nothing pass too.
    """
    dataset = inspect_dataset(data, progress)
    problems = [*dataset.problems]
    if not dataset.samples:
        raise_first_error(problems)
    if need_labels == "even_empty" and _are_backgrounds(dataset, split):
        need_labels = False
    else:
        problems += lost_labels.missing_boxes(dataset)
    if need_labels == "if_any":
        way = " To do without labels, give a folder that holds only the images."
        problems = [replace(p, remedy=p.remedy + way * (p.code in LOST_LABELS)) for p in problems]
    spared = LEAKS if need_labels else (*LEAKS, *LOST_LABELS)
    raise_first_error(_errors_in(split, [p for p in problems if p.code not in spared], dataset))
    if need_labels and not any(len(sample.truth) for sample in dataset.samples):
        raise_first_error(problem for problem in problems if problem.code in LOST_LABELS)
        if need_labels != "if_any":
            remedy = f"Add labels in {FORMATS} format; a background's label file is empty."
            raise ProbeError(data, "holds no labelled box", remedy)
    elif need_labels and split not in (EVERY_SPLIT, NO_SPLIT):
        samples = images_to_test(dataset, split, Progress())
        if not any(len(sample.truth) for sample in samples):
            cause = f"its `{samples[0].split}` split has no labelled box"
            raise ProbeError(dataset.root, cause, "Add its labels, or choose another --split.")
    note_each_kind([problem for problem in problems if problem.code != UNLABELLED], progress)
    return dataset


def inspect_dataset(data: Path, progress: Progress) -> Dataset:
    """Everything that can be read, with a problem for everything that cannot."""
    if stored_kind(data) == "snapshot":
        return read_snapshot(data)
    if stored_kind(data.parent if os.path.isfile(data) else data) == "review":
        cause = "is an export for review, which may hold predictions and held-out images"
        raise ProbeError(data, cause, "To train on failures, export them as yolo or coco.")
    try:
        listing = list_dataset(data)
        entries.warn_of_images_left_out(listing)
        if data.is_dir() or is_archive(data):
            entries.warn_of_folders_left_out(listing)
        listing.entries = entries.without_repeats(listing)
        if not listing.entries:
            raise_first_error(found := listing.problems)
            raise found[0].as_error() if found else without_images(data, listing.index)
        if listing.format == "images":
            lost_labels.warn_of_labels_outside(listing)
        lost_labels.find_unread_labels(listing)
        return read_listing(listing, progress)
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise ProbeError(error.filename or data, cause, "Check the path and its mode.") from error


def read_listing(listing: Listing, progress: Progress) -> Dataset:
    root, problems, samples = listing.root(), listing.problems, []
    class_ids = {name_key(name): class_id for class_id, name in listing.names.items()}
    progress.start("Reading images", len(listing.entries))
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        # Pillow's own limit is lower than ours, and it remarks on odd metadata.
        warnings.simplefilter("ignore", DecompressionBombWarning)
        warnings.simplefilter("ignore", UserWarning)
        inspected = pool.map(inspect_image, (entry.image for entry in listing.entries))
        for entry, found in zip(listing.entries, inspected, strict=True):
            progress.advance()
            with problems.about(entry.split or UNSPLIT), problems.collecting("bad_label"):
                if isinstance(found, ProbeError):
                    cause = f"{found.cause}, so it is not used"
                    problems.fail("bad_image", found.where, cause, found.remedy)
                else:
                    samples.append(_sample(entry, found, root, class_ids, problems))
    samples = with_groups(samples, read_groups(listing.index.folder, samples, problems))
    report_leaks(samples, problems)
    check_classes(listing.names, samples, root, problems)
    return Dataset(root, listing.format, listing.names, tuple(samples), tuple(problems))


def _sample(
    entry: Entry, facts: ImageFacts, root: Path, class_ids: dict[str, int], problems: Problems
) -> Sample:
    name, labels = entry.image.relative_to(root).as_posix(), entry.labels or Labels(entry.image)
    if class_ids and not entry.labels:
        cause = "has no label file, so it counts as background"
        problems.warn("no_label", entry.image, cause, "Add an empty one if that is right.")
    problems += [*facts.losses, *labels.problems]
    truth, objects = checked_boxes(labels, facts, name, class_ids, problems)
    return Sample(
        name=name,
        path=entry.image,
        split=entry.split,
        sha256=entry.frame_id or facts.sha256,
        height=facts.height,
        width=facts.width,
        truth=truth,
        objects=objects,
        source=source_of(name, facts.picture),
        group="",
        picture=facts.picture,
        appearance=facts.appearance,
        crowds=checked_crowds(labels, facts, name, class_ids),
        is_frame=entry.frame_id is not None,
    )


def _are_backgrounds(dataset: Dataset, split: str | None) -> bool:
    """Whether each image to test has labels, and those are empty."""
    samples = images_to_test(dataset, split, Progress())
    bare = {problem.file for problem in dataset.problems if problem.code == "no_label"}
    are_empty = (not len(s.truth) and bare.isdisjoint((str(s.path), s.name)) for s in samples)
    return bool(dataset.names) and all(are_empty)


def _errors_in(split: str | None, problems: Sequence[Problem], dataset: Dataset) -> list[Problem]:
    """A damaged image is left out, as Ultralytics does, unless most of its split is damaged."""
    errors = [problem for problem in problems if problem.severity == "error"]
    present = {sample.split for sample in dataset.samples} | {error.split for error in errors}
    used = {split}
    if split is None:
        labelled = {sample.split for sample in dataset.samples if len(sample.truth)}
        split = "test" if "test" in (labelled or present) else "val"
        used = {split, "test"}  # An error may be why `test` has no labels.
    # A split that the dataset lacks is made up from the others.
    if split in present or split == NO_SPLIT:
        errors = [error for error in errors if error.split in {None, *used}]

    readable = Counter(sample.split or UNSPLIT for sample in dataset.samples)
    damaged = Counter(error.split for error in errors if error.code == "bad_image")
    return [
        error
        for error in errors
        if error.code != "bad_image"
        or (error.split and damaged[error.split] > readable[error.split])
    ]
