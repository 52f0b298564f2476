"""Robustness scores, overall and by fault, and the hold curves that they are the areas of."""

from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.analysis.intervals import mean_interval, resampled_means
from probe_assets.core.verdicts import FAILURE_TYPES, Verdict
from probe_assets.faults.patch import PATCH
from probe_assets.search.scores import DECADES
from probe_assets.search.tables import SearchTables


class Scores(TypedDict):
    """Of some objects, over all the faults that were searched for."""

    objects: int
    clean_correct: int
    broken: int
    borderline: int
    median_breaking_budget: float | None
    median_object_budget: float | None
    robustness: float
    robustness_interval: list[float] | None


class FaultScores(TypedDict):
    """Of all objects, under one fault."""

    robustness: float
    robustness_interval: list[float] | None
    broken: int
    median_failure: str | None
    hold_rate: NotRequired[float]
    hold_rate_interval: NotRequired[list[float] | None]


def score_objects(objects: pd.DataFrame) -> Scores:
    is_right, budgets = objects["clean_verdict"] == Verdict.CORRECT, objects["breaking_budget"]
    by_patch = objects[(budgets > 0) & np.isfinite(budgets)]
    return {
        "objects": len(objects),
        "clean_correct": int(is_right.sum()),
        "broken": int(objects["broken"].sum()),
        "borderline": int((is_right & objects["borderline"]).sum()),
        "median_breaking_budget": _median(by_patch["breaking_budget"]),
        "median_object_budget": _median(by_patch["breaking_object_budget"]),
        "robustness": float(objects["robustness"].to_numpy().mean()),
        "robustness_interval": mean_interval(objects["robustness"], objects["group"]),
    }


def score_by(objects: pd.DataFrame, column: str) -> dict[str, Scores]:
    return {str(value): score_objects(part) for value, part in objects.groupby(column)}


def score_fault(rows: pd.DataFrame) -> FaultScores:
    """`rows` are one fault's, from a search's `by_fault`."""
    broken = rows[rows["broken"]].sort_values("breaking_size", kind="stable")
    scores: FaultScores = {
        "robustness": float(rows["robustness"].to_numpy().mean()),
        "robustness_interval": mean_interval(rows["robustness"], rows["group"]),
        "broken": len(broken),
        "median_failure": broken["description"].iloc[len(broken) // 2] if len(broken) else None,
    }
    if rows["fault"].iloc[0] != PATCH:
        scores["hold_rate"] = float(rows["hold_rate"].mean())
        scores["hold_rate_interval"] = mean_interval(rows["hold_rate"], rows["group"])
    return scores


def hold_curve(objects: pd.DataFrame) -> pd.DataFrame:
    """Under the patch. It has no points if no patch was searched for."""
    budgets = np.logspace(-DECADES, 0, 20 * DECADES + 1)
    holds = objects["breaking_budget"].to_numpy()[:, None] > budgets
    means = resampled_means(holds, objects["group"])
    low, high = (np.nan, np.nan) if means is None else np.percentile(means, [2.5, 97.5], axis=0)
    curve = pd.DataFrame(
        {"budget": budgets, "holding": holds.mean(axis=0), "low": low, "high": high}
    )
    return curve if objects["breaking_budget"].notna().any() else curve.iloc[:0]


def summarise_search(tables: SearchTables) -> dict[str, Any]:
    verdicts, by_fault = tables.failures["verdict"], tables.by_fault.groupby("fault", sort=False)
    return {
        "images": len(tables.images),
        **tables.images[["evaluations", "draws", "reference_passes"]].sum(),
        **score_objects(tables.objects),
        "failures": len(verdicts),
        "failures_by_type": {str(kind): (verdicts == kind).sum() for kind in FAILURE_TYPES},
        "spurious": len(tables.spurious),
        "most_broken_at_once": tables.images["most_broken"].max(),
        "by_fault": {name: score_fault(rows) for name, rows in by_fault},
        "by_class": score_by(tables.objects, "true_class"),
        "by_size": score_by(tables.objects, "size"),
    }


def _median(values: ArrayLike) -> float | None:
    return float(np.median(np.asarray(values))) if np.size(values) else None
