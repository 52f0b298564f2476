"""The failures behind the checks that went wrong, so that a red gate can name its objects."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.catalogue.columns import COMPARED, FAILURES, SPURIOUS, gather
from probe_assets.catalogue.replay import replay_rows, side_by_side
from probe_assets.core.verdicts import Verdict
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.outcomes import FAILED, WARNING, Outcome
from probe_assets.gate.pairs import PARTS, losses


def find_regressions(
    comparison: Comparison, pairs: pd.DataFrame, outcomes: Sequence[Outcome]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidate's failures and spurious detections; in each check, the largest loss first."""
    worse = pairs.assign(loss=losses(pairs)).query("loss > 0")
    found = {}
    for check in CHECKS:
        wrong = [o for o in outcomes if o["check"] == check and o["status"] in (FAILED, WARNING)]
        columns = SPURIOUS if check == "spurious" else FAILURES
        tables = [gather([], [], "", columns), *_behind(comparison, check, worse, wrong)]
        ranked = pd.concat(table.reindex(columns=[*columns, "loss"]) for table in tables)
        ranked = ranked.sort_values("loss", ascending=False, kind="stable").drop_duplicates("id")
        found[check] = ranked[[*columns]].astype(columns).assign(check=check)
    spurious = found.pop("spurious")
    return _beside_the_baseline(comparison, pd.concat(found.values())), spurious


def _behind(
    comparison: Comparison, check: str, worse: pd.DataFrame, outcomes: Sequence[Outcome]
) -> list[pd.DataFrame]:
    """For each outcome, the failures on which it lost, with that `loss`."""
    definition, lost = CHECKS[check], [_rows_of(worse, outcome) for outcome in outcomes]
    if not any(map(len, lost)):
        return []
    by_image = pd.concat(lost).groupby("image")["loss"].sum()
    worst = set(by_image.nlargest(definition.most_explained or len(by_image)).index)
    table = definition.failures(comparison, [s for s in comparison.held_out if s.name in worst])
    names = {"class": "true_class" if "true_class" in table else "detected_class", "fault": "fault"}
    key, behind = list(definition.failure_key), []
    for outcome, rows in zip(outcomes, lost, strict=True):
        own = table
        for part in filter(outcome.get, PARTS):
            own = own[own[names[part]] == outcome[part]]
        behind.append(own.merge(rows.groupby(key, as_index=False)["loss"].sum(), on=key))
    return behind


def _rows_of(pairs: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The pairs behind one check: overall, for one class, or under one fault."""
    chosen = pairs["check"] == outcome["check"]
    for part in PARTS:
        chosen &= pairs[part].isna() if outcome[part] is None else pairs[part] == outcome[part]
    return pd.DataFrame(pairs[chosen])


def _beside_the_baseline(comparison: Comparison, failures: pd.DataFrame) -> pd.DataFrame:
    engine, thresholds = comparison.engine, comparison.settings.verdicts
    rows = replay_rows(engine, comparison.baseline, failures, comparison.held_out, thresholds)
    # An object that both models lose under one perturbation is no regression, unless a search's.
    is_old = (rows["check"] != "search") & (rows["replay_verdict"] != Verdict.CORRECT)
    return side_by_side(rows[~is_old], found_on="new", replayed_on="old")[[*COMPARED, "check"]]
