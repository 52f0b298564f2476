"""Two models, and everything that both are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick_labelled
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.faults.space import FaultSpace
from probe_assets.search.clean_failures import CleanTables, judge_clean_images
from probe_assets.search.plan import SearchPlan
from probe_assets.settings.root import Settings


@dataclass(frozen=True)
class Comparison:
    engine: Engine
    baseline: LoadedModel
    candidate: LoadedModel
    held_out: Sequence[Sample]
    """Empty frames included."""
    history: pd.DataFrame
    """Earlier failures on those images."""
    plan: SearchPlan
    everyday: tuple[FaultSpace, ...]

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def models(self) -> tuple[LoadedModel, LoadedModel]:
        return self.baseline, self.candidate

    @property
    def are_identical(self) -> bool:
        old, new = (model.model.sha256 for model in self.models)
        return old is not None and old == new

    @cached_property
    def in_order(self) -> list[Sample]:
        """The images with something to lose, as they are added: one of each group first."""
        usable = [s for s in self.held_out if self.baseline.classes.in_scope(s.truth).any()]
        return pick_labelled(usable, len(usable), self.settings.seed)

    @cached_property
    def clean(self) -> list[CleanTables]:
        """The baseline's, then the candidate's."""
        thresholds = self.settings.verdicts
        return [judge_clean_images(self.engine, m, self.held_out, thresholds) for m in self.models]
