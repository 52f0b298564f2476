"""Ultralytics checkpoints: YOLOv8, YOLO11, YOLO26, RT-DETR, and segmentation models' boxes."""

import copy
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from probe_assets.core.arrays import Detections, Image
from probe_assets.core.errors import ProbeError, describe
from probe_assets.detectors.base import PaintedDetector, batches
from probe_assets.detectors.checkpoint import load_network, trained_size
from probe_assets.detectors.decoding import from_class_scores
from probe_assets.detectors.device_painter import DevicePainter
from probe_assets.detectors.incremental.head import HeadOutput
from probe_assets.detectors.incremental.network import (
    IncrementalNetwork,
    as_input,
    check_against_full_pass,
    raw_output,
)
from probe_assets.detectors.letterbox import Letterbox, LetterboxDetector
from probe_assets.detectors.outputs import Layout, decode
from probe_assets.faults.protocol import Candidate
from probe_assets.settings.model import ModelSettings

_GPU_BYTES_A_PIXEL = 2000


class UltralyticsDetector(LetterboxDetector):
    def __init__(self, path: Path, origin: str, settings: ModelSettings, device: str) -> None:
        network = load_network(path, trust=settings.trust, origin=origin)
        is_detr = type(network.model[-1]).__name__ == "RTDETRDecoder"
        stride = max(int(network.stride.max()), 32)
        size = -(-(settings.imgsz or trained_size(network)) // stride) * stride
        self._settings, self._device = settings, _available(device)
        self._predictor = _predictor(network, is_detr, size, settings)
        self._network = self._predictor.model.model
        self.names = {int(key): str(name) for key, name in self._predictor.model.names.items()}
        self.letterbox = Letterbox((size, size), None if is_detr else stride, stretch=is_detr)
        self.preprocessing = self.letterbox.describe()
        self._layout = Layout.FINISHED if self._predictor.model.end2end else Layout.ANCHORS
        if is_detr:
            self._layout = Layout.QUERIES

        self.fast_path: IncrementalNetwork | None = None
        if device != "cpu":
            torch.backends.cudnn.allow_tf32 = False
            self._network = copy.deepcopy(self._network).to(device)
            return
        try:
            fast_path = IncrementalNetwork(self._network)
            check_against_full_pass(fast_path, self._network)
            self.fast_path = fast_path
        except Exception as error:
            self.notes = (
                f"The fast path is off, so every pass is a full one ({describe(error)}).",
            )

    @property
    def batch_size(self) -> int:
        if self._device == "cpu":
            return super().batch_size
        memory = torch.cuda.get_device_properties(self._device).total_memory
        pixels = self.letterbox.size_hw[0] * self.letterbox.size_hw[1]
        return int(min(max(memory // (4 * _GPU_BYTES_A_PIXEL * pixels), 1), 64))

    def reference(self, image: Image) -> Detections:
        return np.asarray(self._predictor(image)[0].boxes.data.numpy(), dtype=np.float64)

    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        if self.fast_path:
            return self._decode_head(self.fast_path.dense(fitted, self._settings.confidence_floor))
        return self._full_pass(as_input(np.stack(fitted)).to(self._device))

    def infer_variants_of(self, clean: Image) -> Callable[[Sequence[Image]], list[Detections]]:
        if not self.fast_path:
            return self.infer
        infer = self.fast_path.watch(clean, self._settings.confidence_floor)
        return lambda fitted: self._decode_head(infer(fitted))

    def watch(self, image: Image) -> PaintedDetector:
        return super().watch(image) if self._device == "cpu" else self.watch_on_device(image)

    def watch_on_device(self, image: Image) -> PaintedDetector:
        painter, on_cpu = DevicePainter(image, self.letterbox, self._device), super().watch(image)

        def detect(candidates: Sequence[Candidate]) -> list[Detections]:
            if not painter.can_paint(candidates):
                return on_cpu(candidates)
            return [
                self.letterbox.restore(detections, *image.shape[:2])
                for batch in batches(candidates, self.batch_size)
                for detections in self._full_pass(painter(batch))
            ]

        return detect

    @torch.inference_mode()
    def _full_pass(self, inputs: torch.Tensor) -> list[Detections]:
        input_hw = tuple(inputs.shape[2:])
        return [
            decode(output, self._layout, len(self.names), input_hw, self._settings)
            for output in raw_output(self._network(inputs)).cpu().numpy()
        ]

    def _decode_head(self, output: HeadOutput) -> list[Detections]:
        return [
            from_class_scores(xyxy[has_box], scores[has_box], self._settings)
            for scores, xyxy in zip(output.scores.numpy(), output.xyxy.numpy(), strict=True)
            for has_box in [np.isfinite(xyxy[:, 0])]
        ]


def _predictor(network: Any, is_detr: bool, size: int, settings: ModelSettings) -> Any:
    """What `YOLO(path).predict(conf=…, iou=…, imgsz=…)` builds, round a safely loaded network."""
    from ultralytics.models.rtdetr.predict import RTDETRPredictor
    from ultralytics.models.yolo.detect import DetectionPredictor
    from ultralytics.models.yolo.pose import PosePredictor
    from ultralytics.models.yolo.segment import SegmentationPredictor

    kinds = {"detect": DetectionPredictor, "segment": SegmentationPredictor, "pose": PosePredictor}
    arguments = {
        "conf": settings.confidence_floor,
        "iou": settings.nms_iou,
        "imgsz": size,
        "rect": True,
        "task": network.task,
        "mode": "predict",
        "device": "cpu",
        "verbose": False,
        "save": False,
        "project": tempfile.gettempdir(),
    }
    threads = torch.get_num_threads()
    predictor = (RTDETRPredictor if is_detr else kinds[network.task])(overrides=arguments)
    predictor.setup_model(network, verbose=False)
    torch.set_num_threads(threads)
    return predictor


def _available(device: str) -> str:
    if device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise ProbeError("--device", f"PyTorch finds no `{device}`", "Use --device cpu.")
    return device
