"""Choose the images to train on, and lay them out as a scratch YOLO dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import yaml

from probe_assets.core.arrays import CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.images import shrink_to
from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Dataset, Sample

_HELD_OUT = ("val", "test")
_MOST_REPEATS = 20


def training_images(dataset: Dataset) -> list[Sample]:
    """The training split, less any copy, sibling or group-mate of a held-out image."""
    held_out = [*dataset.in_split("val"), *dataset.in_split("test")]
    barred = {tie for sample in held_out for tie in sample.ties}
    samples = [sample for sample in dataset.in_split("train") if barred.isdisjoint(sample.ties)]
    if not any(len(sample.truth) for sample in samples):
        cause = "has no labelled training image that is unrelated to the held-out ones"
        raise ProbeError(dataset.root, cause, "Add images, or divide groups.csv more finely.")
    return samples


@dataclass(frozen=True)
class TrainingSet:
    images: list[Sample]
    """The dataset's."""
    cases: list[Sample]
    notes: list[str]
    split: list[Sample]
    """`training_images`, before the cases took any away."""
    validation: list[Sample]
    """The `val` split, less the kin of a test image or of any case."""


def with_cases(dataset: Dataset, cases: Cases) -> TrainingSet:
    """Nothing is learnt from a held-out case or its kin. A case's labels beat the dataset's."""
    barred = {tie for case in cases.members if case.held_out for tie in case.sample.ties}
    free = [sample for sample in cases.samples if barred.isdisjoint(sample.ties)]
    learnt = [sample for sample in free if set(sample.truth[:, CLASS]) <= set(dataset.names)]
    pictures, ties = {s.picture for s in learnt}, {tie for s in learnt for tie in s.ties}
    usual = training_images(dataset)
    allowed = [sample for sample in usual if barred.isdisjoint(sample.ties)]
    if not allowed:
        cause = "has no training image that is unrelated to the held-out cases"
        raise ProbeError(dataset.root, cause, "Hold out photographs of other scenes.")
    spent = [s for s in dataset.samples if s.split in _HELD_OUT and not ties.isdisjoint(s.ties)]
    counts = {
        "Training images that are left out, as kin of a held-out case": len(usual) - len(allowed),
        "Cases that are left out, as kin of a held-out case": (
            sum(not case.held_out for case in cases.members) - len(free)
        ),
        "Cases that are left out, for a class that the dataset lacks": len(free) - len(learnt),
        "Held-out images that cannot test this model, as it learns from them or their kin": (
            len(spent)
        ),
    }
    notes = [f"{what}: {count}." for what, count in counts.items() if count]
    taken = {tie for sample in (*dataset.in_split("test"), *cases.samples) for tie in sample.ties}
    validation = [sample for sample in dataset.in_split("val") if taken.isdisjoint(sample.ties)]
    images = [sample for sample in allowed if sample.picture not in pictures]
    return TrainingSet(images, learnt, notes, usual, validation)


def case_repeats(images: int, cases: int, share: float) -> int:
    """How often an epoch shows each case. One photograph must not fill a large run by itself."""
    return min(max(round(share * images / cases), 1), _MOST_REPEATS) if cases else 0


def without_gaps(names: dict[int, str]) -> dict[int, int]:
    """Ultralytics trains only on class ids that count from 0; the names still tell them apart."""
    return {class_id: position for position, class_id in enumerate(names)}


def yolo_label(sample: Sample, class_ids: dict[int, int]) -> str:
    shares = sample.truth / [sample.width, sample.height, sample.width, sample.height, 1]
    return "".join(
        f"{class_ids[int(class_id)]} {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\n"
        for x1, y1, x2, y2, class_id in shares.tolist()
    )


def write_scratch_dataset(
    samples: Sequence[Sample], names: dict[int, str], imgsz: int, folder: Path
) -> Path:
    """Ultralytics rewrites images and leaves caches, so it only ever sees this copy.

    Image `N.png` is `samples[N]`.
    """
    class_ids = without_gaps(names)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for number, sample in enumerate(samples):
        image = shrink_to(sample.read_image(), imgsz)
        (folder / "images" / f"{number}.png").write_bytes(cv2.imencode(".png", image)[1].data)
        (folder / "labels" / f"{number}.txt").write_text(yolo_label(sample, class_ids))
    # Ultralytics insists on a `val`. Its validator is never run, so no held-out image is here.
    layout = {
        "path": str(folder),
        "train": "images",
        "val": "images",
        "names": list(names.values()),
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(layout), encoding="utf-8")
    return folder / "data.yaml"
