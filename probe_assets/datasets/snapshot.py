"""A dataset frozen in a project: the image files as they were, and tables about them."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.core.arrays import ANY_CLASS, Floats
from probe_assets.core.paths import shown_path
from probe_assets.datasets.dataset import Dataset, EarlierImage, Sample, content_digest
from probe_assets.datasets.problems import Problem
from probe_assets.datasets.results import SnapshotResult, contents_of
from probe_assets.storage.results import ResultWriter, read_summary, read_table

BOX_COLUMNS = ["x1", "y1", "x2", "y2"]
_LABEL_COLUMNS = [*BOX_COLUMNS, "class_id"]
_SAMPLE_COLUMNS = ["split", "sha256", "height", "width", "source", "group", "picture", "appearance"]
_FLAGS = ["is_group_given", "is_frame"]


def images_table(samples: Sequence[Sample], more: Sequence[str] = ()) -> pd.DataFrame:
    columns = {name: [getattr(s, name) for s in samples] for name in (*_SAMPLE_COLUMNS, *more)}
    return pd.DataFrame({"image": [sample.name for sample in samples], **columns})


def boxes_table(samples: Sequence[Sample]) -> pd.DataFrame:
    truth = np.vstack([sample.truth for sample in samples])
    boxes = pd.DataFrame(truth, columns=_LABEL_COLUMNS).astype({"class_id": int})
    boxes.insert(0, "object", np.concatenate([sample.objects for sample in samples]))
    boxes.insert(0, "image", [sample.name for sample in samples for _ in sample.objects])
    return boxes


def write_snapshot(dataset: Dataset, writer: ResultWriter) -> SnapshotResult:
    """The caller records the result."""
    for sample in dataset.samples:
        (writer.folder / sample.name).parent.mkdir(parents=True, exist_ok=True)
        (writer.folder / sample.name).write_bytes(sample.read_bytes())
    writer.table("images", images_table(dataset.samples, _FLAGS))
    writer.table("boxes", boxes_table(dataset.samples))
    crowds = [(sample.name, *row) for sample in dataset.samples for row in sample.crowds.tolist()]
    if crowds:
        writer.table("crowds", pd.DataFrame(crowds, columns=["image", *_LABEL_COLUMNS]))
    columns = [field.name for field in fields(EarlierImage)]
    writer.table("earlier", pd.DataFrame(map(asdict, dataset.earlier), columns=columns))
    named = {str(sample.path): sample.name for sample in dataset.samples}

    def portable(problem: Problem) -> Problem:
        file, root = Path(problem.file), dataset.root
        shown = file.relative_to(root).as_posix() if file.is_relative_to(root) else shown_path(file)
        cause = problem.cause.replace(f"{root}/", "") if root.is_absolute() else problem.cause
        return replace(problem, file=named.get(problem.file, shown), cause=cause)

    return SnapshotResult(
        **contents_of(dataset),
        source_format=dataset.format,
        names=dataset.names,
        data_sha256=content_digest(dataset.samples, dataset.names),
        problems=[*map(portable, dataset.problems)],
    )


def read_snapshot(folder: Path) -> Dataset:
    stored = SnapshotResult.model_validate(read_summary(folder, "snapshot"))
    boxes, crowds = read_table(folder, "boxes"), _crowds(folder)
    truth = boxes[_LABEL_COLUMNS].to_numpy(dtype=np.float64)
    objects, rows_of = boxes["object"].to_numpy(), boxes.groupby("image").indices
    samples = tuple(
        Sample(
            name=row["image"],
            path=folder.absolute() / row["image"],
            truth=truth[rows_of.get(row["image"], [])],
            objects=objects[rows_of.get(row["image"], [])],
            crowds=crowds.get(row["image"], np.empty((0, 5))),
            **{column: row[column] for column in (*_SAMPLE_COLUMNS, *_FLAGS) if column in row},
        )
        for row in _records(folder, "images")
    )
    earlier = tuple(EarlierImage(**row) for row in _records(folder, "earlier"))
    return Dataset(
        folder.absolute(), "snapshot", stored.names, samples, (*stored.problems,), earlier
    )


def _crowds(folder: Path) -> dict[Any, Floats]:
    """Only a snapshot that has crowds has their table."""
    if not (folder / "crowds.parquet").exists():
        return {}
    crowds = read_table(folder, "crowds").set_index("image")
    crowds = crowds.reindex(columns=_LABEL_COLUMNS, fill_value=ANY_CLASS)
    return {name: rows.to_numpy(dtype=np.float64) for name, rows in crowds.groupby("image")}


def _records(folder: Path, table: str) -> list[dict[Any, Any]]:
    rows = read_table(folder, table).astype(object)
    return rows.where(rows.notna(), None).to_dict("records")
