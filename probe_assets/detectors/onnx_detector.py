"""ONNX exports of Ultralytics and YOLOv5 models, through ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probe_assets.core.arrays import CONFIDENCE, Detections, Image
from probe_assets.core.errors import ProbeError
from probe_assets.detectors.batching import CheckedBatches, made_up_images
from probe_assets.detectors.decoding import nms_used, require_numbers, suppress, without_nms
from probe_assets.detectors.letterbox import Letterbox, LetterboxDetector
from probe_assets.detectors.onnx_layout import WRAP_IT, choose_reading, has_nms, is_detr, misread
from probe_assets.detectors.onnx_session import OnnxSession
from probe_assets.detectors.outputs import NOISE, Layout, implausible, proposals
from probe_assets.settings.model import ModelSettings

_DEFAULT_SIZE = 640


class OnnxDetector(LetterboxDetector):
    def __init__(self, path: Path, origin: str, settings: ModelSettings, device: str) -> None:
        self._session = OnnxSession(path, origin, device)
        self._origin, self._settings = origin, settings
        metadata = self._session.metadata
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise ProbeError(origin, f"is a `{task}` model, which gives no upright boxes", WRAP_IT)
        self.names = _names(metadata, settings, origin)
        self.letterbox = self._letterbox(metadata)

        size = self.letterbox.size_hw
        images = [self.letterbox.fit(image) for image in made_up_images(*size)]
        outputs = self._session.run(images[:1])
        self._reading = choose_reading(outputs, metadata, len(self.names), size, origin)
        self.preprocessing = self.letterbox.describe() | self._session.precision
        self.preprocessing |= nms_used(settings, self._reading.layout.needs_nms)
        if self._reading.layout is Layout.FINISHED and metadata.get("end2end") is not True:
            self.preprocessing["confidence_floor"] = None  # Its NMS has one, and does not say it.
        self._own_cap = outputs[self._reading.output].shape[1]
        self._is_reading_confirmed = False
        self._checked = CheckedBatches(self._propose)
        self.notes = (*self._session.notes, *self._reading.notes, *self._notes_on_nms(metadata))
        if self.batch_size > 1:
            self.notes += self._checked.check(images)

    @property
    def batch_size(self) -> int:
        size, metadata = self._session.fixed_batch or super().batch_size, self._session.metadata
        # Ultralytics' NMS is a loop over the batch, which the export unrolls to its `batch`.
        if has_nms(metadata) and isinstance(unrolled := metadata.get("batch"), int):
            return max(min(size, unrolled), 1)
        return size

    def infer(self, fitted: Sequence[Image]) -> list[Detections]:
        if self._reading.layout.needs_nms:
            return [suppress(rows, self._settings) for rows in self._checked(fitted)]
        return [
            without_nms(rows, self._settings, self._origin, self._own_cap)
            for rows in self._checked(fitted)
        ]

    def _propose(self, fitted: Sequence[Image]) -> list[Detections]:
        layout, classes, input_hw = self._reading.layout, len(self.names), fitted[0].shape[:2]
        outputs = self._session.run(fitted)[self._reading.output][: len(fitted)]
        require_numbers(outputs, self._origin)
        found = [proposals(output, layout, classes, input_hw) for output in outputs]
        # The image at load may have shown it nothing, so check until it has seen something.
        for rows in () if self._is_reading_confirmed else found:
            if objection := implausible(rows, classes, input_hw):
                raise misread(self._origin, layout, objection)
            self._is_reading_confirmed |= bool((rows[:, CONFIDENCE] > NOISE).any())
        return found

    def _letterbox(self, metadata: Mapping[str, Any]) -> Letterbox:
        height, width = self._session.fixed_height, self._session.fixed_width
        stretch, grey = is_detr(metadata), self._session.is_grey
        if height and width:
            if self._settings.imgsz not in (None, max(height, width)):
                cause, remedy = (
                    f"was exported for {width}x{height} only",
                    "Drop --imgsz, or export with `dynamic=True`.",
                )
                raise ProbeError(self._origin, cause, remedy)
            return Letterbox((height, width), stretch=stretch, grey=grey)
        stride = int(np.max(metadata.get("stride", 32)))
        size = self._settings.imgsz or int(np.max(metadata.get("imgsz", _DEFAULT_SIZE)))
        size = -(-size // stride) * stride
        return Letterbox((size, size), stride, stretch, grey)

    def _notes_on_nms(self, metadata: Mapping[str, Any]) -> tuple[str, ...]:
        if has_nms(metadata):
            return ("Its NMS, confidence floor and cap were fixed when it was exported.",)
        if self._settings.nms_free and self._reading.layout.needs_nms:
            return ("It was exported with the head that needs NMS, so that one is tested.",)
        return ()


def _names(metadata: Mapping[str, Any], settings: ModelSettings, origin: str) -> dict[int, str]:
    """With none in the metadata, the ids that `model.classes` maps stand in for names."""
    names = metadata.get("names") or {key: key for key in settings.classes}
    pairs = enumerate(names) if isinstance(names, list | tuple) else ()
    by_id = {
        str(key): str(name) for key, name in (names.items() if isinstance(names, dict) else pairs)
    }
    if not by_id or set(by_id) != set(map(str, range(len(by_id)))):
        remedy = "Name every class id in --settings, as in `model: {classes: {0: bolt, 1: nut}}`."
        raise ProbeError(origin, "has no class `names` in its metadata, counted from 0", remedy)
    return {class_id: by_id[str(class_id)] for class_id in range(len(by_id))}
