"""Two models, and everything that both are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from probe_assets.catalogue.replay import replay_rows
from probe_assets.core.arrays import CLASS, CONFIDENCE, Mask
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick_labelled
from probe_assets.evaluation.agreement import agreement
from probe_assets.evaluation.matching import pair_detections
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.faults.space import FaultSpace
from probe_assets.search.clean_failures import CleanTables, clean_tables
from probe_assets.search.plan import SearchPlan
from probe_assets.settings.root import Settings
from probe_assets.storage.records import DataRecord

_EARLY_OF_A_CLASS = 3
_ALIKE, _SURE = 0.8, 0.5
"""An export that only pads otherwise keeps more of the boxes than this; a retrain keeps fewer."""


@dataclass(frozen=True)
class Comparison:
    engine: Engine
    baseline: LoadedModel
    candidate: LoadedModel
    held_out: Sequence[Sample]
    """Empty frames included."""
    data: DataRecord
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
        """The images with something to lose, as they are added: one of each group first.

        A few of each class lead, or a check could end before it had met a rare one.
        """
        usable = [s for s in self.held_out if self.baseline.classes.in_scope(s.truth).any()]
        ordered, leading = pick_labelled(usable, len(usable), self.settings.seed), set()
        for class_id in self.baseline.classes.known:
            leading.update(
                [s for s in ordered if class_id in s.truth[:, CLASS]][:_EARLY_OF_A_CLASS]
            )
        return sorted(ordered, key=lambda sample: sample not in leading)

    @cached_property
    def predictions(self) -> tuple[Predictions, Predictions]:
        """The baseline's, then the candidate's."""
        old, new = (predict(self.engine, model, self.held_out) for model in self.models)
        return old, new

    @cached_property
    def clean(self) -> list[CleanTables]:
        return [clean_tables(one, self.settings.verdicts) for one in self.predictions]

    @cached_property
    def agreement(self) -> float | None:
        """The share of confident boxes that both give alike."""
        records = self.baseline.record(), self.candidate.record()
        return agreement(*self.predictions, self.settings.verdicts, records).share

    @property
    def is_faithful_export(self) -> bool:
        """An ONNX file that gives most boxes as the baseline does, and misses no sure object."""
        if self.candidate.model.path.suffix.lower() != ".onnx" or (self.agreement or 0) < _ALIKE:
            return False
        for old, new in zip(*self.predictions, strict=True):
            sure = old.clean[(old.clean[:, CONFIDENCE] >= _SURE) & (old.taken >= 0)]
            if (pair_detections(sure, new.clean) < 0).any():
                return False
        return True

    def replayed(self, model: LoadedModel, failures: pd.DataFrame) -> pd.DataFrame:
        return replay_rows(self.engine, model, failures, self.held_out, self.settings.verdicts)


def new_false_detections(old: Predictions, new: Predictions, thresholds: Thresholds) -> Mask:
    """Which of the new model's, in the order of its clean table, the old model lacks."""
    paired = (
        pair_detections(now.false_detections(thresholds), was.false_detections(thresholds))
        for was, now in zip(old, new, strict=True)
    )
    return np.concatenate([[], *paired]) < 0
