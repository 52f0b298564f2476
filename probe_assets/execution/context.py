"""What every workflow is given, and the result folder and engine that it opens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from probe_assets.core.identity import digest
from probe_assets.core.paths import shown_path
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset, Sample, content_digest
from probe_assets.execution.engine import Engine
from probe_assets.settings.root import Settings
from probe_assets.storage.records import DataRecord
from probe_assets.storage.results import ResultWriter, Summary, work_folder, writing


@dataclass(frozen=True)
class Context:
    settings: Settings
    progress: Progress = field(default_factory=Progress)
    state: Path | None = None
    """A project's folder for finished units. Without one, they last until the result is written."""
    replace: bool = False
    """Whether earlier weights, and files that the user changed, may be replaced."""

    @contextmanager
    def producing(self, out: Path, kind: str) -> Iterator[tuple[ResultWriter, Engine]]:
        units = (self.state or work_folder(out)) / "units"
        with (
            writing(out, kind, replace=self.replace) as result,
            Engine(self.settings.compute, units, self.progress) as engine,
        ):
            yield result, engine

    def recorded(self, *sections: str) -> Summary:
        """The settings that shaped a result, to be stored with it."""
        recorded = self.settings.model_dump(mode="json", include={"seed", *sections})
        return {"settings": recorded, "settings_sha256": digest(recorded)}


def data_record(data: Path, samples: Sequence[Sample], dataset: Dataset) -> DataRecord:
    return DataRecord(name=shown_path(data), sha256=content_digest(samples, dataset.names))
