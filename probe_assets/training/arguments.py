"""What Ultralytics is told: the recipe, over it the parent's habits, and over those the user's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from probe_assets.settings.files import validate_as
from probe_assets.settings.project import TrainingSettings
from probe_assets.settings.ultralytics import Inherited, UltralyticsArguments
from probe_assets.training.effort import Recipe

_STOCK_SCALE = 0.5
"""Ultralytics' default. A parent that left it alone made no choice that the recipe must follow."""


def learning_arguments(
    settings: TrainingSettings,
    recipe: Recipe,
    epochs: int,
    start: Path | None,
    start_arguments: Mapping[str, Any],
) -> dict[str, Any]:
    usual = {
        "epochs": epochs,
        "seed": settings.seed,
        "batch": settings.batch,
        "nbs": settings.batch,  # Step after every batch, however small the dataset.
        "optimizer": "AdamW",  # `auto` ignores the learning rate.
        "lr0": settings.learning_rate or (0.001 if recipe == "plain" else 0.0005),
        "lrf": 0.05,
        "momentum": 0.9,
        "cos_lr": True,
        "warmup_epochs": min(1.0, epochs / 8),
        "warmup_bias_lr": 0.0,
        "mosaic": settings.mosaic,
        "close_mosaic": epochs // 4,
        "scale": 0.25,
    }
    # Random colours would blur the very look that adapting is to learn.
    steady = dict.fromkeys(("hsv_h", "hsv_s", "hsv_v"), 0.0) if recipe == "adapt" else {}
    chosen = settings.model_dump(include=set(UltralyticsArguments.model_fields), exclude_none=True)
    return usual | inherited_arguments(settings, start, start_arguments) | steady | chosen


def inherited_arguments(
    settings: TrainingSettings, start: Path | None, start_arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """The start's augmentation and frozen layers, or the user's. A model hands them on."""
    keys = set(Inherited.model_fields)
    chosen = settings.model_dump(include=keys, exclude_none=True)
    stored = {key: start_arguments[key] for key in keys - chosen.keys() if key in start_arguments}
    if stored.get("scale") == _STOCK_SCALE:
        del stored["scale"]
    pointer = "the same key among the training's settings replaces the checkpoint's"
    inherited = validate_as(Inherited, stored, str(start), pointer)
    return inherited.model_dump(exclude_none=True) | chosen
