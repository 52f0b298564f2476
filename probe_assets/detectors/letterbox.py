"""Fit an image to a network's input, as Ultralytics' `predict` does for a single image."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from probe_assets.core.arrays import Detections, Floats, Image
from probe_assets.core.boxes import Window, clip_to_frame
from probe_assets.detectors.base import Detector, PaintedDetector, batches
from probe_assets.faults.protocol import Candidate, painted

Inference = Callable[[Sequence[Image]], list[Detections]]

PADDING_LEVEL = 114
_CPU_BATCH_PIXELS = 2 * 640 * 640


@dataclass(frozen=True)
class Letterbox:
    size_hw: tuple[int, int]
    stride: int | None = None
    """Pad only to a multiple of this, rather than to the whole size."""
    stretch: bool = False
    grey: bool = False

    def place(self, height: int, width: int) -> tuple[Window, tuple[int, int]]:
        """Where the resized image lies in the input, and the input's height and width."""
        if self.stretch:
            return Window(0, 0, *self.size_hw), self.size_hw
        scale = min(self.size_hw[0] / height, self.size_hw[1] / width)
        high, wide = max(round(height * scale), 1), max(round(width * scale), 1)
        spare_y, spare_x = self.size_hw[0] - high, self.size_hw[1] - wide
        if self.stride:
            spare_y, spare_x = spare_y % self.stride, spare_x % self.stride
        top, left = spare_y // 2, spare_x // 2
        return Window(top, left, top + high, left + wide), (high + spare_y, wide + spare_x)

    def with_its_channels(self, image: Image) -> Image:
        if not self.grey:
            return image
        return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)[..., None]

    def fit(self, image: Image) -> Image:
        """Bilinear resizing reads four pixels for each that it writes, however large the image."""
        window, input_hw = self.place(*image.shape[:2])
        image, size = self.with_its_channels(image), (window.width, window.height)
        fitted = np.full((*input_hw, image.shape[2]), PADDING_LEVEL, dtype=np.uint8)
        resized = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        fitted[window.slices] = np.atleast_3d(resized)
        return fitted

    def restore(self, detections: Detections, height: int, width: int) -> Detections:
        window, _ = self.place(height, width)
        xyxy = detections[:, :4] - [window.left, window.top] * 2
        xyxy *= [width / window.width, height / window.height] * 2
        return np.hstack([clip_to_frame(xyxy, height, width), detections[:, 4:]])

    def onto_input(self, xyxy: Floats, height: int, width: int) -> Floats:
        window, _ = self.place(height, width)
        zoom = [window.width / width, window.height / height] * 2
        return np.asarray(xyxy * zoom + [window.left, window.top] * 2)

    def describe(self) -> dict[str, Any]:
        padding = f"to a multiple of {self.stride}" if self.stride else "to the full size"
        return {
            "imgsz": max(self.size_hw),
            "size_hw": list(self.size_hw),
            "padding": "none, stretched" if self.stretch else f"centred, {padding}",
            "padding_level": PADDING_LEVEL,
            "interpolation": "bilinear",
        } | ({"channels": "grey"} if self.grey else {})


class LetterboxDetector(Detector):
    letterbox: Letterbox

    @abstractmethod
    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        """Detections, in the input's pixels, for one batch of fitted images of one size."""

    @property
    def batch_size(self) -> int:
        """Larger batches of large inputs fall out of a CPU's cache, and run slower."""
        height, width = self.letterbox.size_hw
        return min(max(_CPU_BATCH_PIXELS // (height * width), 2), 16)

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        return [
            self.letterbox.restore(detections, *size)
            for size, alike in groupby(images, key=lambda image: image.shape[:2])
            for batch in batches(list(alike), self.batch_size)
            for detections in self.infer([self.letterbox.fit(image) for image in batch])
        ]

    def prepare(self, image: Image) -> PaintedDetector:
        return self._painting(image, self.infer_variants_of(self.letterbox.fit(image)))

    def _painting(self, image: Image, infer: Inference) -> PaintedDetector:
        canvas = image.copy()

        def fitted(candidate: Candidate) -> Image:
            with painted(canvas, candidate):
                return self.letterbox.fit(canvas)

        return lambda candidates: [
            self.letterbox.restore(detections, *image.shape[:2])
            for batch in batches(candidates, self.batch_size)
            for detections in infer([fitted(candidate) for candidate in batch])
        ]

    def infer_variants_of(self, clean: Image) -> Inference:
        """Like `infer`, for inputs that differ from `clean` in a small part."""
        return self.infer
