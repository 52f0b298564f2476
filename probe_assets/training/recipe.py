"""What a child and its controls are shown beside their clean images."""

import pandas as pd

from probe_assets.settings.measuring import PatchBounds
from probe_assets.settings.project import VersionSettings
from probe_assets.training.patchers import FailurePatcher, RandomPatcher
from probe_assets.training.scenarios import ScenarioPainter
from probe_assets.training.trainer import Retraining


def retraining_on(
    failures: pd.DataFrame, version: VersionSettings, bounds: PatchBounds, seed: int
) -> Retraining:
    return Retraining(FailurePatcher(failures, bounds, seed), ScenarioPainter(failures, seed))


def controls_for(
    version: VersionSettings, bounds: PatchBounds, seed: int
) -> tuple[Retraining, Retraining]:
    """With nothing painted, and with as much painted at random."""
    return Retraining(), Retraining(RandomPatcher(bounds, seed))
