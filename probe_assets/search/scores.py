"""From each object's smallest failure under each fault, to its robustness from 0 to 1."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.catalogue.columns import FAULT_KEY, OBJECT_KEY, with_fault_and_size
from probe_assets.core.arrays import Floats
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import PATCH

DECADES = 4
LOWEST_BUDGET = 10.0**-DECADES


def budget_scores(breaking_budgets: ArrayLike) -> Floats:
    bounded = np.clip(np.asarray(breaking_budgets, dtype=np.float64), LOWEST_BUDGET, 1)
    return np.asarray(np.log10(bounded) / DECADES + 1)


def score_by_fault(
    objects: pd.DataFrame, failures: pd.DataFrame, holds: pd.DataFrame, faults: Sequence[str]
) -> pd.DataFrame:
    """A row for each object and fault.

    `breaking_size` is 0 for an object that is wrong when clean, and infinite if it never broke.
    """
    rows = objects[[*OBJECT_KEY, "group", "true_class", "clean_verdict"]].merge(
        pd.DataFrame({"fault": faults}), how="cross"
    )
    smallest = with_fault_and_size(failures).sort_values("size", kind="stable")
    smallest = smallest.drop_duplicates(FAULT_KEY)[[*FAULT_KEY, "id", "description", "size"]]
    rows = rows.merge(smallest, how="left").merge(holds[[*FAULT_KEY, "hold_rate"]], how="left")
    size = rows.pop("size").fillna(np.inf).where(rows.pop("clean_verdict") == Verdict.CORRECT, 0)
    return rows.assign(
        breaking_size=size,
        robustness=np.where(rows["fault"] == PATCH, budget_scores(size), size.clip(upper=1)),
        broken=(size > 0) & np.isfinite(size),
    )


def with_scores(objects: pd.DataFrame, by_fault: pd.DataFrame) -> pd.DataFrame:
    """Each object's mean robustness, whether any fault broke it, and the patch's budget."""
    overall = by_fault.groupby(OBJECT_KEY).agg({"robustness": "mean", "broken": "any"})
    budgets = by_fault[by_fault["fault"] == PATCH].set_index(OBJECT_KEY)["breaking_size"]
    return objects.join(overall.assign(breaking_budget=budgets), on=OBJECT_KEY)
