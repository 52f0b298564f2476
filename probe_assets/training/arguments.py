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
    chosen = settings.model_dump(include=set(UltralyticsArguments.model_fields), exclude_none=True)
    stored = inherited_among({k: v for k, v in start_arguments.items() if k not in chosen})
    if stored.get("scale") == _STOCK_SCALE:
        del stored["scale"]
    pointer = "the same key among the training's settings replaces the checkpoint's"
    inherited = validate_as(Inherited, stored, str(start), pointer).model_dump(exclude_none=True)
    return usual | inherited | chosen


def inherited_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {key: arguments[key] for key in Inherited.model_fields if key in arguments}
