"""What a new model did to an old one's failures. Replay flatters, so a fresh search leads."""

from typing import Any

import numpy as np
import pandas as pd

from probe_assets.analysis.intervals import mean_interval
from probe_assets.analysis.robustness import score_fault, score_objects
from probe_assets.catalogue.columns import FAULT_KEY, OBJECT, with_fault_and_size
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import PATCH

FIXED, REOPENED, STILL_FAILING, NEW = "fixed", "reopened", "still_failing", "new"
RETIRED = "retired"
REPLAY_STATUSES = (FIXED, REOPENED, STILL_FAILING, RETIRED, OUT_OF_SCOPE)
BETTER, WORSE, UNCLEAR = "better", "worse", "unclear"
SIDES = ("old", "new")
NEARBY_SIZE = 2.0
"""A failure is reopened if its fault breaks the object again within this multiple of its size."""


def with_statuses(replayed: pd.DataFrame, new_by_fault: pd.DataFrame) -> pd.DataFrame:
    """Label old failures that were replayed on the new model."""
    afresh = new_by_fault.set_index(FAULT_KEY)["breaking_size"]
    joined = with_fault_and_size(replayed).join(afresh, on=FAULT_KEY)
    status = np.select(
        [
            replayed["replay_verdict"] == OUT_OF_SCOPE,
            replayed["replay_verdict"] != Verdict.CORRECT,
            joined["breaking_size"] <= NEARBY_SIZE * joined["size"],
        ],
        [OUT_OF_SCOPE, STILL_FAILING, REOPENED],
        default=FIXED,
    )
    return replayed.assign(status=status)


def new_failures(replayed_on_old: pd.DataFrame) -> pd.DataFrame:
    """The new model's failures that the old model withstands; the others it inherited."""
    withstood = replayed_on_old[replayed_on_old["replay_verdict"] == Verdict.CORRECT]
    return withstood.assign(origin="held_out", status=NEW)


def count_statuses(failures: pd.DataFrame) -> dict[str, int]:
    counts = {status: int((failures["status"] == status).sum()) for status in REPLAY_STATUSES}
    return {"failures": len(failures), **counts}


def pair_objects(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The objects in both models' scope, with `_old` and `_new` columns for what may differ."""
    shared = [column for column in old.columns if column in (*OBJECT, "fault", "size")]
    return old.merge(new, on=shared, suffixes=("_old", "_new"))


def one_side(paired: pd.DataFrame, side: str) -> pd.DataFrame:
    return paired.rename(columns=lambda column: column.removesuffix(f"_{side}"))


def compare_fresh_searches(paired: pd.DataFrame) -> dict[str, Any]:
    sides = {side: score_objects(one_side(paired, side)) for side in SIDES}
    return sides | _change(paired, "robustness", "gain")


def compare_faults(paired: pd.DataFrame, failures: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """From two searches' paired `by_fault`, and the audit's failures."""
    held_out = with_fault_and_size(failures[failures["origin"] == "held_out"])
    compared = {}
    for name, rows in paired.groupby("fault", sort=False):
        own = held_out[held_out["fault"] == name]
        change = _change(rows, "robustness", "gain")
        compared[str(name)] = {
            **{side: score_fault(one_side(rows, side)) for side in SIDES},
            **change,
            **({} if name == PATCH else _change(rows, "hold_rate", "hold_gain")),
            "finding": finding(change["gain_interval"]),
            "replay": count_statuses(own[own["status"] != NEW]),
            "new_failures": int((own["status"] == NEW).sum()),
        }
    return compared


def finding(gain_interval: list[float] | None) -> str:
    low, high = gain_interval or (0, 0)
    return BETTER if low > 0 else WORSE if high < 0 else UNCLEAR


def _change(paired: pd.DataFrame, column: str, name: str) -> dict[str, Any]:
    gains = (paired[f"{column}_new"] - paired[f"{column}_old"]).to_numpy()
    return {name: float(gains.mean()), f"{name}_interval": mean_interval(gains, paired["group"])}


def compare_clean_images(paired: pd.DataFrame) -> dict[str, int]:
    was, now = (paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in SIDES)
    return {
        "objects": len(paired),
        "lost": int((was & ~now).sum()),
        "gained": int((~was & now).sum()),
    }
