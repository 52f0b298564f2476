"""Labels that exist, or ought to, but were not read. Their images would pass for background."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.file_index import FileIndex, mirrored_folders
from probe_assets.datasets.file_names import (
    SPLITS,
    NearNames,
    is_image,
    portable_path,
    split_of_folder,
    words_in,
)
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import UNSPLIT, Problem, Problems
from probe_assets.datasets.side_files import BOX_FIELD, glimpse, holds_boxes

LOST_LABELS = ("unread_labels", "no_names", "no_boxes")
UNLABELLED = "unlabelled"
_TABLES = (".txt", ".csv", ".tsv")
_TEXT = (*_TABLES, ".xml", ".json", ".jsonl", ".ndjson", ".odgt", ".manifest", ".yaml", ".yml")
_BINARY = (".tfrecord", ".record")
_ARCHIVES = (".zip", ".tar", ".gz", ".rar", ".7z")
_OPAQUE = (".mat", ".pkl", ".npy", ".xlsx", ".parquet", ".cache", ".dvc", *_ARCHIVES)
FORMATS = "YOLO, COCO, Pascal VOC, CVAT, LabelMe or Label Studio"


def find_unread_labels(listing: Listing, problems: Problems) -> None:
    """For each split with unlabelled images, name a file that seems to hold their labels."""
    _find_labels_outside(listing, problems)
    by_split: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        by_split[entry.split].append(entry)
    used = {entry.labels.file for entry in listing.entries if entry.labels}
    index = FileIndex(root := listing.root())
    for split, entries in by_split.items():
        if not (bare := [entry.image for entry in entries if not entry.labels]):
            continue
        names, is_all = NearNames(bare), len(bare) == len(entries)
        try:
            spare = [file for file in index.files if file not in used]
        except ProbeError:
            return
        unread = (
            file
            for file in spare
            if (place := split_of_folder(file, root)) in (None, split) or not used
            if (is_twin := bool(names.matches(file.stem))) or (is_all and (place or not used))
            if _is_label_like(file, is_twin, index)
        )
        if file := next(unread, None):
            with problems.about((split or UNSPLIT) if used else None):
                _report(file, bare, is_all, listing, problems)
            if not used:
                return


def _find_labels_outside(listing: Listing, problems: Problems) -> None:
    """Giving only a dataset's `images` folder may be a slip, or a way to do without its labels."""
    names = ("labels", "Labels", "annotations", "Annotations")
    for folder in mirrored_folders(listing.folder, names) if listing.format == "images" else []:
        if os.path.isdir(folder):
            cause = "may hold these images' labels, but lies outside the folder that was given"
            problems.warn("labels_outside", folder, cause, "To use them, give the whole dataset.")
            return


def missing_boxes(dataset: Dataset) -> Problems:
    """A dataset, or a split of one, that has not a single box."""
    problems = Problems()
    if any(len(sample.truth) for sample in dataset.samples):
        for split in SPLITS:
            if (samples := dataset.in_split(split)) and not any(len(s.truth) for s in samples):
                cause = f"the `{split}` split has no labelled box"
                problems.warn("unlabelled_split", dataset.root, cause, "Add its labels to use it.")
    elif dataset.format in ("images", "video"):
        remedy = f"If it should have some, add them in {FORMATS} format."
        problems.warn(UNLABELLED, dataset.root, "has no labels", remedy)
    else:
        cause = f"holds no labelled box: {_why_no_boxes(dataset)}"
        problems.fail("no_boxes", dataset.root, cause, "Add the labels, or export them again.")
    return problems


def with_way_round(problem: Problem) -> Problem:
    """For a command that can also do without labels."""
    way = " To do without labels, give a folder that holds only the images."
    return replace(problem, remedy=problem.remedy + way * (problem.code in LOST_LABELS))


def _why_no_boxes(dataset: Dataset) -> str:
    codes = [problem.code for problem in dataset.problems]
    if codes.count("no_label") >= len(dataset.samples) > 0:
        return "no image has a label file, beside it or in a `labels` folder"
    if "crowd" in codes:
        return "its annotations are marked as crowds, as some tools mark every RLE mask"
    if {"unused_shape", "empty_box", "bad_label", "bad_image"} & set(codes):
        return "none of its annotations can be used"
    return "its annotations are empty"


def _is_label_like(file: Path, is_twin: bool, index: FileIndex) -> bool:
    """A twin is named after an image. Timestamps, poses and captions must not count."""
    suffix = file.suffix.lower()
    is_named_so = bool(
        {"label", "gt", "groundtruth"} & words_in(*file.relative_to(index.folder).parts)
    )
    if index.is_derived(file):
        is_mask = re.search("mask|segmentation", str(file.parent.relative_to(index.folder)), re.I)
        return bool(is_mask) and file in index.derived_images
    if suffix not in _TEXT:
        is_hugging_face = file.name == "metadata.parquet"
        return suffix in _BINARY or is_hugging_face or (suffix in _OPAQUE and is_named_so)
    is_export = suffix == ".ndjson" or (suffix in (".xml", ".json") and (is_twin or is_named_so))
    if is_export and not glimpse(file):
        return True
    if suffix in (".yaml", ".yml") and not (is_twin or is_named_so):
        return False
    if suffix in _TABLES and not (is_twin or is_named_so):
        header = glimpse(file).partition("\n")[0] if file.is_file() else ""
        return holds_boxes(file) and bool(BOX_FIELD.search(header) or _is_about_one(header, index))
    return holds_boxes(file)


def _is_about_one(row: str, index: FileIndex) -> bool:
    """Whether the row names an image, or is a YOLO label whose image was renamed."""
    first, *others = map(portable_path, re.split(r"[\s,;]", row.strip()))
    names_one = any(index.with_stem(cell.stem) for cell in (first, *filter(is_image, others)))
    return names_one or bool(re.fullmatch(r"\d+( 0?\.\d+){4}", row.strip()))


def _report(
    file: Path, bare: list[Path], is_all: bool, listing: Listing, problems: Problems
) -> None:
    suffix, code = file.suffix.lower(), "unread_labels"
    unlabelled = f"{bare[0].name} has no labels" + f", like {len(bare) - 1} more" * (len(bare) > 1)
    remedy = f"Convert it to {FORMATS} format, or move it away if it holds no labels."
    if suffix == ".txt" and listing.format == "images":
        code, reason = "no_names", "nothing names the classes"
        remedy = "For YOLO labels, add a data.yaml or a classes.txt; convert any other format."
    elif suffix == ".txt" and listing.format == "yolo":
        reason = "its name or its folder matches no image's"
        remedy = "Name each label file after its image, in a `labels` folder beside `images`."
    elif not glimpse(file):
        reason, remedy = "it is empty or cannot be opened", "Copy or export it again."
    elif suffix == ".dvc":
        reason, remedy = "it only points to them", "Run `dvc pull`."
    elif listing.format == "images":
        reason = "its format is unknown"
    else:
        reason = f"this is a {listing.format} dataset"
        remedy = "Convert it, or keep only one format in the folder and give that folder."
    cause = f"looks like labels, but is not read, because {reason}; {unlabelled}"
    (problems.fail if is_all else problems.warn)(code, file, cause, remedy)
