"""What a child and its controls are shown beside their clean images."""

from pathlib import Path

import pandas as pd

from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import Control, PerturbationSettings
from probe_assets.training.everyday import EverydayPatcher
from probe_assets.training.patchers import AimedPatcher, FailurePatcher, Patcher, RandomPatcher
from probe_assets.training.scenarios import ScenarioPainter
from probe_assets.training.trainer import Retraining


def retraining_on(
    failures: pd.DataFrame, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    faults = _faults(wanted)
    patcher = FailurePatcher(failures, bounds, seed) if faults.has_patch else None
    return Retraining(_with_everyday(patcher, faults, failures, seed), ScenarioPainter(failures))


def control_for(
    name: Control, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    """Nothing is painted; or as much, at random; or as much, with only the aimed patches kept."""
    if name == "no_patches":
        return Retraining()
    faults, kind = _faults(wanted), AimedPatcher if name == "no_catalogue" else RandomPatcher
    patcher = kind(bounds, seed) if faults.has_patch else None
    return Retraining(_with_everyday(patcher, faults, None, seed))


def _faults(wanted: PerturbationSettings) -> ChosenFaults:
    return choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())


def _with_everyday(
    patcher: Patcher | None, faults: ChosenFaults, failures: pd.DataFrame | None, seed: int
) -> Patcher | None:
    return EverydayPatcher(faults.everyday, failures, patcher, seed) if faults.everyday else patcher
