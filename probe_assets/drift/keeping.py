"""A folder that holds the few frames most worth labelling, and never more."""

import contextlib
import re
import time
from pathlib import Path

import cv2

from probe_assets.core.arrays import Image

_NAME = re.compile(r"frame-\d+-doubt-(\d+\.\d+)\.jpg")
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 98]
"""A PNG would hold the line up for ten times as long."""


class KeptFrames:
    """It takes over the frames of an earlier run, and deletes no other file."""

    def __init__(self, folder: Path, most: int) -> None:
        self._folder, self._most = folder, most
        found = ((_NAME.fullmatch(path.name), path) for path in folder.glob("*.jpg"))
        self._kept = sorted((float(name[1]), path) for name, path in found if name)
        self._offers = 0

    def __len__(self) -> int:
        return len(self._kept)

    def offer(self, image: Image, doubt: float) -> None:
        self._offers += 1
        if self._offers % self._most == 0:  # Someone may have taken frames away to label them.
            self._kept = [one for one in self._kept if one[1].exists()]
        if len(self._kept) >= self._most and doubt <= self._kept[0][0]:
            return
        path = self._folder / f"frame-{time.time_ns()}-doubt-{doubt:.2f}.jpg"
        partial = self._folder / ".frame.partial"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(cv2.imencode(".jpg", image, _JPEG)[1].data)
            partial.replace(path)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()
        self._kept = sorted([*self._kept, (doubt, path)])
        while len(self._kept) > self._most:
            self._kept.pop(0)[1].unlink(missing_ok=True)
