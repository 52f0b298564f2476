"""Write images and their boxes in any of the export's formats."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from probe_assets.catalogue.review.cvat import write_cvat
from probe_assets.catalogue.review.fiftyone import write_fiftyone
from probe_assets.catalogue.review.item import Item
from probe_assets.catalogue.review.label_studio import write_label_studio
from probe_assets.datasets.writing import IMAGES, LabelledImage, write_coco, write_yolo

DATASET_FORMATS = {"yolo": write_yolo, "coco": write_coco}
TOOLS = {"fiftyone": write_fiftyone, "cvat": write_cvat, "label-studio": write_label_studio}


def write_items(
    images: Iterable[tuple[Item, bytes]], names: dict[int, str], form: str, folder: Path
) -> list[Item]:
    """Only one image's file is in memory at a time."""
    items, class_ids = [], {name: class_id for class_id, name in names.items()}

    def labelled(item: Item, content: bytes) -> LabelledImage:
        items.append(item)
        rows = [(*box.xyxy, class_ids[box.class_name]) for box in item.editable]
        return LabelledImage(
            item.file_name, content, item.height, item.width, np.reshape(rows, (-1, 5))
        )

    if form in DATASET_FORMATS:
        DATASET_FORMATS[form](folder, (labelled(*image) for image in images), names)
        return items
    (folder / IMAGES).mkdir()
    for item, content in images:
        (folder / IMAGES / item.file_name).write_bytes(content)
        items.append(item)
    # A field case may be of a class that the dataset lacks.
    used = (box.class_name for item in items for box in item.editable)
    TOOLS[form](items, list(dict.fromkeys([*names.values(), *used])), folder)
    return items
