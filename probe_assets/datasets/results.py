"""What `probe check` and a snapshot say of a dataset."""

from collections import Counter
from typing import Any, ClassVar

from probe_assets.core.phrases import counted, several
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.problems import UNSPLIT, Problem, one_line_a_kind
from probe_assets.datasets.quality import RuleOutcome
from probe_assets.storage.records import Result, TextTable, Tone


class _Contents(Result):
    images: int
    images_per_split: dict[str, int]
    scenes: int | None = None
    boxes_per_class: dict[str, int]
    problems: list[Problem] = []

    def headline(self) -> list[str]:
        scenes = f" of {several(self.scenes, 'scene')}" if self.scenes else ""
        return [f"{several(self.images, 'image')}{scenes}: {counted(self.images_per_split)}."]

    def scores(self) -> dict[str, float | None]:
        boxes = sum(self.boxes_per_class.values())
        return {"images": self.images, "scenes": self.scenes, "boxes": boxes}

    def table(self) -> TextTable | None:
        rows = [[name, str(count)] for name, count in self.boxes_per_class.items()]
        return TextTable(["class", "boxes"], rows) if rows else None


class CheckResult(_Contents):
    kind: str = "check"
    format: str
    root: str
    boxes: int
    skipped_boxes: int

    exit_statuses: ClassVar[dict[Tone, int]] = {"bad": 2}

    def headline(self) -> list[str]:
        warnings = one_line_a_kind(one for one in self.problems if one.severity == "warning")
        read_as = f"Format: {self.format}. Boxes: {self.boxes}."
        return [*super().headline(), read_as, *(f"warning: {line}" for line in warnings)]


class SnapshotResult(_Contents):
    kind: str = "snapshot"
    source_format: str
    names: dict[int, str]
    data_sha256: str
    source_sha256: str | None = None
    quality: list[RuleOutcome] = []


def contents_of(dataset: Dataset) -> dict[str, Any]:
    """The fields that both results have."""
    return {
        "images": len(dataset.samples),
        "images_per_split": Counter(sample.split or UNSPLIT for sample in dataset.samples),
        "scenes": len({sample.group for sample in dataset.samples}),
        "boxes_per_class": dataset.boxes_per_class(),
    }
