"""A video file, read as evenly spaced frames with no labels."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest, file_digest
from probe_assets.datasets.listing import Entry, Listing
from probe_assets.datasets.problems import Problems
from probe_assets.datasets.scratch import scratch_folder

VIDEO_SUFFIXES = frozenset(
    {".asf", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".wmv"}
)
_FURTHEST_STEP = 250
"""Frames. A seek decodes from the last key frame, so a shorter way is quicker to play through."""


def list_video(path: Path, problems: Problems) -> Listing:
    total = _frame_count(path)
    wanted = np.linspace(0, total - 1, min(total, limits.VIDEO_FRAMES)).round().astype(int)
    folder, video_sha256, entries = scratch_folder(path), file_digest(path), []
    for number, png in _frames(path, wanted.tolist()):
        frame = folder / f"frame-{number:06}.png"
        frame.write_bytes(png)
        # Decoders round colours differently, and a failure must be found again on any machine.
        entries.append(Entry(frame, None, frame_id=digest(video_sha256, number)))
    if not entries:
        remedy = "Check that it plays, or convert it to H.264 in MP4."
        raise ProbeError(path, "is not a video that OpenCV can decode", remedy)
    # A container's count may be an estimate, which puts the last frame just past the end.
    if len(entries) < len(wanted) - 1:
        cause = f"should have {total:,} frames, but only the start of it can be decoded"
        problems.warn("damaged_video", path, cause, "Copy it again.")
    if total > limits.VIDEO_FRAMES:
        cause = f"{len(entries)} evenly spaced frames of its {total:,} are used"
        problems.warn("sampled_video", path, cause, "To use more, save them in a folder.")
    return Listing(folder, "video", {}, entries)


def _open(path: Path) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > (
        limits.IMAGE_PIXELS
    ):
        cause = f"has frames of more than the limit of {limits.IMAGE_PIXELS:,} pixels"
        raise ProbeError(path, cause, "Scale it down.")
    return video


def _frame_count(path: Path) -> int:
    """A recording that was streamed or cut short states no count, and is played to the end."""
    video = _open(path)
    stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    return stated if stated > 0 else sum(1 for _ in iter(video.grab, False))


def _frames(path: Path, numbers: list[int]) -> Iterator[tuple[int, bytes]]:
    video, position = _open(path), 0
    for number in numbers:
        if number - position > _FURTHEST_STEP:
            video.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            for _ in range(number - position):
                video.grab()
        is_read, image = video.read()
        if not is_read:
            return
        position = number + 1
        yield number, cv2.imencode(".png", image)[1].tobytes()
