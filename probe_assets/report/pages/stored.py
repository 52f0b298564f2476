"""A result as its page reads it: from its own folder, so a project's page can do the same."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from probe_assets.core.phrases import Summary
from probe_assets.datasets.dataset import Dataset
from probe_assets.report.commands import Commands, Replays
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.storage.results import read_table


@dataclass(frozen=True)
class Stored:
    summary: Summary
    folder: Path
    """Where its tables are now."""
    out: Path
    """Where commands will find it."""
    dataset: Dataset
    commands: Commands

    def has(self, table: str) -> bool:
        """An earlier release wrote fewer tables."""
        return (self.folder / f"{table}.parquet").exists()

    def table(self, name: str) -> pd.DataFrame:
        return read_table(self.folder, name)

    def gallery(self, failures: pd.DataFrame) -> Gallery:
        shown_at = self.summary["settings"]["verdicts"]["confidence"]
        return make_gallery(failures, self.dataset, shown_at, Replays.of(self.out, self.summary))
