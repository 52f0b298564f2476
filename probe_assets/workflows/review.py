"""`probe export` for a person: failures to review, frames to label, or labels to mend."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from probe_assets.advice.commands import command_line
from probe_assets.catalogue.reading import Sources, confidence_of_result, read_findings
from probe_assets.catalogue.review.doubts import doubted_item
from probe_assets.catalogue.review.failures import failure_item
from probe_assets.catalogue.review.item import PREDICTIONS, Box, Item
from probe_assets.catalogue.review.results import ExportedImage, LabellingResult, ReviewResult
from probe_assets.catalogue.review.writing import DATASET_FORMATS, write_items
from probe_assets.core import limits
from probe_assets.core.boxes import clip_to_frame
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import file_digest
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_bytes
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.marks import marked_name
from probe_assets.datasets.splits import training_images, with_all_splits
from probe_assets.datasets.writing import IMAGES
from probe_assets.drift.prelabels import PrelabelledFrame, prelabelled_frames
from probe_assets.drift.result import DriftResult
from probe_assets.evaluation.label_doubts import LABEL_DOUBTS, STRONG
from probe_assets.execution.context import Context
from probe_assets.storage.records import Step
from probe_assets.storage.results import load_result, read_table, writing


def review(
    catalogue: Path, data: Path | None, out: Path, tool: str, context: Context
) -> ReviewResult:
    rows = read_findings(catalogue)
    if not rows:
        raise ProbeError(catalogue, "holds no failure", "There is nothing to review.")
    sources = Sources(catalogue, data)
    present = [row for row in rows if sources.holds(row)]
    if not present:
        sources.sample_of(rows[0])  # Raises, and names the image.
    # A field case names its own dataset, and whether it may be learnt from is the project's affair.
    dataset = sources.dataset_of(next((row for row in present if "data" not in row), present[0]))
    trainable: set[str] = set()
    with suppress(ProbeError):  # It has no labelled training image.
        trainable = {sample.sha256 for sample in trainable_images(dataset, Progress())}
    thresholds = confidence_of_result(catalogue)

    def painted() -> Iterator[tuple[Item, bytes]]:
        context.progress.start("Exporting", len(present))
        for number, row in enumerate(present, start=1):
            yield failure_item(
                number,
                row,
                sources.sample_of(row),
                sources.dataset_of(row).names,
                thresholds=thresholds,
                is_training_image="data" not in row and row["image_sha256"] in trainable,
            )
            context.progress.advance()

    gone = len(rows) - len(present)
    note = f"{gone} failures are on images that the dataset lacks, and are left out."
    with writing(out, "review", replace=context.replace) as writer:
        items = write_items(painted(), dataset.names, tool, writer.folder)
        barred = sum(not item.for_training for item in items)
        result = ReviewResult(
            format=tool, images=len(items), not_for_training=barred, notes=[note] if gone else []
        )
        return writer.record(result)


def trainable_images(dataset: Dataset, progress: Progress) -> list[Sample]:
    """As a retrain would choose them."""
    has_training_split = bool(dataset.in_split("train"))
    return training_images(dataset if has_training_split else with_all_splits(dataset, progress))


def export_frames(folder: Path, out: Path, form: str, context: Context) -> LabellingResult:
    drift = load_result(folder, DriftResult)
    if not isinstance(drift, DriftResult) or not drift.to_label:
        remedy = "Run `probe drift` with FRAMES, and with --label above 0."
        raise ProbeError(folder, "chose no frame to label", remedy)
    frames = prelabelled_frames(folder, drift)
    images = [
        (_frame_item(frame, drift.classes), partial(read_bytes, frame.path, limits.IMAGE_BYTES))
        for frame in frames
    ]
    returned, evidence = _returned(out, form), "The images' names carry their held-out marks back."
    retrain = command_line("retrain", drift.model.name, drift.data.name, "--cases", returned)
    keep = command_line("cases", "add", returned)
    steps = [
        Step(title="Then learn from them", evidence=evidence, command=retrain),
        Step(title="Or, in a project", evidence=evidence, command=keep),
    ]
    return _write_for_labelling(images, drift.classes, "label", steps, out, form, context)


def export_doubts(
    folder: Path, data: Path | None, out: Path, form: str, context: Context
) -> LabellingResult:
    doubts, by_image = read_table(folder, LABEL_DOUBTS), defaultdict(list)
    for row in doubts[doubts["score"] >= STRONG].to_dict("records"):
        by_image[row["image_sha256"]].append(row)
    if not by_image:
        raise ProbeError(folder, "has no label in strong doubt", "There is nothing to mend.")
    sources, images = Sources(folder, data), []
    for rows in by_image.values():
        sample, names = sources.sample_of(rows[0]), sources.dataset_of(rows[0]).names
        images.append((doubted_item(rows, sample, names), sample.read_bytes))
    step = Step(
        title="Then, in a project",
        evidence="The mended labels come back as a new snapshot.",
        command=command_line("add", "VERSION", "--append", _returned(out, form)),
    )
    return _write_for_labelling(images, names, "mend", [step], out, form, context)


def _returned(out: Path, form: str) -> Path | str:
    return out if form in DATASET_FORMATS else "CORRECTED"


def _frame_item(frame: PrelabelledFrame, names: dict[int, str]) -> Item:
    # In whole pixels, a box that nobody moved comes back the same from any tool.
    edges = clip_to_frame(frame.detections[:, :4], frame.height, frame.width).round().tolist()
    boxes = [
        Box(names[int(class_id)], (x1, y1, x2, y2), round(confidence, 3))
        for (x1, y1, x2, y2), (confidence, class_id) in zip(
            edges, frame.detections[:, 4:].tolist(), strict=True
        )
        if x1 < x2 and y1 < y2
    ]
    sha256, prelabels = file_digest(frame.path), [(box.class_name, box.xyxy) for box in boxes]
    return Item(
        marked_name(frame.image, sha256, held_out=frame.held_out, prelabels=prelabels),
        frame.width,
        frame.height,
        for_training=not frame.held_out,
        caption=f"{frame.image}: correct the model's boxes, and add those that it missed.",
        fields={"source_image": frame.image, "sha256": sha256},
        labels=None,
        predictions={PREDICTIONS: boxes},
    )


def _write_for_labelling(
    images: Sequence[tuple[Item, Callable[[], bytes]]],
    names: dict[int, str],
    purpose: Literal["label", "mend"],
    steps: list[Step],
    out: Path,
    form: str,
    context: Context,
) -> LabellingResult:
    with writing(out, "labelling", replace=context.replace) as writer:
        items = write_items(((item, read()) for item, read in images), names, form, writer.folder)
        exported = [
            ExportedImage(
                file=(file := f"{IMAGES}/{item.file_name}"),
                image=str(item.fields["source_image"]),
                sha256=file_digest(writer.folder / file),
                held_out=not item.for_training,
                boxes=len(item.editable),
            )
            for item in items
        ]
        result = LabellingResult(
            format=form, images=len(items), purpose=purpose, exported=exported, next_steps=steps
        )
        return writer.record(result)
