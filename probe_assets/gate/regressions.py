"""What the candidate lost, so that a result can name and replay it whatever its verdict."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from probe_assets.catalogue.columns import COMPARED, FAILURES, SPURIOUS, gather
from probe_assets.catalogue.replay import side_by_side
from probe_assets.core.verdicts import Verdict
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.pairs import Pairs, losses
from probe_assets.gate.records import WRONG, CheckOutcome, Regression, Scope

_NAMED_A_CHECK = 5
_PLACE = {"check": "str", "test_set": "str", "data": "str", "rank": "int64"}
"""`rank` is that of the gravest outcome that a row is behind."""


def find_regressions(pairs: Pairs, outcomes: Sequence[CheckOutcome]) -> list[pd.DataFrame]:
    """The candidate's failures, then its false detections. What decided the verdict is first."""
    failures, spurious = [], [gather([], [], "", {**SPURIOUS, **_PLACE})]
    for scope, comparison in ((one, pairs.comparisons[one.test_set]) for one in pairs.images):
        is_cheap = not CHECKS[scope.check].is_sequential
        own = [
            o for o in outcomes if o.scope == scope and o.worse and (is_cheap or o.status in WRONG)
        ]
        own.sort(key=lambda outcome: (outcome.rank, -(outcome.loss or 0)))
        columns = {**(SPURIOUS if scope.check == "spurious" else FAILURES), **_PLACE}
        tables = [gather([], [], "", columns), *_behind(pairs, scope, own)]
        rows = pd.concat(table.reindex(columns=[*columns]) for table in tables)
        rows = (
            rows.drop_duplicates("id")
            .assign(**scope._asdict(), data=comparison.data.name)
            .astype(columns)
        )
        if scope.check == "spurious":
            spurious.append(rows)
            continue
        rows = comparison.replayed(comparison.baseline, rows)
        # What both models lose under one perturbation is no regression, unless a search's.
        rows = rows[(rows["replay_verdict"] == Verdict.CORRECT) | (scope.check == "search")]
        failures.append(side_by_side(rows, found_on="new", replayed_on="old")[[*COMPARED, *_PLACE]])
    both = (pd.concat(one).sort_values("rank", kind="stable") for one in (failures, spurious))
    return [rows if len(pairs.comparisons) > 1 else rows.drop(columns="data") for rows in both]


def name_regressions(
    tables: Sequence[pd.DataFrame], replay: Callable[[str], str]
) -> list[Regression]:
    """Of equally grave ones, the first of each check in turn."""
    renamed = {"true_class": "class", "detected_class": "class", "kind": "fault"}
    rows = pd.concat([table.rename(columns=renamed) for table in tables], ignore_index=True)
    rows["turn"] = rows.groupby(["check", "test_set"], dropna=False).cumcount()
    rows = rows[rows["turn"] < _NAMED_A_CHECK].sort_values(["rank", "turn"], kind="stable")
    named = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return [Regression.model_validate(row | {"replay": replay(row["id"])}) for row in named]


def _behind(pairs: Pairs, scope: Scope, outcomes: Sequence[CheckOutcome]) -> Iterator[pd.DataFrame]:
    """For each outcome, the failures on which it lost, the largest loss first."""
    if not outcomes:
        return
    check, comparison = CHECKS[scope.check], pairs.comparisons[scope.test_set]
    worse = pairs.of(scope).assign(loss=losses).query("loss > 0").fillna({"class": "", "fault": ""})
    lost = [
        worse[(worse["class"] == (one.class_name or "")) & (worse["fault"] == (one.fault or ""))]
        for one in outcomes
    ]
    # The gravest outcome chooses the images that are worth new work.
    ranked = (rows.groupby("image")["loss"].sum().sort_values(ascending=False) for rows in lost)
    worst = {*pd.concat(ranked).index.unique()[: check.most_explained]}
    table = check.failures(comparison, [one for one in comparison.held_out if one.name in worst])
    classes, key = table.get("true_class", table.get("detected_class")), list(check.failure_key)
    for outcome, rows in zip(outcomes, lost, strict=True):
        own = table[classes == outcome.class_name] if outcome.class_name else table
        own = own[own["fault"] == outcome.fault] if outcome.fault else own
        own = own.merge(rows.groupby(key, as_index=False)["loss"].sum(), on=key)
        yield own.sort_values("loss", ascending=False, kind="stable").assign(rank=outcome.rank)
