"""The failures behind the checks that went wrong, so that a red gate can name its objects."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.decision import FAILED, WARNING, Outcome, losses, rows_of
from probe_assets.gate.measuring import Measurements


def find_regressions(
    pairs: pd.DataFrame, outcomes: Sequence[Outcome], candidate: Measurements
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidate's failures and spurious detections; in each check, the largest loss first."""
    worse = pairs.assign(loss=losses(pairs)).query("loss > 0")
    found = {}
    for check, definition in CHECKS.items():
        table, key = definition.failures(candidate), definition.failure_key
        class_column = "true_class" if "true_class" in table else "detected_class"
        parts = [table.iloc[:0].assign(loss=0.0)]
        for outcome in outcomes:
            if outcome["check"] == check and outcome["status"] in (FAILED, WARNING):
                name, rows = outcome["class"], rows_of(worse, outcome)
                own = table if name is None else table[table[class_column] == name]
                parts.append(own.merge(rows[[key, "loss"]].dropna().astype({key: "str"}), on=key))
        ranked = pd.concat(parts).sort_values("loss", ascending=False, kind="stable")
        found[check] = ranked.drop_duplicates("id").drop(columns="loss").assign(check=check)
    spurious = found.pop("spurious")
    return pd.concat(found.values(), ignore_index=True)[[*FAILURES, "check"]], spurious
