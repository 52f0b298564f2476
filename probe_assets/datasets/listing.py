"""What a format's reader fills in: images, and their labels as written, not yet checked."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.file_names import portable_path
from probe_assets.datasets.problems import UNSPLIT, Problems, raise_first_error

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

    def warn_of_score(self, line: int | None = None) -> None:
        cause = "has boxes with a confidence score, so it may hold a model's predictions"
        self.warn("predicted_label", cause, "Review them before you trust them.", line)


class Entry(NamedTuple):
    image: Path
    split: str | None = None
    labels: Labels | None = None
    frame_id: str | None = None
    """For a video's frame, what identifies it in place of its file's hash."""


@dataclass
class Listing:
    index: FileIndex
    format: str = "images"
    names: dict[int, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)

    def add(self, labels: Labels, image: str, split: str | None, line: int | None = None) -> None:
        """`image` is as the labels' file writes it."""
        with self.problems.about(split), self.problems.collecting("missing_image", line):
            found = self.index.find_image(image, labels.file, self.problems)
            self.entries.append(Entry(found, split, labels))

    def add_each(self, files: Iterable[tuple[Labels, str]]) -> None:
        """For formats with a file an image. A neighbouring image that has none is background."""
        for labels, stated in files:
            # The file's own name comes first: the one inside it is stale after any renaming.
            own, index = labels.file.stem, self.index
            is_stale = not index.with_stem(portable_path(stated).stem)
            is_own = index.with_stem(own) or (is_stale and index.near_names.matches(own))
            with self.problems.about(UNSPLIT):
                self.add(labels, own if is_own else stated or own, None)
        labelled = {entry.image for entry in self.entries}
        folders = {image.parent for image in labelled}
        bare = (image for image in self.index.images if image not in labelled)
        self.entries += [Entry(image) for image in bare if image.parent in folders]

    def name_classes(self, declared: Iterable[str] = ()) -> None:
        """For formats whose boxes name their class: the names are numbered in sorted order."""
        labels = [entry.labels for entry in self.entries if entry.labels]
        used = {box.name for one in labels for box in one.boxes}
        spelling = {name_key(name): name for name in sorted({*used, *declared} - {""})[::-1]}
        self.names = dict(enumerate(spelling[key] for key in sorted(spelling)))
        if not self.names:
            raise_first_error(problem for one in labels for problem in one.problems)

    def root(self) -> Path:
        """What the images are named from. A YAML file may lie far from them."""
        folders = {entry.image.parent for entry in self.entries}
        if all(folder.is_relative_to(self.index.folder) for folder in folders):
            return self.index.folder
        common = Path(os.path.commonpath(list(folders)))
        return common.parent if common.name == "images" else common


def refuse_too_many(boxes: int, path: Path) -> None:
    if boxes > limits.BOXES_PER_IMAGE:
        cause = f"gives one image {boxes:,} boxes, above the limit of {limits.BOXES_PER_IMAGE:,}"
        raise ProbeError(path, cause, "Cut the image into tiles.")
