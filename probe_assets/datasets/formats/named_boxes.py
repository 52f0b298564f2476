"""What the formats share whose boxes name their class: VOC, CVAT, LabelMe and Label Studio."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.listing import (
    EXPORT_AGAIN,
    Corners,
    Entry,
    Listing,
    RawBox,
    RawLabels,
    refuse_too_many,
)
from probe_assets.datasets.problems import UNSPLIT, Problems, raise_first_error


@dataclass
class Annotation:
    """One image's labels. Its problems wait here until the image's split is known."""

    file: Path
    size_wh: tuple[float, float] | None = None
    split: str | None = None
    normalised: bool = False
    objects: list[tuple[str, Corners | None, int | None]] = field(default_factory=list)
    crowds: list[tuple[float, ...]] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)

    def add(self, name: object, xyxy: Corners | None, line: int | None = None) -> None:
        self.objects.append(("" if name is None else str(name).strip(), xyxy, line))

    def leave_out(self, shape: object, line: int | None = None) -> None:
        cause = f"has a shape of the kind {str(shape)[:40]!r}, which gives no box and is not used"
        self.problems.warn("unused_shape", self.file, cause, "Draw a box around it.", line)


class Annotations(dict[Path, Annotation]):
    def __init__(self, index: FileIndex, problems: Problems) -> None:
        self._index, self._problems = index, problems

    def attach(self, annotation: Annotation, *image_names: str) -> None:
        """Give it to the image that the first of these names to name one names."""
        refusals = []
        for name in filter(None, image_names):
            try:
                image = self._index.find_image(name, annotation.file, annotation.problems)
            except ProbeError as error:
                refusals.append(error)
                continue
            if (earlier := self.setdefault(image, annotation)) is not annotation:
                cause = f"labels {image.name} a second time, after {earlier.file.name}"
                earlier.problems.fail("bad_label", annotation.file, cause, "Keep one of the two.")
            return
        cause, remedy = "names no image", EXPORT_AGAIN
        if refusals:
            cause, remedy = refusals[-1].cause, refusals[-1].remedy
        with self._problems.about(annotation.split or UNSPLIT):
            self._problems.fail("missing_image", annotation.file, cause, remedy)

    def listing(
        self, format_name: str, *, declared: Iterable[str] = (), one_file_each: bool = False
    ) -> Listing:
        """With `one_file_each`, an image that has no file is background, not left out."""
        used = {name for found in self.values() for name, _, _ in found.objects}
        spelling = {name_key(name): name for name in sorted({*used, *declared} - {""})[::-1]}
        class_ids = {key: class_id for class_id, key in enumerate(sorted(spelling))}
        if not class_ids:
            raise_first_error(problem for found in self.values() for problem in found.problems)
        entries = [
            Entry(image, found.split, partial(_labels, found, class_ids), found.file)
            for image, found in self.items()
        ]
        folders = {image.parent for image in self} if one_file_each else set()
        entries += [
            Entry(image, None)
            for image in self._index.images
            if image.parent in folders and image not in self
        ]
        names = {class_id: spelling[key] for key, class_id in class_ids.items()}
        return Listing(self._index.folder, format_name, names, entries)


def _labels(annotation: Annotation, class_ids: dict[str, int], problems: Problems) -> RawLabels:
    refuse_too_many(len(annotation.objects), annotation.file)
    problems.extend(annotation.problems)
    boxes = []
    for position, (name, xyxy, line) in enumerate(annotation.objects):
        if name and xyxy:
            boxes.append(RawBox(xyxy, class_ids[name_key(name)], position, line))
        else:
            cause = "an object needs a class name, and a box of four numbers or an outline"
            problems.fail("bad_label", annotation.file, cause, EXPORT_AGAIN, line)
    return RawLabels(
        annotation.file, boxes, annotation.normalised, annotation.size_wh, annotation.crowds
    )
