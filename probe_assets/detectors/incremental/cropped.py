"""Screening on the part of the frame that holds the objects.

Alone, a crop lacks context and its borders are wrong. So each layer's output is shifted by what it
lacked on the clean image. That makes the clean image exact, and a local fault nearly so.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from probe_assets.core.arrays import Floats, Image
from probe_assets.core.boxes import Window, sides
from probe_assets.detectors.incremental.activations import crop
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import IncrementalNetwork, as_input
from probe_assets.settings.model import ModelSettings

_CONTEXT_PIXELS, _CONTEXT_SIDES = 16, 0.25
_MOST_CHANGE_OUTSIDE = 0.1


class CroppedNetwork:
    @torch.inference_mode()
    def __init__(self, network: IncrementalNetwork, clean: Image, settings: ModelSettings) -> None:
        """The crop holds every confident box of the clean image."""
        self._network, self._clean, self._floor = network, clean, settings.confidence_floor
        inputs, whole = as_input(clean[None]), list[Tensor]()
        self._offsets: list[Tensor] = []

        def recorded(output: Tensor) -> Tensor:
            whole.append(output)
            return output

        def corrected(output: Tensor) -> Tensor:
            expected = crop(full := whole.pop(0), self._on_grid_of(full))
            self._offsets.append(expected - output)
            return expected

        self._features = network.features(inputs, recorded)
        xyxy = network.head(self._features, settings.confident).xyxy[0].numpy()
        frame = Window(0, 0, *clean.shape[:2])
        self.window = _window_round(xyxy[np.isfinite(xyxy[:, 0])], frame, network.stride)
        self._is_whole = self.window == frame
        if not self._is_whole:
            network.features(crop(inputs, self.window), corrected)

    @torch.inference_mode()
    def __call__(self, fitted: Sequence[Image]) -> HeadOutput:
        """A batch that changes much outside the crop, as a camera fault does, takes a full pass."""
        if self._is_whole or not all(map(self._holds_its_change, fitted)):
            return self._network.dense(fitted, self._floor)
        inputs = as_input(np.stack([image[self.window.slices] for image in fitted]))
        offsets = iter(self._offsets)
        parts = self._network.features(inputs, lambda output: output.add_(next(offsets)))
        features = [
            clean.expand(len(inputs), -1, -1, -1).clone(memory_format=torch.channels_last)
            for clean in self._features
        ]
        for feature, part in zip(features, parts, strict=True):
            crop(feature, self._on_grid_of(feature)).copy_(part)
        return self._network.head(features, self._floor)

    def _holds_its_change(self, image: Image) -> bool:
        inside = cv2.norm(image[self.window.slices], self._clean[self.window.slices], cv2.NORM_L1)
        return inside >= (1 - _MOST_CHANGE_OUTSIDE) * cv2.norm(image, self._clean, cv2.NORM_L1)

    def _on_grid_of(self, activations: Tensor) -> Window:
        stride = len(self._clean) // activations.shape[2]
        return Window(*(edge // stride for edge in self.window))


def _window_round(xyxy: Floats, frame: Window, stride: int) -> Window:
    if not len(xyxy):
        return frame
    context = np.maximum(_CONTEXT_SIDES * sides(xyxy), _CONTEXT_PIXELS)[:, None]
    left, top = np.floor((xyxy[:, :2] - context).min(axis=0) / stride).astype(int).tolist()
    right, bottom = np.ceil((xyxy[:, 2:] + context).max(axis=0) / stride).astype(int).tolist()
    return Window(*(edge * stride for edge in (top, left, bottom, right))).intersection(frame)
