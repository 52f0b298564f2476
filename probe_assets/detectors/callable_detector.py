"""Any Python model, named as `module:factory`."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from contextlib import suppress as ignoring
from itertools import groupby
from pathlib import Path

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Detections, Image
from probe_assets.core.boxes import clip_to_frame
from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.plugins import load_plugin
from probe_assets.core.verdicts import as_rows
from probe_assets.detectors.base import Detector
from probe_assets.detectors.batching import CheckedBatches, made_up_images
from probe_assets.detectors.decoding import above_floor, capped, nms_used, suppress
from probe_assets.settings.model import ModelSettings

_CONTRACT = (
    "The factory must return a callable with `names`, which takes a list of BGR images and gives "
    "for each an array of rows `x1 y1 x2 y2 confidence class`."
)
_MADE_UP_HW = 256, 256


class CallableDetector(Detector):
    def __init__(self, reference: str, folder: Path, settings: ModelSettings) -> None:
        self._reference, self._settings = reference, settings
        factory = load_plugin(reference, folder)
        try:
            self._model = factory()
        except (Exception, SystemExit) as error:
            raise ProbeError(reference, f"raised {describe(error)}", "Mend the factory.") from error
        names = getattr(self._model, "names", None)
        if not callable(self._model) or not names or not isinstance(names, Mapping | list | tuple):
            raise ProbeError(reference, "returned no callable with class `names`", _CONTRACT)
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        self.names = {int(class_id): str(name) for class_id, name in pairs}
        self.preprocessing = {"by": reference} | nms_used(settings, settings.asks_for_nms)
        self._batches = CheckedBatches(self._propose)
        with ignoring(ProbeError):  # It may take only its own camera's frames; those will tell.
            self.notes = self._batches.check(made_up_images(*_MADE_UP_HW))

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        # Most models pad a batch to its largest image, which moves the others' detections.
        return [
            self._finished(rows)
            for _, alike in groupby(images, key=lambda image: image.shape)
            for rows in self._batches(list(alike))
        ]

    def _finished(self, rows: Detections) -> Detections:
        """Its answer is what it ships, so NMS is added only if the settings ask for it."""
        if self._settings.asks_for_nms:
            return suppress(rows, self._settings)
        return capped(above_floor(rows, self._settings), self._settings)

    def _propose(self, images: Sequence[Image]) -> list[Detections]:
        try:
            outputs = self._model([image.copy() for image in images])
            return [self._checked(*pair) for pair in zip(outputs, images, strict=True)]
        except (Exception, SystemExit) as error:
            raise ProbeError(
                self._reference, f"failed with {describe(error)}", _CONTRACT
            ) from error

    def _checked(self, output: object, image: Image) -> Detections:
        rows = as_rows(np.array(output, dtype=np.float64), 6, "each result")
        if not set(rows[:, CLASS]) <= set(self.names):
            raise ValueError("a class id is not in `names`")
        if ((rows[:, CONFIDENCE] < 0) | (rows[:, CONFIDENCE] > 1)).any():
            raise ValueError("a confidence is outside 0 to 1")
        rows[:, :4] = clip_to_frame(rows[:, :4], *image.shape[:2])
        return rows


def factory_digest(reference: str, folder: Path) -> str | None:
    """A hash of the factory's `digest` and of its module, which shapes the detections as well."""
    with redirect_stdout(sys.stderr):  # The module may print, and --json must print only JSON.
        try:
            given = getattr(load_plugin(reference, folder), "digest", None)
        except ProbeError:
            return None  # A Dask worker may have the module; if not, the worker says so.
        if given is None:
            return None
        remedy = "Make it text that changes with the weights, or a function that returns such text."
        try:
            text = given() if callable(given) else given
        except (Exception, SystemExit) as error:
            raise ProbeError(reference, f"its `digest` raised {describe(error)}", remedy) from error
    if not isinstance(text, str) or not text:
        raise ProbeError(reference, f"its `digest` is {text!r:.60}", remedy)
    code = getattr(sys.modules[reference.partition(":")[0]], "__file__", None)
    return digest(reference, text, code and file_digest(Path(code)))
