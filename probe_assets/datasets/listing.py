"""What a format's parser hands over: images and their labels as written, not yet checked."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.problems import Problems

Corners = tuple[float, float, float, float]
EXPORT_AGAIN = "Mend it, or export the dataset again."


class RawBox(NamedTuple):
    name: str
    xyxy: Corners | None
    position: int
    line: int | None


@dataclass
class Labels:
    """One image's. Its problems wait here until the image's split is known."""

    file: Path
    size_wh: tuple[float, float] | None = None
    """As the file states it."""
    normalised: bool = False
    boxes: list[RawBox] = field(default_factory=list)
    crowds: list[tuple[str, Corners]] = field(default_factory=list)
    """A crowd with no class name is of any class."""
    problems: Problems = field(default_factory=Problems)

    def add(self, name: object, xyxy: Corners | None, line: int | None = None) -> None:
        self.boxes.append(
            RawBox("" if name is None else str(name).strip(), xyxy, len(self.boxes), line)
        )

    def warn(self, code: str, cause: str, remedy: str, line: int | None = None) -> None:
        self.problems.warn(code, self.file, cause, remedy, line)

    def fail(self, cause: str, remedy: str = EXPORT_AGAIN, line: int | None = None) -> None:
        self.problems.fail("bad_label", self.file, cause, remedy, line)

    def leave_out(self, shape: object, line: int | None = None) -> None:
        cause = f"has a shape of the kind {str(shape)[:40]!r}, which gives no box and is not used"
        self.warn("unused_shape", cause, "Draw a box around it.", line)


class Entry(NamedTuple):
    image: Path
    split: str | None = None
    labels: Labels | None = None
    frame_id: str | None = None
    """For a video's frame, what identifies it in place of its file's hash."""


class Listing(NamedTuple):
    folder: Path
    format: str
    names: dict[int, str]
    entries: list[Entry]

    def root(self) -> Path:
        """What the images are named from. A YAML file may lie far from them."""
        folders = {entry.image.parent for entry in self.entries}
        if all(folder.is_relative_to(self.folder) for folder in folders):
            return self.folder
        common = Path(os.path.commonpath(list(folders)))
        return common.parent if common.name == "images" else common


def warn_of_score(path: Path, problems: Problems, line: int | None = None) -> None:
    cause = "has boxes with a confidence score, so it may hold a model's predictions"
    problems.warn("predicted_label", path, cause, "Review them before you trust them.", line)


def refuse_too_many(boxes: int, path: Path) -> None:
    if boxes > limits.BOXES_PER_IMAGE:
        cause = f"gives one image {boxes:,} boxes, above the limit of {limits.BOXES_PER_IMAGE:,}"
        raise ProbeError(path, cause, "Cut the image into tiles.")
