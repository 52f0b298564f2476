"""A drift result's tables, and the frames that it chose for labelling with the model's boxes."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Detections
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.marks import marked_name
from probe_assets.drift.result import DriftResult, FrameToLabel
from probe_assets.drift.views import RatedBoxes
from probe_assets.storage.results import ResultWriter, read_table

BOX_COLUMNS = ["x1", "y1", "x2", "y2", "confidence", "class_id"]
_COPIES = "to_label"


class PrelabelledFrame(NamedTuple):
    image: str
    path: Path
    sha256: str
    height: int
    width: int
    held_out: bool
    detections: Detections
    """The confident ones, with the ids of the result's `classes`."""


def write_tables(
    writer: ResultWriter,
    samples: Sequence[Sample],
    rated: Sequence[RatedBoxes],
    names: dict[int, str],
) -> None:
    """Both have the riskiest first."""
    frames = pd.DataFrame(
        {
            "image": sample.name,
            "risk": one.risk.sum(),
            "detections": one.is_detected.sum(),
            "suspects": one.are_suspect.sum(),
            **{key: getattr(sample, key) for key in ("group", "sha256", "height", "width")},
        }
        for sample, one in zip(samples, rated, strict=True)
    )
    every = RatedBoxes._make(map(np.concatenate, zip(*rated, strict=True)))
    boxes = pd.DataFrame(every.boxes, columns=BOX_COLUMNS).astype({"class_id": int})
    boxes.insert(0, "image", np.repeat(frames["image"].to_numpy(), [len(r.risk) for r in rated]))
    boxes = boxes.assign(
        class_name=boxes["class_id"].map(names),
        is_detected=every.is_detected,
        is_suspect=every.are_suspect,
        risk=every.risk,
    ).astype({"image": "str", "class_name": "str"})
    for name, table in (("frames", frames), ("boxes", boxes)):
        writer.table(name, table.sort_values("risk", ascending=False, kind="stable"))


def copy_to_label(
    writer: ResultWriter, sample: Sample, rated: RatedBoxes, *, held_out: bool
) -> FrameToLabel:
    """The copy keeps the frame's file name, unless that is taken or needs the held-out mark."""
    (writer.folder / _COPIES).mkdir(exist_ok=True)
    marked = marked_name(sample.name, sample.sha256, held_out=True)
    name = PurePosixPath(marked if held_out else sample.name)
    if name.stem.lower() in {taken.stem.lower() for taken in (writer.folder / _COPIES).iterdir()}:
        name = name.with_stem(f"{name.stem}-{sample.sha256[:8]}")
    file, risk = f"{_COPIES}/{name.name}", float(rated.risk.sum())
    (writer.folder / file).write_bytes(sample.read_bytes())
    return FrameToLabel(
        image=sample.name, held_out=held_out, sha256=sample.sha256, risk=risk, file=file
    )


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
