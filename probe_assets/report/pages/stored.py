"""A result as its page reads it: from its own folder, so a project's page can do the same."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.core.boxes import sides
from probe_assets.core.phrases import Summary
from probe_assets.datasets.dataset import Dataset
from probe_assets.faults.patch import PATCH
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.space import FaultSpace
from probe_assets.report.commands import Commands, Replays
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.report.strengths import fault_strength
from probe_assets.search.scores import budget_scores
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


class Searched(Stored):
    """A search, or an audit with its two."""

    @property
    def settings(self) -> Summary:
        settings: Summary = self.summary["settings"]["search"]
        return settings

    @property
    def faults_flag(self) -> str:
        return ",".join(self.settings.get("faults", [PATCH]))

    def scale(self, fault: str, size: float) -> tuple[float, str]:
        if fault != PATCH:
            severity = min(size, 1.0)
            return severity, fault_strength(self._spaces[fault], severity, self._median_side)
        said = "the largest patch" if math.isinf(size) else f"a patch with a budget of {size:.2g}"
        return float(budget_scores(size)), said

    @cached_property
    def _spaces(self) -> dict[str, FaultSpace]:
        chosen = choose_faults(self.settings["faults"], self.settings["fault_limits"], Path.cwd())
        return {space.name: space for space in chosen.everyday}

    @cached_property
    def _median_side(self) -> float:
        return float(np.median(np.concatenate([sides(one.truth) for one in self.dataset.samples])))


def weakest_first(scores: Mapping[str, Summary]) -> Sequence[str]:
    """The one order of faults on a page, so that no part of it blames another than the rest."""
    return sorted(scores, key=lambda name: scores[name]["robustness"])
