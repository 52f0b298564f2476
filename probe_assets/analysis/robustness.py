"""Breaking budgets, the hold curve and the robustness score."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.analysis.intervals import mean_interval, resampled_means
from probe_assets.core.arrays import Floats
from probe_assets.core.verdicts import FAILURE_TYPES
from probe_assets.search.tables import SearchTables

DECADES = 4


def object_scores(breaking_budgets: ArrayLike) -> Floats:
    bounded = np.clip(np.asarray(breaking_budgets, dtype=np.float64), 10.0**-DECADES, 1)
    return np.asarray(np.log10(bounded) / DECADES + 1)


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


def summarise_search(tables: SearchTables) -> dict[str, Any]:
    verdicts = tables.failures["verdict"]
    return {
        "images": len(tables.images),
        "evaluations": tables.images["evaluations"].sum(),
        "reference_passes": tables.images["reference_passes"].sum(),
        **score_objects(tables.objects),
        "failures": len(verdicts),
        "failures_by_type": {str(kind): (verdicts == kind).sum() for kind in FAILURE_TYPES},
        "spurious": len(tables.spurious),
        "most_broken_at_once": tables.images["most_broken"].max(),
        "by_class": score_by(tables.objects, "true_class"),
        "by_size": score_by(tables.objects, "size"),
    }
