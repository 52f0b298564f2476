"""A dataset frozen in a project: the image files as they were, and tables about them."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.core.arrays import ANY_CLASS, Floats
from probe_assets.datasets.dataset import Dataset, EarlierImage, Sample, content_digest
from probe_assets.datasets.problems import Problem
from probe_assets.storage.results import ResultWriter, read_summary, read_table

BOX_COLUMNS = ["x1", "y1", "x2", "y2"]
_SAMPLE_COLUMNS = ["split", "sha256", "height", "width", "source", "group", "picture", "appearance"]


def images_table(samples: Sequence[Sample]) -> pd.DataFrame:
    columns = {
        column: [getattr(sample, column) for sample in samples] for column in _SAMPLE_COLUMNS
    }
    return pd.DataFrame({"image": [sample.name for sample in samples], **columns})


def boxes_table(samples: Sequence[Sample]) -> pd.DataFrame:
    truth = np.vstack([sample.truth for sample in samples])
    boxes = pd.DataFrame(truth, columns=[*BOX_COLUMNS, "class_id"]).astype({"class_id": int})
    boxes.insert(0, "object", np.concatenate([sample.objects for sample in samples]))
    boxes.insert(0, "image", [sample.name for sample in samples for _ in sample.objects])
    return boxes


def write_snapshot(dataset: Dataset, result: ResultWriter) -> None:
    for sample in dataset.samples:
        (result.folder / sample.name).parent.mkdir(parents=True, exist_ok=True)
        (result.folder / sample.name).write_bytes(sample.read_bytes())
    images = images_table(dataset.samples)
    result.table(
        "images", images.assign(is_group_given=[s.is_group_given for s in dataset.samples])
    )
    result.table("boxes", boxes_table(dataset.samples))
    crowds = [(sample.name, *row) for sample in dataset.samples for row in sample.crowds.tolist()]
    if crowds:
        result.table("crowds", pd.DataFrame(crowds, columns=["image", *BOX_COLUMNS, "class_id"]))
    columns = [field.name for field in fields(EarlierImage)]
    result.table("earlier", pd.DataFrame(map(asdict, dataset.earlier), columns=columns))
    named = {str(sample.path): sample.name for sample in dataset.samples}
    result.summarise(
        {
            "source_format": dataset.format,
            "names": dataset.names,
            "images": len(images),
            "images_per_split": images["split"].value_counts().to_dict(),
            "boxes_per_class": dataset.boxes_per_class(),
            "data_sha256": content_digest(dataset.samples, dataset.names),
            "problems": [
                replace(
                    one, file=named.get(one.file) or _from_root(one.file, dataset.root)
                ).as_row()
                for one in dataset.problems
            ],
        }
    )


def read_snapshot(folder: Path) -> Dataset:
    summary = read_summary(folder, "snapshot")
    boxes = read_table(folder, "boxes")
    truth = boxes[[*BOX_COLUMNS, "class_id"]].to_numpy(dtype=np.float64)
    objects, rows_of = boxes["object"].to_numpy(), boxes.groupby("image").indices
    crowds = _crowds(folder)
    samples = tuple(
        Sample(
            name=row["image"],
            path=folder.absolute() / row["image"],
            truth=truth[rows_of.get(row["image"], [])],
            objects=objects[rows_of.get(row["image"], [])],
            crowds=crowds.get(row["image"], np.empty((0, 5))),
            is_group_given=row.get("is_group_given", False),
            **{column: row[column] for column in _SAMPLE_COLUMNS},
        )
        for row in _records(folder, "images")
    )
    names = {int(class_id): name for class_id, name in summary["names"].items()}
    problems = tuple(Problem(**problem) for problem in summary["problems"])
    earlier = tuple(EarlierImage(**row) for row in _records(folder, "earlier"))
    return Dataset(folder.absolute(), "snapshot", names, samples, problems, earlier)


def _crowds(folder: Path) -> dict[Any, Floats]:
    """Only a snapshot that has crowds has their table."""
    if not (folder / "crowds.parquet").exists():
        return {}
    crowds = read_table(folder, "crowds").set_index("image")
    crowds = crowds.reindex(columns=[*BOX_COLUMNS, "class_id"], fill_value=ANY_CLASS)
    return {name: rows.to_numpy(dtype=np.float64) for name, rows in crowds.groupby("image")}


def _records(folder: Path, table: str) -> list[dict[Any, Any]]:
    rows = read_table(folder, table).astype(object)
    return rows.where(rows.notna(), None).to_dict("records")


def _from_root(file: str, root: Path) -> str:
    return Path(file).relative_to(root).as_posix() if Path(file).is_relative_to(root) else file
