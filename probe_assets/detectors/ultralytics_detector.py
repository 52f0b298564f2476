"""Ultralytics checkpoints: YOLO and RT-DETR, and the boxes of segmentation and pose models."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from probe_assets.core.arrays import Detections, Floats, Image
from probe_assets.core.errors import describe
from probe_assets.core.verdicts import Thresholds
from probe_assets.detectors.base import (
    Answer,
    GradientDetector,
    JudgingDetector,
    Labels,
    PaintedDetector,
)
from probe_assets.detectors.batching import CheckedBatches, made_up_images
from probe_assets.detectors.checkpoint import load_network, trained_size
from probe_assets.detectors.decoding import (
    best_classes,
    every_class,
    nms_used,
    require_numbers,
    suppress,
    without_nms,
)
from probe_assets.detectors.gradients import DifferentiableNetwork
from probe_assets.detectors.incremental.cropped import CroppedNetwork
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import (
    IncrementalNetwork,
    as_input,
    check_against_full_pass,
    raw_output,
)
from probe_assets.detectors.letterbox import Inference, Letterbox, LetterboxDetector
from probe_assets.detectors.on_device.decoding import anchors_of
from probe_assets.detectors.on_device.network import DeviceNetwork
from probe_assets.detectors.outputs import Layout, proposals
from probe_assets.detectors.predictor import build_predictor, is_detr, with_raw_head
from probe_assets.detectors.torch_device import available, gpu_batch_size, has_bfloat16
from probe_assets.settings.model import ModelSettings

_FRAMES_AN_IMAGE = 4
"""About as many as a search asks for at a time."""
_BOXES_THAT_REPAY_TORCHVISION = 10_000
"""It takes seconds to import. Until then Ultralytics runs an equal NMS, in a Python loop."""
_RUNS_AS_FLOAT = (
    "It was trained with quantisation (QAT), but runs here in float, without it. "
    "Give its int8 ONNX export to test what you ship."
)


class UltralyticsDetector(LetterboxDetector):
    def __init__(self, path: Path, origin: str, settings: ModelSettings, device: str) -> None:
        network = load_network(path, trust=settings.trust, origin=origin)
        self._origin, self._settings, self._device = origin, settings, available(device)
        stride = max(int(network.stride.max()), 32)
        size = -(-(settings.imgsz or trained_size(network)) // stride) * stride
        self._predictor, self._boxes_kept = build_predictor(network, size, settings), 0
        backend = self._predictor.model
        self._is_detr, self._is_nms_free = is_detr(network), bool(backend.end2end)
        self._own_cap = network.model[-1].num_queries if self._is_detr else None
        self._network = with_raw_head(backend.model) if self._is_nms_free else backend.model
        self.names = {int(key): str(name) for key, name in backend.names.items()}
        self.letterbox = Letterbox(
            (size, size), None if self._is_detr else stride, self._is_detr, backend.channels == 1
        )
        self._needs_nms = not (self._is_detr or self._is_nms_free)
        self.preprocessing = self.letterbox.describe() | nms_used(settings, self._needs_nms)
        self.notes = self._notes_on_head(network)
        if network.was_trained_for_int8:
            self.notes += (_RUNS_AS_FLOAT,)

        self.fast_path: IncrementalNetwork | None = None
        if device == "cpu":
            self._try_fast_path()
        else:
            self._network = copy.deepcopy(self._network).to(device)
        self._checked = CheckedBatches(self._propose)
        if not self.fast_path:  # Which has compared a batch with single images already.
            fitted = [self.letterbox.fit(image) for image in made_up_images(size, size)]
            self.notes += self._checked.check(as_input(np.stack(fitted)).to(device))
        self._on_device: DeviceNetwork | None = None
        if device != "cpu" and self._needs_nms and not self._checked.one_at_a_time:
            arguments = self.letterbox, settings, device, self.batch_size
            self._on_device = DeviceNetwork(self._network, *arguments)
            self.images_at_once = max(self.batch_size // _FRAMES_AN_IMAGE, 1)
        self.has_gradients = (
            not (self._is_detr or self._checked.one_at_a_time) and self._try_gradients()
        )

    @property
    def batch_size(self) -> int:
        return gpu_batch_size(self._device, self.letterbox.size_hw) or super().batch_size

    def reference(self, image: Image) -> Detections:
        found = self._predictor(self.letterbox.with_its_channels(image))[0].boxes.data.numpy()
        self._boxes_kept += len(found)
        if self._boxes_kept > _BOXES_THAT_REPAY_TORCHVISION:
            import_module("torchvision")
        return without_nms(found.astype(np.float64), self._settings, self._origin, self._own_cap)

    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        if self.fast_path:
            return self._decode_head(self.fast_path.dense(fitted, self._settings.confidence_floor))
        if self._on_device:
            return self._on_device.infer(fitted)
        inputs = as_input(np.stack(fitted)).to(self._device)
        return [self._finished(rows) for rows in self._checked(inputs)]

    def infer_variants_of(self, clean: Image) -> Inference:
        if not self.fast_path:
            return self.infer
        infer = self.fast_path.prepare(clean, self._settings.confidence_floor)
        return lambda fitted: self._decode_head(infer(fitted))

    def prepare_verdicts(
        self, image: Image, labels: Labels, thresholds: Thresholds
    ) -> JudgingDetector | None:
        network = self._on_device
        return network.prepare_verdicts(image, labels, thresholds) if network else None

    def screen(self, image: Image) -> PaintedDetector:
        if not self._rough_path:
            return self.prepare(image)
        cropped = CroppedNetwork(self._rough_path, self.letterbox.fit(image), self._settings)
        return self._painting(image, lambda fitted: self._decode_head(cropped(fitted)))

    def prepare_gradients(self, image: Image, thresholds: Thresholds) -> GradientDetector:
        return self._differentiable().prepare(image, thresholds)

    def side_by_side(self, tasks: Sequence[Callable[[], Answer]]) -> list[Answer]:
        run = self._on_device.lockstep.run if self._on_device else super().side_by_side
        return run(tasks)

    @cached_property
    def _rough_path(self) -> IncrementalNetwork | None:
        if self.fast_path and has_bfloat16(self._device):
            return IncrementalNetwork(self._network, torch.bfloat16)
        return self.fast_path

    def _differentiable(self) -> DifferentiableNetwork:
        if self._on_device:
            return self._on_device.differentiable()
        network = self._rough_path or partial(anchors_of, self._network)
        forward = partial(network, floor=self._settings.confidence_floor)
        size = self.batch_size // 2 or 1  # A backward pass keeps every activation.
        return DifferentiableNetwork(forward, self._decode_head, self.letterbox, self._device, size)

    def _try_gradients(self) -> bool:
        try:
            self._differentiable().check()
        except Exception as error:
            self.notes += (f"It is searched without gradients ({describe(error)}).",)
            return False
        return True

    def _notes_on_head(self, network: Any) -> tuple[str, ...]:
        if not self._needs_nms:
            return ()
        if self._settings.nms_free:
            return ("It has no NMS-free head, so it is tested with NMS.",)
        if getattr(network.model[-1], "one2one_cv2", None) is None:
            return ()
        return (
            "Of its two heads, the one with NMS is tested, as in Ultralytics' `predict`. If you "
            "ship the NMS-free one, set `model.nms_free: true`, or give the ONNX export.",
        )

    def _try_fast_path(self) -> None:
        try:
            fast_path = IncrementalNetwork(self._network)
            check_against_full_pass(fast_path, self._network)
            self.fast_path = fast_path
        except Exception as error:
            self.notes += (
                f"The fast path is off, so every pass is a full one ({describe(error)}).",
            )

    @torch.inference_mode()
    def _propose(self, inputs: torch.Tensor) -> list[Detections]:
        if not self._is_detr:
            return self._proposals(anchors_of(self._network, inputs, floor=-1))
        outputs, input_hw = raw_output(self._network(inputs)).cpu().numpy(), tuple(inputs.shape[2:])
        require_numbers(outputs, self._origin)
        return [proposals(one, Layout.QUERIES, len(self.names), input_hw) for one in outputs]

    def _decode_head(self, output: HeadOutput) -> list[Detections]:
        return [self._finished(rows) for rows in self._proposals(output)]

    def _proposals(self, output: HeadOutput) -> list[Detections]:
        require_numbers(output.scores.cpu().numpy(), self._origin)
        return [
            self._from_anchors(xyxy[has_box], scores[has_box])
            for scores, xyxy in zip(*(part.cpu().numpy() for part in output), strict=True)
            for has_box in [np.isfinite(xyxy[:, 0])]
        ]

    def _from_anchors(self, xyxy: Floats, scores: Floats) -> Detections:
        if self._is_nms_free and not self._settings.agnostic_nms:
            return every_class(xyxy, scores, self._settings.confidence_floor)
        return best_classes(xyxy, scores)

    def _finished(self, rows: Detections) -> Detections:
        if self._needs_nms:
            return suppress(rows, self._settings)
        return without_nms(rows, self._settings, self._origin, self._own_cap)
