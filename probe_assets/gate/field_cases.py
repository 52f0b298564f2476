"""Field cases at the gate. Each is a test of its own, so none needs statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.datasets.cases import Cases
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.outcomes import FAILED, WARNING
from probe_assets.gate.pairs import without_waived
from probe_assets.gate.rules import Rule
from probe_assets.search.field_cases import JudgedCases, judge_cases, summarise_cases
from probe_assets.settings.waivers import Waiver
from probe_assets.storage.results import Summary

BASELINE, CANDIDATE = "the baseline", "the candidate"


@dataclass(frozen=True)
class GatedCases:
    states: list[Summary]
    rules: list[Rule]
    """One for each case that is open on the candidate."""
    tables: list[pd.DataFrame]
    """The candidate's wrong objects, and its spurious detections; those that fail it first."""
    failing: list[pd.DataFrame]
    waived: list[int]
    """For each waiver, how much of what is wrong it covers."""


def gate_cases(comparison: Comparison, cases: Cases, waivers: Sequence[Waiver]) -> GatedCases:
    settings = comparison.settings
    old, new = (
        judge_cases(comparison.engine, loaded.model, cases, settings.verdicts)
        for loaded in comparison.models
    )
    states, wrong = summarise_cases(cases, {BASELINE: old, CANDIDATE: new}), _all_wrong(new, cases)
    counted = without_waived(wrong, waivers)
    rules = [
        _rule(case, case["image"] not in counted["image"].array, settings.gate.cases_must_pass)
        for case in states
        if not case["by_model"][CANDIDATE]["right"]
    ]
    failed = [rule["tested"] for rule in rules if rule["status"] == FAILED]
    tables, failing = [], []
    for rows in (new.failures, new.spurious):
        fails = rows["image"].isin(failed) & rows["id"].isin(counted["id"])
        tables.append(pd.concat([rows[fails], rows[~fails]]))
        failing.append(rows[fails])
    return GatedCases(states, rules, tables, failing, [int(w.covers(wrong).sum()) for w in waivers])


def _all_wrong(judged: JudgedCases, cases: Cases) -> pd.DataFrame:
    """An object of a class that the model lacks has no id, so only its image can be waived."""
    pairs = zip(cases.samples, judged.states, strict=True)
    unknown = pd.DataFrame({"image": [s.name for s, state in pairs if state["unknown"]]}, dtype=str)
    return pd.concat([judged.failures, judged.spurious, unknown], ignore_index=True)


def _rule(case: Summary, is_waived: bool, must_pass: bool) -> Rule:
    is_lost, state = case["by_model"][BASELINE]["right"], case["by_model"][CANDIDATE]
    remarks = ["held out"] * case["held_out"] + ["trained on"] * state["trained_on"]
    remarks += ["waived"] * is_waived
    name = case["image"] + f" ({', '.join(remarks)})" * bool(remarks)
    what = "is right on the baseline, and open on the candidate" if is_lost else "is still open"
    return Rule(
        rule="lost_case" if is_lost else "open_case",
        tested=case["image"],
        status=FAILED if (is_lost or must_pass) and not is_waived else WARNING,
        message=f"The field case {name} {what}: {state['wrong']}."
        + f" Its note: {case['note']}" * bool(case["note"]),
    )
