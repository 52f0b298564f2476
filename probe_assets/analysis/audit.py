"""What a new model did to an old one's failures. Replay flatters, so a fresh search leads."""

from typing import Any

import numpy as np
import pandas as pd

from probe_assets.analysis.intervals import mean_interval
from probe_assets.analysis.robustness import object_scores, score_objects
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.verdicts import Verdict

FIXED, REOPENED, STILL_FAILING, NEW = "fixed", "reopened", "still_failing", "new"
RETIRED = "retired"
REPLAY_STATUSES = (FIXED, REOPENED, STILL_FAILING, RETIRED, OUT_OF_SCOPE)
NEARBY_BUDGET = 2.0
"""A failure is reopened if its object breaks again within this multiple of its budget."""


def with_statuses(replayed: pd.DataFrame, new_objects: pd.DataFrame) -> pd.DataFrame:
    """Label old failures that were replayed on the new model."""
    afresh = new_objects.set_index(OBJECT_KEY)["breaking_budget"]
    budget_now = replayed.join(afresh, on=OBJECT_KEY)["breaking_budget"]
    status = np.select(
        [
            replayed["replay_verdict"] == OUT_OF_SCOPE,
            replayed["replay_verdict"] != Verdict.CORRECT,
            budget_now <= NEARBY_BUDGET * replayed["budget"],
        ],
        [OUT_OF_SCOPE, STILL_FAILING, REOPENED],
        default=FIXED,
    )
    return replayed.assign(status=status, new_breaking_budget=budget_now)


def new_failures(replayed_on_old: pd.DataFrame) -> pd.DataFrame:
    """The new model's failures that the old model withstands; the others it inherited."""
    withstood = replayed_on_old[replayed_on_old["replay_verdict"] == Verdict.CORRECT]
    return withstood.assign(origin="held_out", status=NEW)


def count_statuses(failures: pd.DataFrame) -> dict[str, int]:
    counts = {status: int((failures["status"] == status).sum()) for status in REPLAY_STATUSES}
    return {"failures": len(failures), **counts}


def pair_objects(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The objects in both models' scope, with `_old` and `_new` columns."""
    own = ["clean_verdict", "clean_confidence", "clean_iou", "borderline", "breaking_budget"]
    return old.merge(new[OBJECT_KEY + own], on=OBJECT_KEY, suffixes=("_old", "_new"))


def one_side(paired: pd.DataFrame, side: str) -> pd.DataFrame:
    return paired.rename(columns=lambda column: column.removesuffix(f"_{side}"))


def compare_fresh_searches(paired: pd.DataFrame) -> dict[str, Any]:
    old, new = one_side(paired, "old"), one_side(paired, "new")
    gains = object_scores(new["breaking_budget"]) - object_scores(old["breaking_budget"])
    return {
        "old": score_objects(old),
        "new": score_objects(new),
        "gain": float(gains.mean()),
        "gain_interval": mean_interval(gains, paired["group"]),
    }


def compare_clean_images(paired: pd.DataFrame) -> dict[str, int]:
    was, now = (paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in ("old", "new"))
    return {
        "objects": len(paired),
        "lost": int((was & ~now).sum()),
        "gained": int((~was & now).sum()),
    }
