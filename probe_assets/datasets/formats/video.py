"""A video file, read as evenly spaced frames with no labels."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest, file_digest
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import is_image
from probe_assets.datasets.formats.archive import scratch_folder
from probe_assets.datasets.listing import Entry, Listing

VIDEO_SUFFIXES = (".avi", ".h264", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".webm", ".wmv")
"""The usual ones, for messages. Whatever OpenCV decodes is read."""
_FURTHEST_STEP = 250
"""Frames. A seek decodes from the last key frame, so a shorter way is quicker to play through."""


def could_be_video(path: Path) -> bool:
    """FFmpeg would also draw a text file, and follow a playlist onto the network."""
    with path.open("rb") as file:
        start = file.read(4096)
    is_binary = (b"\0" in start or start.startswith(b"YUV4MPEG")) and not start.startswith(b"#EXT")
    return not is_image(path) and (is_binary or path.suffix.lower() in VIDEO_SUFFIXES)


def evenly_spaced(total: int, most: int) -> list[int]:
    return [round(number) for number in np.linspace(0, total - 1, min(total, most))]


def list_video(path: Path, most: int) -> Listing:
    total, can_seek = _frame_count(path)
    wanted = evenly_spaced(total, most)
    folder, video_sha256, entries = scratch_folder(path), file_digest(path), []
    for number, png in _frames(path, wanted, can_seek):
        frame = folder / f"frame-{number:06}.png"
        frame.write_bytes(png)
        # Decoders round colours differently, and a failure must be found again on any machine.
        entries.append(Entry(frame, frame_id=digest(video_sha256, number)))
    if not entries:
        remedy = "Give a dataset or, if this is a video, convert it to H.264 in MP4."
        raise ProbeError(path, "is not a video that OpenCV can decode", remedy)
    listing = Listing(FileIndex(folder), "video", entries=entries)
    if len(entries) < 0.9 * len(wanted):
        cause = f"holds {total:,} frames, but only the start of it can be decoded"
        listing.problems.warn("damaged_video", path, cause, "Copy it again.")
    if total > most:
        cause = f"{len(entries)} evenly spaced frames of its {total:,} are used"
        listing.problems.warn("sampled_video", path, cause, "To use more, save them in a folder.")
    return listing


def _open(path: Path, *parameters: int) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, parameters)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if pixels > limits.IMAGE_PIXELS:
        cause = f"has frames of more than the limit of {limits.IMAGE_PIXELS:,} pixels"
        raise ProbeError(path, cause, "Scale it down.")
    return video


def _frame_count(path: Path) -> tuple[int, bool]:
    """And whether a seek finds a frame by its number, which needs a steady rate.

    A header's count may be its length times its rate. It is believed only if the packets, which are
    quick to count, bear it out.
    """
    packets = _open(path, cv2.CAP_PROP_FORMAT, -1)
    stated = int(packets.get(cv2.CAP_PROP_FRAME_COUNT))
    if stated > _FURTHEST_STEP and abs((count := sum(iter(packets.grab, False))) - stated) <= 2:
        return count, True
    return sum(iter(_open(path).grab, False)), False


def _frames(path: Path, numbers: list[int], can_seek: bool) -> Iterator[tuple[int, bytes]]:
    video, position = _open(path), 0
    for number in numbers:
        if can_seek and number - position > _FURTHEST_STEP:
            video.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            for _ in range(number - position):
                video.grab()
        is_read, image = video.read()
        if not is_read:
            return
        position = number + 1
        yield number, cv2.imencode(".png", image)[1].tobytes()
