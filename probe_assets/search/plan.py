"""What to search each image for, and with how much effort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from probe_assets.core.boxes import sides
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.class_map import ClassMap
from probe_assets.execution.engine import LoadedModel
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.registry import ChosenFaults
from probe_assets.search.everyday_job import EverydayJob
from probe_assets.search.patch_job import PatchJob
from probe_assets.search.sharing import Sharing
from probe_assets.settings.measuring import Effort
from probe_assets.settings.root import Settings

REVISION = 3
"""Raise this, and the engine's, when a change to the search would move scores."""


@dataclass(frozen=True)
class SearchPlan:
    settings: Settings
    effort: Effort
    faults: ChosenFaults = field(default_factory=ChosenFaults)
    side_share: float = 0.0
    """The dataset's `median_side_share`, which camera faults follow."""
    warm_start: Mapping[str, tuple[Candidate, ...]] = field(default_factory=dict)
    use_gradients: bool = True

    def for_models(self, *models: LoadedModel) -> Self:
        """Compared models must meet the same search, or one with no gradients looks sturdier."""
        can = self.effort.method == "guided" and all(model.has_gradients for model in models)
        return replace(self, use_gradients=self.use_gradients and can)

    def recorded(self) -> dict[str, Any]:
        """With the effort in a result's settings, what must be equal for two scores to compare."""
        name, gradients = self.effort.method, self.use_gradients and self.faults.has_patch
        return {"method": {"name": name, "revision": REVISION, "gradients": gradients}}

    def jobs(self, sample: Sample, classes: ClassMap) -> list[PatchJob | EverydayJob]:
        objects = int(classes.in_scope(sample.truth).sum())
        return [
            *([self._patch_job(sample, objects)] if self.faults.has_patch else []),
            *([self.everyday_job(sample)] if self.faults.everyday else []),
        ]

    def _patch_job(self, sample: Sample, objects: int) -> PatchJob:
        return PatchJob(
            method=self.effort.method,
            evaluations=self.effort.evaluations_for(objects, has_gradients=self.use_gradients),
            seed=self.settings.seed,
            bounds=self.settings.patch,
            thresholds=self.settings.verdicts,
            patches=self.effort.patches,
            population=self.effort.population,
            warm_start=self.warm_start.get(sample.sha256, ()),
            use_gradients=self.use_gradients,
            objects=objects,
            scores_only=self.effort.scores_only,
        )

    def everyday_job(self, sample: Sample) -> EverydayJob:
        frames = len(Sharing.of_boxes(sample.truth).frames(range(len(sample.truth))))
        needed = [frames if fault.is_local else 1 for fault in self.faults.everyday]
        return EverydayJob(
            faults=self.faults.everyday,
            evaluations=self.effort.everyday_evaluations(needed),
            draws=self.effort.draws,
            median_side=round(self.side_share * max(sample.height, sample.width), 2),
            method=self.effort.method,
            seed=self.settings.seed,
            thresholds=self.settings.verdicts,
            objects=len(sample.truth),
        )


def median_side_share(samples: Sequence[Sample]) -> float:
    """Of an object, over its frame's long side, so that frames of any resolution count alike."""
    shares = [sides(sample.truth) / max(sample.height, sample.width) for sample in samples]
    return float(np.median(np.concatenate(shares)))
