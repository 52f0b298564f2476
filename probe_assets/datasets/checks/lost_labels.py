"""Labels that exist, or ought to, but were not read. Their images would pass for background."""

import os
import re
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.datasets import file_names
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.file_index import FileIndex, mirrored_folders
from probe_assets.datasets.listing import Listing
from probe_assets.datasets.problems import UNSPLIT, Problems
from probe_assets.datasets.side_files import BOX_FIELD, glimpse, holds_boxes

LOST_LABELS = ("unread_labels", "no_boxes")
UNLABELLED = "unlabelled"
_NO_BOX = ("no_label", "crowd", "unused_shape", "empty_box", "bad_label", "bad_image")
_TABLES = (".txt", ".csv", ".tsv")
_TEXT = (*_TABLES, ".xml", ".json", ".jsonl", ".ndjson", ".odgt", ".manifest", ".yaml", ".yml")
_BINARY = (".tfrecord", ".record")
_ARCHIVES = (".zip", ".tar", ".gz", ".rar", ".7z")
_OPAQUE = (".mat", ".pkl", ".npy", ".xlsx", ".parquet", ".cache", ".dvc", *_ARCHIVES)
FORMATS = "YOLO, COCO, Pascal VOC, CVAT, LabelMe or Label Studio"


def find_unread_labels(listing: Listing) -> None:
    """For each split with unlabelled images, name a file that seems to hold their labels."""
    used, problems = {one.labels.file for one in listing.entries if one.labels}, listing.problems
    index = listing.index if listing.root() == listing.index.folder else FileIndex(listing.root())
    # With no label at all, any file may hold them, and their loss concerns every split.
    for split in dict.fromkeys(entry.split for entry in listing.entries) if used else [None]:
        entries = [entry for entry in listing.entries if entry.split == split or not used]
        bare = [entry.image for entry in entries if not entry.labels]
        names, is_all = file_names.NearNames(bare), len(bare) == len(entries)
        try:
            spare = [file for file in index.files if file not in used] if bare else []
        except ProbeError:
            return
        for file in spare:
            place = file_names.split_of_folder(file, index.folder) if used else None
            is_twin = bool(names.matches(file.stem))
            is_theirs = place in (None, split) and (is_twin or (is_all and (place or not used)))
            if is_theirs and _is_label_like(file, is_twin, index):
                reason, remedy = _why_unread(file, listing.format)
                count = f"{bare[0].name} has none" + f", like {len(bare) - 1} more" * bool(bare[1:])
                cause = f"looks like labels, but is not read, because {reason}; {count}"
                with problems.about((split or UNSPLIT) if used else None):
                    report = problems.fail if is_all else problems.warn
                    report("unread_labels", file, cause, remedy)
                break


def warn_of_labels_outside(listing: Listing) -> None:
    """Giving only a dataset's `images` folder may be a slip, or a way to do without its labels."""
    names = ("labels", "Labels", "annotations", "Annotations")
    if folder := next(filter(os.path.isdir, mirrored_folders(listing.index.folder, names)), None):
        cause = "may hold these images' labels, but lies outside the folder that was given"
        listing.problems.warn("labels_outside", folder, cause, "Give the whole dataset to use it.")


def missing_boxes(dataset: Dataset) -> Problems:
    """A dataset, or a split of one, that has not a single box."""
    problems = Problems()
    if any(len(sample.truth) for sample in dataset.samples):
        for split in file_names.SPLITS:
            if (samples := dataset.in_split(split)) and not any(len(s.truth) for s in samples):
                cause = f"the `{split}` split has no labelled box"
                problems.warn("unlabelled_split", dataset.root, cause, "Add its labels to use it.")
    elif dataset.format in ("images", "video") or _is_frozen_frames(dataset):
        remedy = f"If it should have some, add them in {FORMATS} format."
        problems.warn(UNLABELLED, dataset.root, "has no labels", remedy)
    else:
        causes = (f"{Path(p.file).name}: {p.cause}" for p in dataset.problems if p.code in _NO_BOX)
        cause = f"holds no labelled box: {next(causes, 'its annotations are empty')}"
        problems.fail("no_boxes", dataset.root, cause, "Add the labels, or export them again.")
    return problems


def _is_frozen_frames(dataset: Dataset) -> bool:
    return dataset.format == "snapshot" and not dataset.names


def _is_label_like(file: Path, is_twin: bool, index: FileIndex) -> bool:
    """A twin is named after an image. Timestamps, poses and captions must not count."""
    suffix, within = file.suffix.lower(), file.relative_to(index.folder)
    is_named_so = bool({"label", "gt", "groundtruth"} & file_names.words_in(*within.parts))
    if index.is_derived(file):
        is_mask = re.search("mask|segmentation", str(within.parent), re.I)
        return bool(is_mask) and file in index.derived_images
    if suffix not in _TEXT:
        is_hugging_face = file.name == "metadata.parquet"
        return suffix in _BINARY or is_hugging_face or (suffix in _OPAQUE and is_named_so)
    if is_twin or is_named_so or suffix == ".ndjson":
        return holds_boxes(file) or (suffix in (".xml", ".json", ".ndjson") and not glimpse(file))
    if suffix not in _TABLES:
        return suffix not in (".yaml", ".yml") and holds_boxes(file)
    # A table's first row is a header, or names an image, or is of an image that was renamed.
    row = glimpse(file).partition("\n")[0].strip()
    first, *others = map(file_names.portable_path, re.split(r"[\s,;]", row))
    names_one = any(index.with_stem(c.stem) for c in (first, *filter(file_names.is_image, others)))
    is_yolo = re.fullmatch(r"\d+( 0?\.\d+){4}", row)
    return holds_boxes(file) and bool(BOX_FIELD.search(row) or names_one or is_yolo)


def _why_unread(file: Path, format_name: str) -> tuple[str, str]:
    """The reason, and the remedy."""
    match file.suffix.lower(), format_name:
        case ".txt", "images":
            return "nothing names the classes", "Add a data.yaml or classes.txt, or convert it."
        case ".txt", "yolo":
            return "it matches no image", "Name it after its image, in `labels` beside `images`."
        case ".dvc", _:
            return "it only points to them", "Run `dvc pull`."
    if not glimpse(file):
        return "it is empty or cannot be opened", "Copy or export it again."
    remedy = f"Keep all labels in one of the formats {FORMATS}, or move it away."
    return "its format is unknown, or is not that of the other labels", remedy
