"""ONNX exports of Ultralytics and YOLOv5 models, through ONNX Runtime."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from probe_assets.core.arrays import Detections, Image
from probe_assets.core.errors import ProbeError, describe
from probe_assets.detectors.letterbox import Letterbox, LetterboxDetector
from probe_assets.detectors.outputs import Layout, decode
from probe_assets.settings.model import ModelSettings

_WRAP_IT = "Export it with Ultralytics, or wrap it in a Python callable and give module:factory."
_DEFAULT_SIZE = 640


class OnnxDetector(LetterboxDetector):
    def __init__(self, path: Path, origin: str, settings: ModelSettings, device: str) -> None:
        self._session, self._settings = _open(path, origin, device), settings
        metadata = {
            key: _literal(value)
            for key, value in self._session.get_modelmeta().custom_metadata_map.items()
        }
        self._input, *other_inputs = self._session.get_inputs()
        if other_inputs or len(self._input.shape) != 4 or self._input.shape[1] != 3:
            raise ProbeError(origin, "does not take one batch of RGB images", _WRAP_IT)
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise ProbeError(origin, f"is a `{task}` model, which gives no upright boxes", _WRAP_IT)
        names = metadata.get("names")
        if not names or not isinstance(names, dict | list):
            raise ProbeError(origin, "has no class `names` in its metadata", _WRAP_IT)
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        self.names = {int(class_id): str(name) for class_id, name in pairs}

        batch = self._input.shape[0]
        self._fixed_batch = batch if isinstance(batch, int) else None
        is_detr = "RTDETR" in f"{metadata.get('head')}{metadata.get('description')}".upper()
        self.letterbox = self._letterbox(metadata, origin, is_detr)
        self.preprocessing = self.letterbox.describe()
        try:
            output = self._run([np.zeros((*self.letterbox.size_hw, 3), np.uint8)])
        except Exception as error:
            raise ProbeError(origin, f"fails to run ({describe(error)})", _WRAP_IT) from error
        self._layout = _layout_of(output.shape, len(self.names), is_detr, origin)
        if isinstance(arguments := metadata.get("args"), dict) and arguments.get("nms"):
            self.notes = ("Its NMS and confidence floor were fixed when it was exported.",)

    @property
    def batch_size(self) -> int:
        return self._fixed_batch or super().batch_size

    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        return [
            decode(output, self._layout, len(self.names), fitted[0].shape[:2], self._settings)
            for output in self._run(fitted)
        ]

    def _run(self, fitted: Sequence[Image]) -> np.ndarray:
        filler = [fitted[0]] * ((self._fixed_batch or 0) - len(fitted))
        rgb = np.stack([*fitted, *filler])[..., ::-1].transpose(0, 3, 1, 2)
        precision = np.float16 if "float16" in self._input.type else np.float32
        inputs = np.divide(rgb, 255, dtype=precision, order="C")
        return np.asarray(self._session.run(None, {self._input.name: inputs})[0][: len(fitted)])

    def _letterbox(self, metadata: dict[str, Any], origin: str, is_detr: bool) -> Letterbox:
        height, width = self._input.shape[2:]
        if isinstance(height, int) and isinstance(width, int):
            if self._settings.imgsz not in (None, max(height, width)):
                cause = f"was exported for {width}x{height} only"
                raise ProbeError(origin, cause, "Drop --imgsz, or export with `dynamic=True`.")
            return Letterbox((height, width), stretch=is_detr)
        size = self._settings.imgsz or int(np.max(metadata.get("imgsz", _DEFAULT_SIZE)))
        return Letterbox((size, size), int(metadata.get("stride", 32)), stretch=is_detr)


def _open(path: Path, origin: str, device: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    providers: list[Any] = ["CPUExecutionProvider"]
    if device != "cpu":
        if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
            remedy = "Install onnxruntime-gpu, or use --device cpu."
            raise ProbeError("--device", "this ONNX Runtime has no CUDA", remedy)
        options_cuda = {"device_id": int(device.partition(":")[2] or 0), "use_tf32": 0}
        providers.insert(0, ("CUDAExecutionProvider", options_cuda))
    try:
        # From bytes, so that the model is the one file that was hashed and can name no others.
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=providers)
    except Exception as error:
        cause = f"is cut off, or is not a self-contained ONNX model ({describe(error)})"
        raise ProbeError(origin, cause, "Copy or export it again.") from error


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return text


def _layout_of(shape: tuple[int, ...], classes: int, is_detr: bool, origin: str) -> Layout:
    if len(shape) == 3:
        _, rows, columns = shape
        if is_detr and columns == 6:
            return Layout.QUERIES
        if rows in (4 + classes, 4 + classes + 32) and columns not in (6, 6 + 32):
            return Layout.ANCHORS
        # YOLOv5 with one class also has six columns, but three anchors a cell: 63 every 32 px.
        if columns in (5 + classes, 5 + classes + 32) and rows % 63 == 0:
            return Layout.OBJECTNESS
        if columns in (6, 6 + 32):
            return Layout.FINISHED
    raise ProbeError(origin, f"gives an output of shape {shape}, which is not known", _WRAP_IT)
