"""`probe export`: a perturbation set as an ordinary dataset, for people who train elsewhere."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import yaml

from probe_assets.catalogue.columns import count_by_fault
from probe_assets.catalogue.failure import faults_of
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.relocation import relocate
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import with_all_splits
from probe_assets.execution.context import Context
from probe_assets.faults.protocol import render
from probe_assets.report.commands import Replays
from probe_assets.report.gallery import make_gallery
from probe_assets.report.page import write_page
from probe_assets.report.sections import gallery_section
from probe_assets.storage.results import Summary, writing
from probe_assets.training.training_set import training_images, without_gaps, yolo_label
from probe_assets.workflows.review import TOOLS, review

Exported = Sequence[tuple[str, Sample]]
"""Each new image's file name, and the sample whose labels it keeps."""


def export(catalogue: Path, data: Path | None, out: Path, form: str, context: Context) -> Summary:
    if form in TOOLS:
        return review(catalogue, data, out, form, context)
    if form not in _WRITERS:
        remedy = f"Choose from {', '.join([*_WRITERS, *TOOLS])}."
        raise ProbeError("--format", f"`{form}` is not known", remedy)
    if not data:
        raise ProbeError("DATA", "is missing", "Name the dataset after the catalogue.")
    stored = read_catalogue(catalogue)
    dataset = read_dataset(data, context.progress, split="train")
    if not dataset.in_split("train"):
        dataset = with_all_splits(dataset, context.progress)
    samples = {sample.name: sample for sample in training_images(dataset)}
    present, _ = relocate(stored, dataset)
    failures = present[present["image"].isin(list(samples))]
    if failures.empty:
        cause = "has no failure on a training image, and held-out images are never exported"
        remedy = "Make one with `probe search --split train`, or choose a review tool's --format."
        raise ProbeError(catalogue, f"{cause} for training", remedy)

    with writing(out, "export") as result:
        (result.folder / "images").mkdir()
        distinct, exported = failures.drop_duplicates(["image", "perturbation"]), []
        context.progress.start("Exporting", len(distinct))
        for row in distinct.to_dict("records"):
            sample, name = samples[row["image"]], f"{row['id']}.png"
            image, matrix = render(sample.read_image(), faults_of(row))
            if matrix is None:  # A moved box is known only within bounds, which is no label.
                (result.folder / "images" / name).write_bytes(cv2.imencode(".png", image)[1].data)
                exported.append((name, sample))
            context.progress.advance()
        _WRITERS[form](exported, dataset.names, result.folder)
        left_out = {
            "failures are not on a training image": len(stored) - len(failures),
            "transformations move the boxes": len(distinct) - len(exported),
        }
        notes = [f"{count} {why}, and are left out." for why, count in left_out.items() if count]
        written = distinct[distinct["id"].isin([Path(name).stem for name, _ in exported])]
        counts = {"images": len(exported), "images_by_fault": count_by_fault(written)}
        result.summarise({"format": form, **counts, "notes": notes})
        shown_at = context.settings.verdicts.confidence
        gallery = make_gallery(failures, dataset, shown_at, Replays(catalogue))
        section = gallery_section("Failures", "An image is named by its failure's id.", gallery)
        write_page(result, f"{catalogue} as a dataset", section)
    return result.summary


def _write_yolo(exported: Exported, names: dict[int, str], folder: Path) -> None:
    (folder / "labels").mkdir()
    class_ids = without_gaps(names)
    for name, sample in exported:
        label = yolo_label(sample, class_ids)
        (folder / "labels" / name).with_suffix(".txt").write_text(label)
    layout = {"train": "images", "val": "images", "names": list(names.values())}
    (folder / "data.yaml").write_text(yaml.safe_dump(layout), encoding="utf-8")


def _write_coco(exported: Exported, names: dict[int, str], folder: Path) -> None:
    images = [
        {"id": number, "file_name": f"images/{name}", "width": s.width, "height": s.height}
        for number, (name, s) in enumerate(exported, start=1)
    ]
    boxes = [
        {
            "image_id": number,
            "category_id": int(class_id),
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": 0,
        }
        for number, (_, sample) in enumerate(exported, start=1)
        for x1, y1, x2, y2, class_id in sample.truth.tolist()
    ]
    content = {
        "images": images,
        "annotations": [{"id": number, **box} for number, box in enumerate(boxes, start=1)],
        "categories": [{"id": class_id, "name": name} for class_id, name in names.items()],
    }
    (folder / "annotations.json").write_text(json.dumps(content))


_WRITERS = {"yolo": _write_yolo, "coco": _write_coco}
