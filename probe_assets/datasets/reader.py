"""Read any supported dataset, and check every image and box of it."""

import os
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from PIL.Image import DecompressionBombWarning

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.box_checks import checked_boxes, checked_crowds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.formats import list_dataset
from probe_assets.datasets.groups import GROUPS_FILE, assign_groups, read_groups, source_of
from probe_assets.datasets.image_facts import ImageFacts, inspect_image
from probe_assets.datasets.leaks import LEAKS, find_leaks
from probe_assets.datasets.listing import Entry, Listing, RawLabels
from probe_assets.datasets.problems import Problems, one_line_a_kind, raise_first_error
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.storage.results import stored_kind

RARE_CLASS_RATIO = 50


def read_dataset(data: Path, progress: Progress, *, need_labels: bool = True) -> Dataset:
    """A dataset fit for testing a model on. A leak is no obstacle to that, so it only warns."""
    dataset = inspect_dataset(data, progress)
    raise_first_error(problem for problem in dataset.problems if problem.code not in LEAKS)
    if need_labels and not any(len(sample.truth) for sample in dataset.samples):
        remedy = "Add YOLO labels with a data.yaml or classes.txt, COCO JSON, or Pascal VOC XML."
        raise ProbeError(data, "holds no labelled box", remedy)
    for line in one_line_a_kind(dataset.problems):
        progress.note(line)
    return dataset


def inspect_dataset(data: Path, progress: Progress) -> Dataset:
    """Everything that can be read, with a problem for everything that cannot."""
    if stored_kind(data) == "snapshot":
        return read_snapshot(data)
    problems = Problems()
    try:
        listing = list_dataset(data, problems)
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise ProbeError(error.filename or data, cause, "Check the path and its mode.") from error
    entries = _without_repeats(listing, problems)
    if not entries:
        raise_first_error(problems)
        raise ProbeError(data, "holds no JPEG, PNG, BMP, TIFF or WebP image", "Check the path.")
    root = _root(listing)

    progress.start("Reading images", len(entries))
    samples = []
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        # Pillow's own limit is lower than ours, and it remarks on odd metadata.
        warnings.simplefilter("ignore", DecompressionBombWarning)
        warnings.simplefilter("ignore", UserWarning)
        for entry, found in zip(entries, pool.map(_inspect, entries), strict=True):
            progress.advance()
            if isinstance(found, ProbeError):
                problems.fail("bad_image", found.where, found.cause, found.remedy)
                continue
            with problems.collecting("bad_label"):
                samples.append(_sample(entry, found, root, bool(listing.names), problems))

    names = [sample.name for sample in samples]
    named_groups = read_groups(listing.folder / GROUPS_FILE, names, problems)
    groups = assign_groups(names, [sample.picture for sample in samples], named_groups)
    samples = [replace(sample, group=group) for sample, group in zip(samples, groups, strict=True)]
    find_leaks(samples, problems)
    dataset = Dataset(root, listing.format, listing.names, tuple(samples))
    _warn_of_rare_classes(dataset, problems)
    return replace(dataset, problems=tuple(problems))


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


def _without_repeats(listing: Listing, problems: Problems) -> list[Entry]:
    entries = list({(entry.image, entry.split): entry for entry in listing.entries}.values())
    if repeats := len(listing.entries) - len(entries):
        cause = f"{repeats} images are listed again in their split, and are counted once"
        problems.warn("repeated_image", listing.folder, cause, "Remove the repeats.")

    members: dict[str | None, set[Path]] = {}
    for entry in entries:
        members.setdefault(entry.split, set()).add(entry.image)
    for alias, split in (("val", "train"), ("test", "train"), ("test", "val")):
        if alias in members and members[alias] == members.get(split):
            cause = f"`{alias}` names the same images as `{split}`, so it is no split of its own"
            problems.warn("same_split", listing.folder, cause, "Hold some images out.")
            entries = [entry for entry in entries if entry.split != alias]
            del members[alias]
    return sorted(entries, key=lambda entry: entry.image)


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
