"""The frames that a drift result chose for labelling, with the model's boxes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from probe_assets.core.arrays import Detections
from probe_assets.drift.result import DriftResult
from probe_assets.storage.results import read_table

BOX_COLUMNS = ["x1", "y1", "x2", "y2", "confidence", "class_id"]


class PrelabelledFrame(NamedTuple):
    image: str
    path: Path
    sha256: str
    height: int
    width: int
    held_out: bool
    detections: Detections
    """The confident ones, with the ids of the result's `classes`."""


def prelabelled_frames(folder: Path, result: DriftResult) -> list[PrelabelledFrame]:
    if not result.to_label:
        return []
    frames = read_table(folder, "frames").set_index("image")
    boxes = read_table(folder, "boxes")
    boxes = boxes[boxes["is_detected"] & boxes["class_id"].isin([*result.classes])]
    return [
        PrelabelledFrame(
            one.image,
            folder / one.file,
            one.sha256,
            int(frames["height"][one.image]),
            int(frames["width"][one.image]),
            one.held_out,
            boxes.loc[boxes["image"] == one.image, BOX_COLUMNS].to_numpy(np.float64),
        )
        for one in result.to_label
    ]
