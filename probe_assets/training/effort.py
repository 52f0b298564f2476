"""How long a training is. It is counted in steps, so that a large dataset takes no longer."""

import math
from typing import Literal, NamedTuple

from probe_assets.settings.project import TrainingSettings

Recipe = Literal["plain", "harden", "adapt"]
"""With no parent; on a parent's failures; or for a new camera's frames or cases."""

_EPOCHS = {"plain": 8, "harden": 8, "adapt": 4}
_STEPS = 25
"""On whole frames, in one epoch of a retrain. Hardening a small dataset takes fewer."""


class Effort(NamedTuple):
    epochs: int
    images: int
    """In each epoch."""


def effort_of(
    settings: TrainingSettings, recipe: Recipe, one_pass: int, windows: float = 1
) -> Effort:
    """`epochs` alone counts passes over the images. With `steps`, an epoch is a part of those.

    So many `windows` cost as much as a whole frame.
    """
    epochs = settings.epochs or _EPOCHS[recipe]
    if settings.steps:
        epochs = min(epochs, settings.steps)
        return Effort(epochs, math.ceil(settings.steps / epochs) * settings.batch)
    if settings.epochs or recipe == "plain":
        return Effort(epochs, round(one_pass * windows))
    if recipe == "harden":
        return Effort(epochs, round(min(one_pass, _STEPS * settings.batch) * windows))
    return Effort(epochs, _STEPS * settings.batch)
