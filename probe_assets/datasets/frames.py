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
from probe_assets.datasets.problems import note_each_kind, raise_first_error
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
    path = Path(os.path.abspath(frames))
    if path.is_dir() or is_archive(path):
        listing = _list_images(path, most)
    elif could_be_video(path):
        listing = list_video(path, most)
    else:
        raise ProbeError(frames, "is neither a folder nor a video", "Give the frames' folder.")
    dataset = read_listing(listing, progress)
    if not dataset.samples:
        raise_first_error(dataset.problems)
    note_each_kind(dataset.problems, progress)
    return dataset


def _list_images(path: Path, most: int) -> Listing:
    listing = Listing(FileIndex(path if path.is_dir() else unpacked(path)))
    if not (images := listing.index.originals):
        raise without_images(path, listing.index)
    if len(images) > most:
        cause = f"{most} evenly spaced frames of its {len(images):,} are used"
        listing.problems.warn("sampled_frames", path, cause, "To use others, give only those.")
    listing.entries = [Entry(images[row]) for row in evenly_spaced(len(images), most)]
    return listing
