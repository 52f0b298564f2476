"""How a model is run, and where."""

from typing import Annotated

from pydantic import Field

from probe_assets.core.validation import Count, Section, Share

ImageSize = Annotated[int, Field(ge=32, le=4096, multiple_of=32)]


class ModelSettings(Section):
    imgsz: ImageSize | None = None
    confidence_floor: Annotated[Share, Field(gt=0)] = 0.05
    nms_iou: Share = 0.5
    classes: dict[str, str] = {}
    trust: bool = False
    tile: Annotated[Count, Field(ge=32)] | None = None
    tile_overlap: Annotated[Share, Field(le=0.9)] = 0.2


class ComputeSettings(Section):
    """Where work runs. None of this changes a result, so no stage depends on it."""

    workers: Annotated[Count, Field(le=256)] | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"
    scheduler: str | None = None
