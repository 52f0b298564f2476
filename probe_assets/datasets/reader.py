"""Read any supported dataset, and check every image and box of it."""

import os
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

from PIL.Image import DecompressionBombWarning

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import collecting_guesses
from probe_assets.datasets.box_checks import checked_boxes, checked_crowds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.entry_checks import without_repeats
from probe_assets.datasets.formats.recognition import list_dataset, without_images
from probe_assets.datasets.groups import GROUPS_FILE, read_groups, source_of, with_groups
from probe_assets.datasets.image_facts import ImageFacts, inspect_image
from probe_assets.datasets.leaks import report_leaks
from probe_assets.datasets.listing import Entry, Listing, RawLabels
from probe_assets.datasets.lost_labels import (
    FORMATS,
    LOST_LABELS,
    UNLABELLED,
    find_labels_outside,
    find_unread_labels,
    missing_boxes,
    with_way_round,
)
from probe_assets.datasets.obstacles import (
    EVERY_SPLIT,
    NO_SPLIT,
    obstacles,
    refuse_unlabelled_split,
)
from probe_assets.datasets.problems import UNSPLIT, Problems, one_line_a_kind, raise_first_error
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.storage.results import stored_kind

RARE_CLASS_RATIO = 50


def read_dataset(
    data: Path,
    progress: Progress,
    *,
    need_labels: bool | Literal["if_any"] = True,
    split: str | None = EVERY_SPLIT,
) -> Dataset:
    """A dataset fit for testing a model on, with a note for each kind of problem.

    A command that uses one `split` (None for the default one) is stopped only by errors there.
    With `need_labels="if_any"`, images that never had labels pass, but lost labels do not.
    """
    dataset = inspect_dataset(data, progress)
    if not dataset.samples:
        raise_first_error(dataset.problems)
    problems = [*dataset.problems, *missing_boxes(dataset)]
    if need_labels == "if_any":
        problems = [with_way_round(problem) for problem in problems]
    raise_first_error(obstacles(problems, dataset, split, need_labels=bool(need_labels)))
    if need_labels and not any(len(sample.truth) for sample in dataset.samples):
        raise_first_error(problem for problem in problems if problem.code in LOST_LABELS)
        if need_labels is True:
            raise ProbeError(data, "holds no labelled box", f"Add labels in {FORMATS} format.")
    elif need_labels and split not in (EVERY_SPLIT, NO_SPLIT):
        refuse_unlabelled_split(dataset, split)
    for line in one_line_a_kind(problem for problem in problems if problem.code != UNLABELLED):
        progress.note(line)
    return dataset


def inspect_dataset(data: Path, progress: Progress) -> Dataset:
    """Everything that can be read, with a problem for everything that cannot."""
    if stored_kind(data) == "snapshot":
        return read_snapshot(data)
    if stored_kind(data.parent if os.path.isfile(data) else data) == "review":
        cause = "is an export for review, which may hold predictions and held-out images"
        raise ProbeError(data, cause, "To train on failures, export them as yolo or coco.")
    problems = Problems()
    try:
        with collecting_guesses() as guesses:
            dataset = _read(data, progress, problems)
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise ProbeError(error.filename or data, cause, "Check the path and its mode.") from error
    for guess in {guess.where: guess for guess in guesses}.values():
        problems.warn("encoding", guess.where, guess.cause, guess.remedy)
    for name in (name for name in dataset.names.values() if "\ufffd" in name):
        cause = f"the class name {name!r} lost letters when it was saved in a wrong encoding"
        problems.warn("encoding", dataset.root, cause, "Type it again, and save it as UTF-8.")
    _warn_of_rare_classes(dataset, problems)
    return replace(dataset, problems=tuple(problems))


def _read(data: Path, progress: Progress, problems: Problems) -> Dataset:
    listing = list_dataset(data, problems)
    entries = without_repeats(listing, problems)
    if not entries:
        raise_first_error(problems)
        for problem in problems:
            raise problem.as_error()
        raise without_images(data, listing.folder)
    root = _root(listing)
    find_unread_labels(listing, root, problems)
    find_labels_outside(listing, problems)
    return read_listing(replace(listing, entries=entries), progress, problems)


def read_listing(listing: Listing, progress: Progress, problems: Problems) -> Dataset:
    entries, root = listing.entries, _root(listing)
    progress.start("Reading images", len(entries))
    samples = []
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        # Pillow's own limit is lower than ours, and it remarks on odd metadata.
        warnings.simplefilter("ignore", DecompressionBombWarning)
        warnings.simplefilter("ignore", UserWarning)
        for entry, found in zip(entries, pool.map(_inspect, entries), strict=True):
            progress.advance()
            with problems.about(entry.split or UNSPLIT), problems.collecting("bad_label"):
                if isinstance(found, ProbeError):
                    cause = f"{found.cause}, so it is not used"
                    problems.fail("bad_image", found.where, cause, found.remedy)
                else:
                    samples.append(_sample(entry, found, root, bool(listing.names), problems))

    names = [sample.name for sample in samples]
    named_groups = read_groups(listing.folder / GROUPS_FILE, names, problems)
    samples = with_groups(samples, named_groups)
    report_leaks(samples, problems)
    return Dataset(root, listing.format, listing.names, tuple(samples))


def _inspect(entry: Entry) -> ImageFacts | ProbeError:
    try:
        str(entry.image).encode()
        return inspect_image(entry.image)
    except UnicodeEncodeError:
        return ProbeError(ascii(str(entry.image)), "its name is not UTF-8", "Rename it.")
    except ProbeError as error:
        return error


def _sample(
    entry: Entry, facts: ImageFacts, root: Path, is_labelled: bool, problems: Problems
) -> Sample:
    name = entry.image.relative_to(root).as_posix()
    if is_labelled and entry.read_labels is None:
        cause = "has no label file, so it counts as background"
        problems.warn("no_label", entry.image, cause, "Add an empty one if that is right.")
    for code, cause, remedy in facts.losses:
        problems.warn(code, entry.image, cause, remedy)
    labels = entry.read_labels(problems) if entry.read_labels else RawLabels(entry.image)
    truth, objects = checked_boxes(labels, facts, name, problems)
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
        crowds=checked_crowds(labels, facts, name),
        is_frame=entry.frame_id is not None,
    )


def _root(listing: Listing) -> Path:
    folders = {entry.image.parent for entry in listing.entries}
    if all(folder.is_relative_to(listing.folder) for folder in folders):
        return listing.folder
    common = Path(os.path.commonpath(list(folders)))
    return common.parent if common.name == "images" else common


def _warn_of_rare_classes(dataset: Dataset, problems: Problems) -> None:
    counts = Counter(dataset.boxes_per_class())
    for name, count in counts.items():
        commonest, most = counts.most_common(1)[0]
        if 0 < count * RARE_CLASS_RATIO < most:
            cause = f"class {name!r} has {count} boxes, against {most} of {commonest!r}"
            problems.warn("rare_class", dataset.root, cause, "Expect wide intervals for it.")
