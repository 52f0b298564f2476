"""Open a stored catalogue: as a table, or as failures that can draw themselves."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.catalogue.failure import Failure, StoredRow
from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.obstacles import NO_SPLIT
from probe_assets.datasets.reader import read_dataset
from probe_assets.storage.results import read_result, read_table, stored_kind

_IDENTIFYING = ("id", "image", "image_sha256", "verdict", "kind", "perturbation")


class Catalogue:
    """A result's failures, in its own order. Its dataset is read when an image is first wanted."""

    def __init__(self, result: Path, data: Path | None = None) -> None:
        self._frame = read_catalogue(result, required=_IDENTIFYING)
        self._folder = (result.parent if result.suffix == ".parquet" else result).absolute()
        self._data = data.absolute() if data else _recorded_data(self._folder)

    def __len__(self) -> int:
        return len(self._frame)

    def __iter__(self) -> Iterator[Failure]:
        for row in self._frame.to_dict("records"):
            yield Failure._from_row(row, partial(self._clean_image, row))

    def to_frame(self) -> pd.DataFrame:
        """With the columns of `failures.parquet`."""
        return self._frame.copy()

    def _clean_image(self, row: StoredRow) -> Image:
        if row["image_sha256"] not in self._samples:
            cause = f"does not hold the failure's image, {row['image']}"
            raise ProbeError(str(self._data), cause, "Pass the dataset that does as `data`.")
        return self._samples[row["image_sha256"]].read_image()

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        if self._data is None:
            raise ProbeError(self._folder, "its dataset cannot be found", "Pass it as `data`.")
        dataset = read_dataset(self._data, Progress(), need_labels=False, split=NO_SPLIT)
        return {sample.sha256: sample for sample in dataset.samples}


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


def _recorded_data(result: Path) -> Path | None:
    """The path is as it was typed: from the working folder, or from one that holds the result."""
    if stored_kind(result) is None or "data" not in (summary := read_result(result)):
        return None
    places = (folder / summary["data"]["name"] for folder in (Path.cwd(), *result.parents))
    return next((place for place in places if place.exists()), None)
