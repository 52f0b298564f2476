"""Frames without labels: an even sample of a folder, an archive or a video."""

import os
from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.formats.archive import is_archive, unpacked
from probe_assets.datasets.formats.recognition import refuse_missing, without_images
from probe_assets.datasets.formats.video import could_be_video, evenly_spaced, list_video
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems, one_line_a_kind, raise_first_error
from probe_assets.datasets.reader import read_listing
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.storage.results import stored_kind


def read_frames(frames: Path, progress: Progress, most: int = 300) -> Dataset:
    """Only the chosen frames are decoded, and no pixels are kept. Labels are not looked for."""
    refuse_missing(frames)
    if stored_kind(frames) == "snapshot":
        frozen = read_snapshot(frames)
        chosen = (frozen.samples[row] for row in evenly_spaced(len(frozen.samples), most))
        return replace(frozen, samples=tuple(chosen))
    problems, path = Problems(), Path(os.path.abspath(frames))
    if path.is_dir() or is_archive(path):
        listing = _list_images(path, most, problems)
    elif could_be_video(path):
        listing = list_video(path, most, problems)
    else:
        raise ProbeError(frames, "is neither a folder nor a video", "Give the frames' folder.")
    dataset = read_listing(listing, progress, problems)
    if not dataset.samples:
        raise_first_error(problems)
    for line in one_line_a_kind(problems):
        progress.note(line)
    return dataset


def _list_images(path: Path, most: int, problems: Problems) -> Listing:
    index = FileIndex(path if path.is_dir() else unpacked(path))
    if not (images := [image for image in index.images if image not in index.derived_images]):
        raise without_images(path, index.folder)
    if len(images) > most:
        cause = f"{most} evenly spaced frames of its {len(images):,} are used"
        problems.warn("sampled_frames", path, cause, "To use others, give a folder of those.")
    entries = [Entry(images[row]) for row in evenly_spaced(len(images), most)]
    return Listing(index.folder, "images", {}, entries)
