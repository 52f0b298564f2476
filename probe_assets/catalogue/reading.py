"""Open a stored catalogue: as a table, or as failures that can draw themselves."""

import base64
import html
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from probe_assets.catalogue.columns import FAILURES, FINDINGS, count_by_fault
from probe_assets.catalogue.failure import Failure, StoredRow, box_of, class_of, faults_of
from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import real_path
from probe_assets.core.phrases import several
from probe_assets.core.progress import Progress
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import NO_SPLIT, read_dataset
from probe_assets.storage.records import DataRecord, ModelRecord, Record
from probe_assets.storage.results import read_result, read_table, stored_kind

_IDENTIFYING = ("id", "image", "image_sha256", "verdict", "kind", "perturbation")
_MOST_SHOWN = 6


Draw = Callable[[StoredRow, Image, Thresholds], bytes]
"""Given a row, its clean image and the confidence to show from, a JPEG."""


class Origin(Record):
    """What a result of any kind says of how its failures were found."""

    data: DataRecord | None = None
    labelled: bool = True
    settings: dict[str, Any] = {}
    model: ModelRecord | None = None
    old: ModelRecord | None = None
    new: ModelRecord | None = None
    baseline: ModelRecord | None = None
    candidate: ModelRecord | None = None
    models: list[ModelRecord] = []

    @classmethod
    def of(cls, result: Path) -> Self:
        """A table that lies in no result has none of it."""
        folder = folder_of(result)
        return cls.model_validate(read_result(folder) if stored_kind(folder) else {})

    @property
    def measured(self) -> list[ModelRecord]:
        return [one for _, one in self if isinstance(one, ModelRecord)] or self.models


class Sources:
    """The images that a result's failures lie on. A dataset is read when it is first wanted."""

    def __init__(self, result: Path, data: Path | None = None) -> None:
        self._folder, self._working_folder = folder_of(result).absolute(), Path.cwd()
        recorded = Origin.of(result).data
        self._data = data.absolute() if data else self._find(recorded.name if recorded else None)
        self._read: dict[Path, tuple[Dataset, dict[str, Sample]]] = {}

    def holds(self, row: StoredRow) -> bool:
        return row["image_sha256"] in self._open(row)[1]

    def dataset_of(self, row: StoredRow) -> Dataset:
        return self._open(row)[0]

    def sample_of(self, row: StoredRow) -> Sample:
        if not self.holds(row):
            cause = f"does not hold the failure's image, {row['image']}"
            raise ProbeError(self._data_of(row), cause, "Pass the dataset that does as `data`.")
        return self._open(row)[1][row["image_sha256"]]

    def _open(self, row: StoredRow) -> tuple[Dataset, dict[str, Sample]]:
        if (data := self._data_of(row)) not in self._read:
            dataset = read_dataset(data, Progress(), need_labels=False, split=NO_SPLIT)
            self._read[data] = dataset, {sample.sha256: sample for sample in dataset.samples}
        return self._read[data]

    def _data_of(self, row: StoredRow) -> Path:
        """A field case names its own."""
        if data := self._find(row.get("data")) or self._data:
            return data
        raise ProbeError(self._folder, "its dataset cannot be found", "Pass it as `data`.")

    def _find(self, name: str | None) -> Path | None:
        """A path is as it was typed: from the working folder, or from one that holds the result."""
        places = (
            folder / real_path(name)
            for folder in (self._working_folder, *self._folder.parents)
            if name
        )
        return next((place for place in places if place.exists()), None)


class Catalogue:
    """A result's failures, in its own order. `load_failures` makes one."""

    def __init__(self, result: Path, data: Path | None, draw: Draw) -> None:
        self._frame = read_catalogue(result, required=_IDENTIFYING)
        self._sources, self._draw = Sources(result, data), draw
        self._shown_at = confidence_of_result(result)

    def __len__(self) -> int:
        return len(self._frame)

    def __iter__(self) -> Iterator[Failure]:
        return map(self._failure, self._frame.to_dict("records"))

    def __getitem__(self, position: int) -> Failure:
        return self._failure(self._frame.iloc[position].to_dict())

    def __repr__(self) -> str:
        return f"<Catalogue of {self._counts()}>"

    def to_frame(self) -> pd.DataFrame:
        """With the columns of `failures.parquet`."""
        return self._frame.copy()

    def _repr_html_(self) -> str:
        """For a notebook: the first failures of each fault in turn."""
        turns = self._frame.groupby("kind").cumcount().sort_values(kind="stable")
        figures = "".join(
            f'<figure style="margin: 4px"><img alt="{html.escape(one.description)}" '
            f'src="data:image/jpeg;base64,{base64.b64encode(one._repr_jpeg_()).decode()}">'
            f"<figcaption>[{position}] {html.escape(one.image_name)}</figcaption></figure>"
            for position in turns.index[:_MOST_SHOWN]
            for one in [self[position]]
        )
        pictures = f'<div style="display: flex; flex-wrap: wrap">{figures}</div>'
        return f"<p>{html.escape(self._counts())}</p>{pictures}"

    def _counts(self) -> str:
        counts = ", ".join(f"{name} {n}" for name, n in count_by_fault(self._frame).items())
        return several(len(self), "failure") + f" ({counts})" * bool(counts)

    def _failure(self, row: StoredRow) -> Failure:
        def read_clean() -> Image:
            return self._sources.sample_of(row).read_image()

        return Failure(
            id=row["id"],
            kind=row["kind"],
            verdict=row["verdict"],
            image_name=row["image"],
            class_name=class_of(row),
            xyxy=box_of(row),
            budget=None if math.isnan(row["budget"]) else row["budget"],
            severity=None if math.isnan(row["severity"]) else row["severity"],
            _faults=faults_of(row),
            _read_clean=read_clean,
            _picture=lambda: self._draw(row, read_clean(), self._shown_at),
        )


def read_catalogue(path: Path, required: tuple[str, ...] = tuple(FAILURES)) -> pd.DataFrame:
    """From a result folder, or from its `failures.parquet`."""
    remedy = "Give a result folder of `probe search` or `probe metamorphic`."
    file = path if path.suffix == ".parquet" else path / "failures.parquet"
    if not file.is_file():
        raise ProbeError(file, "there is no such catalogue", remedy)
    failures = read_table(file.parent, file.stem)
    if missing := set(required) - set(failures.columns):
        raise ProbeError(file, f"is not a catalogue: it has no `{min(missing)}` column", remedy)
    return failures


def read_findings(path: Path) -> list[StoredRow]:
    """The rows of one table, or of every table of failures in a result folder."""
    tables = [file for name in FINDINGS if (file := path / f"{name}.parquet").is_file()]
    frames = (read_catalogue(table, required=_IDENTIFYING) for table in tables or [path])
    return [row for frame in frames for row in frame.to_dict("records")]


def confidence_of_result(result: Path) -> Thresholds:
    return recorded_confidence(Origin.of(result).settings)


def recorded_confidence(settings: Mapping[str, Any]) -> Thresholds:
    """The confidence from which a result with these recorded settings counted a detection."""
    confidence = settings.get("verdicts", {}).get("confidence")
    return Thresholds(confidence=confidence) if confidence else Thresholds()


def folder_of(result: Path) -> Path:
    return result.parent if result.suffix == ".parquet" else result
