"""What the formats share whose boxes name their class: VOC, CVAT, LabelMe and Label Studio."""

from collections.abc import Iterable
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key
from probe_assets.datasets.file_index import FileIndex
from probe_assets.datasets.listing import EXPORT_AGAIN, Entry, Labels, Listing
from probe_assets.datasets.problems import UNSPLIT, Problems, raise_first_error


class LabelledImages:
    def __init__(self, index: FileIndex, problems: Problems) -> None:
        self._index, self._problems = index, problems
        self._labels: dict[Path, tuple[str | None, Labels]] = {}

    def attach(self, labels: Labels, *image_names: str, split: str | None = None) -> None:
        """Give them to the image that the first of these names to name one names."""
        refusal = ProbeError(labels.file, "names no image", EXPORT_AGAIN)
        for name in filter(None, image_names):
            try:
                image = self._index.find_image(name, labels.file, labels.problems)
            except ProbeError as error:
                refusal = error
                continue
            if (earlier := self._labels.setdefault(image, (split, labels))[1]) is not labels:
                cause = f"labels {image.name} a second time, after {earlier.file.name}"
                earlier.problems.fail("bad_label", labels.file, cause, "Keep one of the two.")
            return
        with self._problems.about(split or UNSPLIT):
            self._problems.fail("missing_image", labels.file, refusal.cause, refusal.remedy)

    def listing(
        self, format_name: str, *, declared: Iterable[str] = (), one_file_each: bool = False
    ) -> Listing:
        """With `one_file_each`, an image that has no file is background, not left out."""
        used = {box.name for _, labels in self._labels.values() for box in labels.boxes}
        spelling = {name_key(name): name for name in sorted({*used, *declared} - {""})[::-1]}
        if not spelling:
            raise_first_error(one for _, labels in self._labels.values() for one in labels.problems)
        entries = [Entry(image, *found) for image, found in self._labels.items()]
        folders = {image.parent for image in self._labels} if one_file_each else set()
        bare = (image for image in self._index.images if image not in self._labels)
        entries += [Entry(image) for image in bare if image.parent in folders]
        names = dict(enumerate(spelling[key] for key in sorted(spelling)))
        return Listing(self._index.folder, format_name, names, entries)
