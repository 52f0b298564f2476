"""An ONNX file in ONNX Runtime: its metadata, the form of its input, and where it runs."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError, describe
from probe_assets.detectors.onnx_layout import WRAP_IT

_CUDA = "CUDAExecutionProvider"
_PRECISIONS = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


class OnnxSession:
    def __init__(self, path: Path, origin: str, device: str) -> None:
        content = path.read_bytes()
        self._session, self._origin = _open(content, origin, device), origin
        self.metadata: dict[str, Any] = {
            key: _literal(value)
            for key, value in self._session.get_modelmeta().custom_metadata_map.items()
        }
        self.notes: list[str] = []
        if device != "cpu" and _CUDA not in self._session.get_providers():
            self.notes.append(
                "ONNX Runtime could not start CUDA, so it runs on the CPU. Check that the "
                "versions of CUDA and cuDNN are those that onnxruntime-gpu was built for."
            )

        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _PRECISIONS:
            raise ProbeError(origin, "does not take just one batch of images", WRAP_IT)
        self._name, self._precision = inputs[0].name, _PRECISIONS[inputs[0].type]
        batch, *sides = (side if isinstance(side, int) else None for side in inputs[0].shape)
        self._channels_last = sides[2] in (1, 3) and sides[0] not in (1, 3)
        channels = sides.pop(2 if self._channels_last else 0) or self.metadata.get("channels", 3)
        if channels not in (1, 3):
            raise ProbeError(origin, f"takes {channels} channels, not grey or colour", WRAP_IT)
        is_quantised = b"QuantizeLinear" in content  # Every int8 graph has such a node.
        self.precision = {"precision": "int8"} if is_quantised else {}
        if self._precision is np.float16:
            self.precision = {"precision": "float16"}
        self.is_grey: bool = channels == 1
        self.fixed_batch: int | None = batch
        self.fixed_height, self.fixed_width = sides
        if self._precision is np.uint8:
            self.notes.append("It takes bytes. As a guess, they are given in RGB order, unscaled.")

    def run(self, fitted: Sequence[Image]) -> list[np.ndarray]:
        filler = [fitted[0]] * ((self.fixed_batch or 0) - len(fitted))
        rgb = np.stack([*fitted, *filler])[..., ::-1]
        pixels = rgb if self._channels_last else rgb.transpose(0, 3, 1, 2)
        if self._precision is not np.uint8:
            pixels = np.divide(pixels, 255, dtype=self._precision, order="C")
        try:
            outputs = self._session.run(None, {self._name: np.ascontiguousarray(pixels)})
        except Exception as error:
            raise ProbeError(self._origin, f"fails to run ({describe(error)})", WRAP_IT) from error
        return [np.asarray(output) for output in outputs]


def _open(content: bytes, origin: str, device: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    providers: list[Any] = ["CPUExecutionProvider"]
    if device != "cpu":
        if _CUDA not in onnxruntime.get_available_providers():
            remedy = "Install onnxruntime-gpu, or use --device cpu."
            raise ProbeError("--device", "this ONNX Runtime has no CUDA", remedy)
        providers.insert(0, (_CUDA, {"device_id": int(device[5:] or 0), "use_tf32": 0}))
    try:
        # From bytes, so that the model is the one file that was hashed and can name no others.
        session = onnxruntime.InferenceSession(content, options, providers=providers)
    except Exception as error:
        cause = f"is cut off, or is not a self-contained ONNX model ({describe(error)})"
        raise ProbeError(origin, cause, "Copy or export it again.") from error
    session.disable_fallback()  # Or a later CUDA error would move it to the CPU unannounced.
    return session


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
