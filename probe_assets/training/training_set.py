"""Choose the images to train on, and lay them out as a scratch YOLO dataset."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import yaml

from probe_assets.core.errors import ProbeError
from probe_assets.core.images import shrink_to
from probe_assets.datasets.dataset import Dataset, Sample


def training_images(dataset: Dataset) -> list[Sample]:
    """The training split, less any copy, sibling or group-mate of a held-out image."""
    held_out = [*dataset.in_split("val"), *dataset.in_split("test")]
    barred = {tie for sample in held_out for tie in sample.ties}
    samples = [sample for sample in dataset.in_split("train") if barred.isdisjoint(sample.ties)]
    if not any(len(sample.truth) for sample in samples):
        cause = "has no labelled training image that is unrelated to the held-out ones"
        raise ProbeError(dataset.root, cause, "Add images, or divide groups.csv more finely.")
    return samples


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
    # Ultralytics insists on a `val`. It is never run, so no held-out image has to be here.
    layout = {
        "path": str(folder),
        "train": "images",
        "val": "images",
        "names": list(names.values()),
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(layout), encoding="utf-8")
    return folder / "data.yaml"
