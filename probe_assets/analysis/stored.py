"""What conclusions are drawn from. It is read from a result's folder, so a project can draw them
again for a result of any release, with commands that name its versions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from probe_assets.advice.commands import Commands, commands_after
from probe_assets.advice.steps import step
from probe_assets.analysis.ranking import NamedFailure
from probe_assets.catalogue.columns import FAILURES
from probe_assets.datasets.dataset import Dataset
from probe_assets.storage.records import ModelRecord, Result, Step
from probe_assets.storage.results import ResultWriter, read_table


def models_in(result: Result) -> list[str]:
    return [field.name for _, field in result if isinstance(field, ModelRecord)]


@dataclass(frozen=True)
class Stored:
    folder: Path
    dataset: Dataset
    commands: Commands

    @classmethod
    def by(
        cls, writer: ResultWriter, out: Path, data: Path, dataset: Dataset, result: Result
    ) -> Self:
        """A result that is still being written, and will lie in `out`."""
        commands = commands_after(writer, out, data, models_in(result), result.settings)
        return cls(writer.folder, dataset, commands)

    def table(self, name: str) -> pd.DataFrame:
        """One that an earlier release did not write has no rows."""
        if (self.folder / f"{name}.parquet").exists():
            return read_table(self.folder, name)
        return pd.DataFrame(columns=[*FAILURES, "fault"])

    def look_at(
        self, failure: NamedFailure | None, title: str = "See the worst failure in full"
    ) -> Step | None:
        if failure is None:
            return None
        evidence = f"{failure.sentence} This draws the whole frame."
        return step(title, evidence, self.commands.replay(failure.id))
