"""Robustness scores, overall and by fault, and the hold curves that they are the areas of."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.core.verdicts import Verdict
from probe_assets.evaluation.intervals import bounds_of, resampled_means, share_interval
from probe_assets.faults.patch import PATCH
from probe_assets.search.scores import DECADES
from probe_assets.storage.records import Interval, Record


class Scores(Record):
    """Of some objects, over all the faults that were searched for."""

    objects: int
    clean_correct: int
    broken: int
    borderline: int
    median_breaking_budget: float | None
    median_object_budget: float | None = None
    robustness: float
    robustness_interval: Interval


class FaultScores(Record):
    """Of all objects, under one fault. A patch has no hold rate."""

    robustness: float
    robustness_interval: Interval
    broken: int
    median_failure: str | None
    hold_rate: float | None = None
    hold_rate_interval: Interval = None


class SearchMethod(Record):
    """With the effort in a result's settings, what must be equal for two scores to compare."""

    name: str
    revision: int
    gradients: bool


def score_objects(objects: pd.DataFrame) -> Scores:
    is_right, budgets = objects["clean_verdict"] == Verdict.CORRECT, objects["breaking_budget"]
    by_patch = objects[(budgets > 0) & np.isfinite(budgets)]
    return Scores(
        objects=len(objects),
        clean_correct=is_right.sum(),
        broken=objects["broken"].sum(),
        borderline=int((is_right & objects["borderline"]).sum()),
        median_breaking_budget=_median(by_patch["breaking_budget"]),
        median_object_budget=_median(by_patch["breaking_object_budget"]),
        robustness=objects["robustness"].to_numpy().mean(),
        robustness_interval=share_interval(objects["robustness"], objects["group"]),
    )


def score_by(objects: pd.DataFrame, column: str) -> dict[str, Scores]:
    return {str(value): score_objects(part) for value, part in objects.groupby(column)}


def score_fault(rows: pd.DataFrame) -> FaultScores:
    """`rows` are one fault's, from a search's `by_fault`."""
    broken = rows[rows["broken"]].sort_values("breaking_size", kind="stable")
    is_drawn = rows["fault"].iloc[0] != PATCH
    return FaultScores(
        robustness=rows["robustness"].to_numpy().mean(),
        robustness_interval=share_interval(rows["robustness"], rows["group"]),
        broken=len(broken),
        median_failure=broken["description"].iloc[len(broken) // 2] if len(broken) else None,
        hold_rate=rows["hold_rate"].mean() if is_drawn else None,
        hold_rate_interval=share_interval(rows["hold_rate"], rows["group"]) if is_drawn else None,
    )


def weakest_first(scores: Mapping[str, FaultScores]) -> dict[str, FaultScores]:
    """The one order of faults, so that no part of a page blames another than the rest."""
    return dict(sorted(scores.items(), key=lambda item: item[1].robustness))


def weakest_fault(scores: Mapping[str, FaultScores]) -> str | None:
    """Of those that broke anything, an everyday fault before the patch, which no line produces."""
    breaking = [name for name, one in weakest_first(scores).items() if one.broken]
    return min(breaking, key=lambda name: name == PATCH, default=None)


def hold_curve(objects: pd.DataFrame) -> pd.DataFrame:
    """Under the patch. It has no points if no patch was searched for."""
    budgets = np.logspace(-DECADES, 0, 20 * DECADES + 1)
    holds = objects["breaking_budget"].to_numpy()[:, None] > budgets
    means, groups = resampled_means(holds, objects["group"]), objects["group"].nunique()
    low, high = bounds_of(means, groups, share_of=len(holds)) if len(means) > 1 else (np.nan,) * 2
    curve = pd.DataFrame({"budget": budgets, "holding": means[0], "low": low, "high": high})
    return curve if objects["breaking_budget"].notna().any() else curve.iloc[:0]


def _median(values: ArrayLike) -> float | None:
    return float(np.median(np.asarray(values))) if np.size(values) else None
