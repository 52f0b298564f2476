"""A YOLO network with NMS on a GPU, kept busy by the frames of several images."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probe_assets.core.arrays import Detections, Image
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import JudgingDetector, Labels, Ruling, batches
from probe_assets.detectors.gradients import DifferentiableNetwork
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import as_input
from probe_assets.detectors.letterbox import Letterbox
from probe_assets.detectors.lockstep import Lockstep
from probe_assets.detectors.on_device.decoding import anchors_of, fetched, suppress_batch
from probe_assets.detectors.on_device.painter import painter_for
from probe_assets.detectors.on_device.verdicts import DeviceLabels, rule_on
from probe_assets.faults.protocol import Candidate
from probe_assets.settings.model import ModelSettings


class DeviceNetwork:
    def __init__(
        self, network: Any, letterbox: Letterbox, settings: ModelSettings, device: str, size: int
    ) -> None:
        """`size` is the frames in a batch."""
        self._network, self._letterbox, self._settings = network, letterbox, settings
        self._device, self._size = device, size
        self.lockstep = Lockstep()

    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        frames = as_input(np.stack(fitted)).to(self._device).unbind()
        return self.lockstep.batched(self._detect, frames, size=self._size, kind=frames[0].shape)

    def prepare_verdicts(
        self, image: Image, labels: Labels, thresholds: Thresholds
    ) -> JudgingDetector:
        letterbox, image_hw = self._letterbox, image.shape[:2]
        paint = painter_for(letterbox, image, self._device)
        on_device = DeviceLabels.of(labels, letterbox, image_hw, self._device)
        judge, kind = partial(self._judge, thresholds), (thresholds, letterbox.place(*image_hw)[1])

        def judged(candidates: Sequence[Candidate]) -> list[tuple[Detections, Ruling]]:
            return [
                (letterbox.restore(detections, *image_hw), ruling)
                for batch in batches(candidates, self._size)
                for frames in [[(inputs, on_device) for inputs in paint(batch)]]
                for detections, ruling in self.lockstep.batched(
                    judge, frames, size=self._size, kind=kind
                )
            ]

        return judged

    def differentiable(self) -> DifferentiableNetwork:
        size = self._size // 4 or 1  # Few frames are differentiated, and each keeps much more.
        return DifferentiableNetwork(
            forward=partial(self._anchors, size=size),
            decode=lambda output: fetched(suppress_batch(output, self._settings), self._settings),
            letterbox=self._letterbox,
            device=self._device,
            batch_size=size,
            lockstep=self.lockstep,
        )

    @torch.inference_mode()
    def _detect(self, frames: Sequence[Tensor]) -> list[Detections]:
        return fetched(self._suppressed(frames), self._settings)

    @torch.inference_mode()
    def _judge(
        self, thresholds: Thresholds, frames: Sequence[tuple[Tensor, DeviceLabels]]
    ) -> list[tuple[Detections, Ruling]]:
        inputs, labels = zip(*frames, strict=True)
        detections = self._suppressed(inputs)
        rulings = rule_on(detections, labels, thresholds)
        return list(zip(fetched(detections, self._settings), rulings, strict=True))

    def _suppressed(self, frames: Sequence[Tensor]) -> Tensor:
        return suppress_batch(self._anchors(torch.stack(list(frames)), self._size), self._settings)

    def _anchors(self, inputs: Tensor, size: int) -> HeadOutput:
        """A shared batch is always full: kernels, and so rounding, must not depend on others."""
        missing = size - len(inputs) if self.lockstep.is_running else 0
        blanks = inputs.new_zeros((missing, *inputs.shape[1:]))
        full = torch.cat([inputs, blanks]).contiguous(memory_format=torch.channels_last)
        scores, xyxy = anchors_of(self._network, full, self._settings.confidence_floor)
        return HeadOutput(scores[: len(inputs)], xyxy[: len(inputs)])
