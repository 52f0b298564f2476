"""`probe export` for a review tool: every failure of a result, the held-out ones too."""

from contextlib import suppress
from pathlib import Path

import cv2

from probe_assets.catalogue.reading import Sources, read_findings, shown_at
from probe_assets.catalogue.review.cvat import write_cvat
from probe_assets.catalogue.review.fiftyone import write_fiftyone
from probe_assets.catalogue.review.item import IMAGES, make_item
from probe_assets.catalogue.review.label_studio import write_label_studio
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.splits import with_all_splits
from probe_assets.execution.context import Context
from probe_assets.storage.results import Summary, writing
from probe_assets.training.training_set import training_images

TOOLS = {"fiftyone": write_fiftyone, "cvat": write_cvat, "label-studio": write_label_studio}


def review(catalogue: Path, data: Path | None, out: Path, tool: str, context: Context) -> Summary:
    rows = read_findings(catalogue)
    if not rows:
        raise ProbeError(catalogue, "holds no failure", "There is nothing to review.")
    sources = Sources(catalogue, data)
    present = [row for row in rows if sources.holds(row)]
    if not present:
        sources.sample_of(rows[0])  # Raises, and names the image.
    # A field case names its own dataset, and whether it may be learnt from is the project's affair.
    usual = next((row for row in present if "data" not in row), None)
    trainable = _trainable(sources.dataset_of(usual)) if usual else set()
    confidence = shown_at(catalogue)

    with writing(out, "review") as result:
        (result.folder / IMAGES).mkdir()
        context.progress.start("Exporting", len(present))
        items = []
        for number, row in enumerate(present, start=1):
            item, image = make_item(
                number,
                row,
                sources.sample_of(row),
                sources.dataset_of(row).names,
                shown_at=confidence,
                is_training_image="data" not in row and row["image_sha256"] in trainable,
            )
            png = cv2.imencode(".png", image)[1].data
            (result.folder / IMAGES / item.file_name).write_bytes(png)
            items.append(item)
            context.progress.advance()
        TOOLS[tool](items, result.folder)
        gone = len(rows) - len(present)
        note = f"{gone} failures are on images that the dataset lacks, and are left out."
        result.summarise(
            {
                "format": tool,
                "images": len(items),
                "not_for_training": sum(not item.for_training for item in items),
                "notes": [note] if gone else [],
            }
        )
    return result.summary


def _trainable(dataset: Dataset) -> set[str]:
    with suppress(ProbeError):  # It has no labelled training image.
        if not dataset.in_split("train"):
            dataset = with_all_splits(dataset, Progress())
        return {sample.sha256 for sample in training_images(dataset)}
    return set()
