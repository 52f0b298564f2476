"""What a child and its controls are shown beside their clean images."""

from pathlib import Path

import pandas as pd

from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import Control, PerturbationSettings
from probe_assets.training.everyday import EverydayPatcher, Source, found_sources, random_sources
from probe_assets.training.patchers import AimedPatcher, FailurePatcher, Patcher, RandomPatcher
from probe_assets.training.scenarios import ScenarioPainter
from probe_assets.training.trainer import Retraining


def retraining_on(
    failures: pd.DataFrame, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    patcher = FailurePatcher(failures, bounds, seed) if _faults(wanted).has_patch else None
    return Retraining(
        _with_everyday(patcher, found_sources(failures), seed), ScenarioPainter(failures)
    )


def control_for(
    name: Control, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    """Nothing is painted; or as much, at random; or as much, with only the aimed patches kept."""
    if name == "no_patches":
        return Retraining()
    faults, kind = _faults(wanted), AimedPatcher if name == "no_catalogue" else RandomPatcher
    patcher = kind(bounds, seed) if faults.has_patch else None
    return Retraining(_with_everyday(patcher, random_sources(faults.everyday), seed))


def _faults(wanted: PerturbationSettings) -> ChosenFaults:
    return choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())


def _with_everyday(patcher: Patcher | None, sources: list[Source], seed: int) -> Patcher | None:
    return EverydayPatcher(sources, patcher, seed) if sources else patcher
