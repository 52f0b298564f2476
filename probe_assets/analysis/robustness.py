"""Breaking budgets, the hold curve and the robustness score."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.analysis.intervals import mean_interval, resampled_means
from probe_assets.core.arrays import Floats

DECADES = 4
SIZES = ("small", "medium", "large")
_SIZE_LIMITS = (32 / 640, 96 / 640)
"""COCO's 32 and 96 px, as shares of a 640 px frame."""


def object_scores(breaking_budgets: ArrayLike) -> Floats:
    bounded = np.clip(np.asarray(breaking_budgets, dtype=np.float64), 10.0**-DECADES, 1)
    return np.asarray(np.log10(bounded) / DECADES + 1)


def size_classes(objects: pd.DataFrame, long_sides: ArrayLike) -> list[str]:
    sides = np.sqrt((objects["x2"] - objects["x1"]) * (objects["y2"] - objects["y1"]))
    return [
        SIZES[i] for i in np.searchsorted(_SIZE_LIMITS, sides / np.asarray(long_sides), "right")
    ]


def score_objects(objects: pd.DataFrame) -> dict[str, Any]:
    budgets = objects["breaking_budget"]
    broken, scores = (budgets > 0) & np.isfinite(budgets), object_scores(budgets)
    return {
        "objects": len(objects),
        "clean_correct": int((budgets > 0).sum()),
        "broken": int(broken.sum()),
        "borderline": int(((budgets > 0) & objects["borderline"]).sum()),
        "median_breaking_budget": float(budgets[broken].median()) if broken.any() else None,
        "robustness": float(scores.mean()),
        "robustness_interval": mean_interval(scores, objects["group"]),
    }


def score_by(objects: pd.DataFrame, column: str) -> dict[str, dict[str, Any]]:
    return {str(value): score_objects(part) for value, part in objects.groupby(column)}


def hold_curve(objects: pd.DataFrame) -> pd.DataFrame:
    budgets = np.logspace(-DECADES, 0, 20 * DECADES + 1)
    holds = objects["breaking_budget"].to_numpy()[:, None] > budgets
    means = resampled_means(holds, objects["group"])
    low, high = (np.nan, np.nan) if means is None else np.percentile(means, [2.5, 97.5], axis=0)
    return pd.DataFrame(
        {"budget": budgets, "holding": holds.mean(axis=0), "low": low, "high": high}
    )
