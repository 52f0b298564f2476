"""What a format's reader hands over: images and raw boxes, not yet checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.problems import Problems

Corners = tuple[float, float, float, float]
EXPORT_AGAIN = "Mend it, or export the dataset again."


class RawBox(NamedTuple):
    xyxy: Corners
    class_id: int
    position: int
    line: int | None = None


@dataclass(frozen=True)
class RawLabels:
    file: Path
    boxes: list[RawBox] = field(default_factory=list)
    normalised: bool = False
    stated_size_wh: tuple[float, float] | None = None
    crowds: list[tuple[float, ...]] = field(default_factory=list)
    """Rows of `x1 y1 x2 y2 class`."""


@dataclass(frozen=True)
class Entry:
    image: Path
    split: str | None
    read_labels: Callable[[Problems], RawLabels] | None = None
    label_file: Path | None = None
    frame_id: str | None = None
    """For a video's frame, what identifies it in place of its file's hash."""


@dataclass(frozen=True)
class Listing:
    folder: Path
    format: str
    names: dict[int, str]
    entries: list[Entry]


def warn_of_score(path: Path, problems: Problems, line: int | None = None) -> None:
    cause = "has boxes with a confidence score, so it may hold a model's predictions"
    problems.warn("predicted_label", path, cause, "Review them before you trust them.", line)


def refuse_too_many(boxes: int, path: Path) -> None:
    if boxes > limits.BOXES_PER_IMAGE:
        cause = f"gives one image {boxes:,} boxes, above the limit of {limits.BOXES_PER_IMAGE:,}"
        raise ProbeError(path, cause, "Cut the image into tiles.")
