"""What `probe export` wrote."""

from typing import Literal

from probe_assets.core.phrases import counted, several
from probe_assets.storage.records import Record, Result


class ExportResult(Result):
    """Failures on training images, as a dataset."""

    kind: str = "export"
    format: str
    images: int
    images_by_fault: dict[str, int] = {}

    def headline(self) -> list[str]:
        by_fault = f": {counted(self.images_by_fault)}" * (len(self.images_by_fault) > 1)
        return [f"{self.images} perturbed images are exported, as {self.format}{by_fault}."]


class ReviewResult(Result):
    """Every failure of a result, for a review tool."""

    kind: str = "review"
    format: str
    images: int
    not_for_training: int

    def headline(self) -> list[str]:
        return [
            f"{self.images} failures are exported for {self.format}, and "
            f"{self.not_for_training} of them are marked as not for training."
        ]


class ExportedImage(Record):
    file: str
    image: str
    """Its name in the frames or the dataset that it came from."""
    sha256: str
    """Of the file."""
    held_out: bool
    boxes: int


class LabellingResult(Result):
    """Untouched images for a person to label or mend. This folder may come back as labels."""

    kind: str = "labelling"
    format: str
    images: int
    purpose: Literal["label", "mend"]
    exported: list[ExportedImage]

    def headline(self) -> list[str]:
        held_out = sum(one.held_out for one in self.exported)
        boxes = "the model's boxes" if self.purpose == "label" else "their labels in doubt"
        return [
            f"Exported as {self.format}: {several(self.images, 'image')} with {boxes}, "
            f"{held_out} held out.",
            "Correct the boxes, and keep the files' names, which hold the marks.",
            *(f"{step.title}: {step.command}" for step in self.next_steps),
        ]
