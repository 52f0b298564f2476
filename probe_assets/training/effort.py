"""How long a training is. It is counted in steps, so that a large dataset takes no longer."""

import math
from typing import Literal, NamedTuple

from probe_assets.settings.project import TrainingSettings

Recipe = Literal["plain", "harden", "adapt"]
"""With no parent; on a parent's failures; or for a new camera's frames or cases."""

_EPOCHS = {"plain": 8, "harden": 8, "adapt": 4}
_MOST_HARDENING_STEPS, _ADAPTING_STEPS = 60, 25
"""In one epoch."""


class Effort(NamedTuple):
    epochs: int
    images: int
    """In each epoch."""


def effort_of(settings: TrainingSettings, recipe: Recipe, one_pass: int) -> Effort:
    """`epochs` alone counts passes over the images. With `steps`, an epoch is a part of those."""
    epochs = settings.epochs or _EPOCHS[recipe]
    if settings.steps:
        epochs = min(epochs, settings.steps)
        return Effort(epochs, math.ceil(settings.steps / epochs) * settings.batch)
    if settings.epochs or recipe == "plain":
        return Effort(epochs, one_pass)
    if recipe == "harden":
        return Effort(epochs, min(one_pass, _MOST_HARDENING_STEPS * settings.batch))
    return Effort(epochs, _ADAPTING_STEPS * settings.batch)
