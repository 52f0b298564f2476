"""`probe export`: write failures to train on or review, or images for a person to label."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2

from probe_assets.advice.commands import Commands
from probe_assets.catalogue.columns import count_by_fault
from probe_assets.catalogue.failure import faults_of
from probe_assets.catalogue.reading import confidence_of_result, read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.review.results import ExportResult, LabellingResult, ReviewResult
from probe_assets.catalogue.review.writing import DATASET_FORMATS, TOOLS
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import shown_path
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.writing import LabelledImage
from probe_assets.execution.context import Context
from probe_assets.faults.protocol import render
from probe_assets.report.gallery import make_gallery
from probe_assets.report.page import write_page
from probe_assets.report.sections import gallery_section
from probe_assets.storage.results import stored_kind, writing
from probe_assets.workflows.command import Command
from probe_assets.workflows.command.inputs import DATA, From, Input
from probe_assets.workflows.review import export_doubts, export_frames, review, trainable_images

_RESULT = Input("DIR", "A result folder, or in a project a version.")
_FORMAT = Input("F", "yolo (default) or coco; or the tool fiftyone, cvat or label-studio.")


def export(
    failures: Annotated[Path, _RESULT, From.CATALOGUE],
    data: Annotated[Path | None, DATA],
    out: Path,
    context: Context,
    format: Annotated[str, _FORMAT] = "yolo",
) -> ExportResult | ReviewResult | LabellingResult:
    if format not in (formats := [*DATASET_FORMATS, *TOOLS]):
        raise ProbeError(
            "--format", f"`{format}` is not known", f"Choose from {', '.join(formats)}."
        )
    if stored_kind(failures) == "drift":
        return export_frames(failures, out, format, context)
    if stored_kind(failures) == "accuracy":
        return export_doubts(failures, data, out, format, context)
    if format in TOOLS:
        return review(failures, data, out, format, context)
    if not data:
        raise ProbeError("DATA", "is missing", "Name the dataset after the catalogue.")
    return _export_for_training(failures, data, out, format, context)


def _export_for_training(
    catalogue: Path, data: Path, out: Path, form: str, context: Context
) -> ExportResult:
    stored = read_catalogue(catalogue)
    dataset = read_dataset(data, context.progress, split="train")
    samples = {sample.name: sample for sample in trainable_images(dataset, context.progress)}
    present, _ = relocate(stored, dataset)
    failures = present[present["image"].isin(list(samples))]
    if failures.empty:
        cause = "has no failure on a training image, and held-out images are never exported"
        remedy = "Make one with `probe search --split train`, or choose a review tool's --format."
        raise ProbeError(catalogue, f"{cause} for training", remedy)
    distinct, written = failures.drop_duplicates(["image", "perturbation"]), []

    def painted() -> Iterator[LabelledImage]:
        context.progress.start("Exporting", len(distinct))
        for row in distinct.to_dict("records"):
            sample = samples[row["image"]]
            image, matrix = render(sample.read_image(), faults_of(row))
            if matrix is None:  # A moved box is known only within bounds, which is no label.
                written.append(row["id"])
                png = cv2.imencode(".png", image)[1].tobytes()
                yield LabelledImage(
                    f"{row['id']}.png", png, sample.height, sample.width, sample.truth
                )
            context.progress.advance()

    with writing(out, "export", replace=context.replace) as writer:
        DATASET_FORMATS[form](writer.folder, painted(), dataset.names)
        left_out = {
            "failures are not on a training image": len(stored) - len(failures),
            "transformations move the boxes": len(distinct) - len(written),
        }
        result = ExportResult(
            format=form,
            images=len(written),
            images_by_fault=count_by_fault(distinct[distinct["id"].isin(written)]),
            notes=[f"{count} {why}, and are left out." for why, count in left_out.items() if count],
        )
        gallery = make_gallery(
            failures, dataset, confidence_of_result(catalogue), Commands(catalogue).replay
        )
        section = gallery_section("Failures", "An image is named by its failure's id.", gallery)
        write_page(writer, result, f"{shown_path(catalogue)} as a dataset", section)
        return writer.record(result)


COMMAND = Command(export, example="probe export v2 --format coco --out hard-cases")
