"""Labelled images out, as a YOLO or a COCO dataset."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import yaml

from probe_assets.core.arrays import Truth

IMAGES = "images"


class LabelledImage(NamedTuple):
    file_name: str
    content: bytes
    height: int
    width: int
    """Of the frame that `truth` is in. YOLO's labels are shares, so `content` may be smaller."""
    truth: Truth
    split: str | None = None


def without_gaps(names: dict[int, str]) -> dict[int, int]:
    """Ultralytics trains only on class ids that count from 0; the names still tell them apart."""
    return {class_id: position for position, class_id in enumerate(names)}


def write_yolo(folder: Path, images: Iterable[LabelledImage], names: dict[int, str]) -> Path:
    """Return the `data.yaml`. Without splits, `val` repeats `train`: Ultralytics needs both."""
    class_ids, splits = without_gaps(names), {}
    for image in images:
        home = folder / (image.split or "")
        shares = image.truth / [image.width, image.height, image.width, image.height, 1]
        label = "".join(
            f"{class_ids[int(class_id)]} {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\n"
            for x1, y1, x2, y2, class_id in shares.tolist()
        )
        _write(home / IMAGES / image.file_name, image.content)
        _write((home / "labels" / image.file_name).with_suffix(".txt"), label.encode())
        if image.split:
            splits[image.split] = f"{image.split}/{IMAGES}"
    layout = (splits or {"train": IMAGES, "val": IMAGES}) | {"names": list(names.values())}
    _write(folder / "data.yaml", yaml.safe_dump(layout, sort_keys=False).encode())
    return folder / "data.yaml"


def write_coco(folder: Path, images: Iterable[LabelledImage], names: dict[int, str]) -> Path:
    listed, boxes = [], []
    for number, image in enumerate(images, start=1):
        name = f"{IMAGES}/{image.file_name}"
        _write(folder / name, image.content)
        listed.append(
            {"id": number, "file_name": name, "width": image.width, "height": image.height}
        )
        boxes += [
            {
                "image_id": number,
                "category_id": int(class_id),
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
                "iscrowd": 0,
            }
            for x1, y1, x2, y2, class_id in image.truth.tolist()
        ]
    content = {
        "images": listed,
        "annotations": [{"id": number, **box} for number, box in enumerate(boxes, start=1)],
        "categories": [{"id": class_id, "name": name} for class_id, name in names.items()],
    }
    _write(folder / "annotations.json", json.dumps(content).encode())
    return folder / "annotations.json"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
