"""What a child and its controls are shown beside their clean images."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.core.arrays import Image
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.registry import choose_faults
from probe_assets.faults.sampler import FaultSampler
from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import Control, PerturbationSettings
from probe_assets.training.everyday import EverydayPatcher
from probe_assets.training.patchers import AimedPatcher, FailurePatcher, Patcher, RandomPatcher
from probe_assets.training.scenarios import ScenarioPainter

Painter = Callable[[Sample, Image, np.random.Generator], Image]
"""Given a sample and its image at the training size, the image to learn from this time."""


@dataclass(frozen=True)
class Retraining:
    """With none of these, it is the no-patch control."""

    patcher: Patcher | None = None
    painter: Painter | None = None
    camera_faults: FaultSampler | None = None
    """For half of all the images, when adapting."""


def retraining_on(
    failures: pd.DataFrame, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    patcher = _patcher(wanted, FailurePatcher(failures, bounds, seed), failures, seed)
    return Retraining(patcher, ScenarioPainter(failures), _camera_faults(wanted))


def control_for(
    name: Control, wanted: PerturbationSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    """Nothing is painted; or as much, at random; or as much, with only the aimed patches kept."""
    if name == "no_patches":
        return Retraining()
    kind = AimedPatcher if name == "no_catalogue" else RandomPatcher
    patcher = _patcher(wanted, kind(bounds, seed), None, seed)
    return Retraining(patcher, camera_faults=_camera_faults(wanted))


def _camera_faults(wanted: PerturbationSettings) -> FaultSampler | None:
    spaces = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd()).everyday
    names = [space.name for space in spaces if not space.is_local]
    return FaultSampler(names, limits=wanted.fault_limits) if names else None


def _patcher(
    wanted: PerturbationSettings, of_patches: Patcher, failures: pd.DataFrame | None, seed: int
) -> Patcher | None:
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    patcher = of_patches if faults.has_patch else None
    return EverydayPatcher(faults.everyday, failures, patcher, seed) if faults.everyday else patcher
