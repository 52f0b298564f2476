"""How a model is run, and where."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from probe_assets.core.validation import Count, Section, Share
from probe_assets.core.verdicts import Thresholds

ImageSize = Annotated[int, Field(ge=32, le=4096, multiple_of=32)]

GPU_WORKERS = 4
"""Images share a GPU, since each spends most of its time in proposing and confirming, on a CPU."""
MOST_DETECTIONS = 30_000
"""As many proposals as Ultralytics gives to NMS."""
_PREDICT_NMS_IOU = 0.7


class ModelSettings(Section):
    imgsz: ImageSize | None = None
    confidence_floor: Annotated[Share, Field(gt=0)] = 0.05
    nms_iou: Share | None = None
    """None is what the model ships with."""
    agnostic_nms: bool = False
    nms_free: bool = False
    max_detections: Annotated[Count, Field(le=MOST_DETECTIONS)] = 3000
    classes: dict[str, str] = {}
    trust: bool = False
    tile: Annotated[Count, Field(ge=32)] | None = None
    tile_overlap: Annotated[Share, Field(le=0.9)] = 0.2
    _verdicts: Thresholds = Thresholds()

    @property
    def verdicts(self) -> Thresholds:
        return self._verdicts

    @property
    def confident(self) -> float:
        """A cap must drop no detection that reaches this."""
        return self._verdicts.lowest_confidence

    @property
    def asks_for_nms(self) -> bool:
        return self.nms_iou is not None or self.agnostic_nms

    @property
    def nms_threshold(self) -> float:
        """Wherever NMS runs: the user's IoU, or else that of Ultralytics' `predict`."""
        return _PREDICT_NMS_IOU if self.nms_iou is None else self.nms_iou

    def judged_by(self, thresholds: Thresholds) -> Self:
        copy = self.model_copy()
        copy._verdicts = thresholds
        return copy


def _as_pytorch_spells_it(device: Any) -> str:
    """Ultralytics names a GPU by its number alone."""
    name = str(device).strip().lower()
    if not re.fullmatch(r"cpu|cuda|(cuda:)?[0-9]+", name):
        raise ValueError("it must be cpu, cuda, or one GPU's number, as in 0 or cuda:0")
    return f"cuda:{int(name)}" if name.isdigit() else name


class ComputeSettings(Section):
    """Where work runs. None of this changes a result, so no stage depends on it."""

    workers: Annotated[Count, Field(le=256)] | None = None
    device: Annotated[str, BeforeValidator(_as_pytorch_spells_it)] = "cpu"
    scheduler: str | None = None
