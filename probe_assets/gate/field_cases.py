"""Field cases at the gate. Each is a test of its own, so none needs statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.cases import Cases
from probe_assets.gate.comparison import Comparison, new_false_detections
from probe_assets.gate.records import FAILED, WARNING, Rule
from probe_assets.search.field_cases import FieldCase, JudgedCases, field_cases, judge_cases
from probe_assets.settings.waivers import Waiver, without_waived

BASELINE, CANDIDATE = "The baseline", "The candidate"


@dataclass(frozen=True)
class GatedCases:
    states: list[FieldCase]
    rules: list[Rule]
    """One for each case that is open on the candidate."""
    tables: tuple[pd.DataFrame, pd.DataFrame]
    """The candidate's wrong objects, and its false detections."""
    failing: list[pd.DataFrame]
    """Those of them that fail the gate."""
    wrong: pd.DataFrame
    """All that a waiver may cover."""


def gate_cases(comparison: Comparison, cases: Cases, waivers: Sequence[Waiver]) -> GatedCases:
    """A case is lost with an object that was its reason, or by as many clear losses as gains."""
    settings = comparison.settings
    old, new = (
        judge_cases(comparison.engine, loaded.model, cases, settings.verdicts)
        for loaded in comparison.models
    )
    states = field_cases(cases, {BASELINE: old, CANDIDATE: new})
    wrong = _what_is_wrong(old, new, settings.verdicts)
    counted, rules, failing = without_waived(wrong, waivers), [], set[str]()
    for case in (case for case in states if not case.by_model[CANDIDATE].right):
        own = counted[(counted["image"] == case.image) & ~counted["is_borderline"]]
        lost = own[own["is_new"]]
        before, still = case.by_model[BASELINE], (wrong["image"] == case.image) & ~wrong["is_new"]
        gained = len(before.ids) + before.unknown - still.sum()
        is_lost = bool(lost["is_reason"].any() or len(lost) >= max(gained, 1))
        blamed = own if settings.gate.cases_must_pass else lost if is_lost else own[:0]
        failing.update(blamed["id"])
        is_waived = case.image not in counted["image"].array
        rules.append(_rule(case, is_lost=is_lost, fails=len(blamed) > 0, is_waived=is_waived))
    tables = new.tables.wrong, new.tables.spurious
    named = [rows[rows["id"].isin(failing)].assign(check="cases", rank=-1) for rows in tables]
    return GatedCases(states, rules, tables, named, wrong)


def _what_is_wrong(old: JudgedCases, new: JudgedCases, thresholds: Thresholds) -> pd.DataFrame:
    """On the candidate. An object of a class that it lacks has no id, so waive its image."""
    labels = [(one.name, n) for one in new.predictions.samples for n in one.objects.tolist()]
    objects = pd.DataFrame(labels, columns=OBJECT_KEY).astype({"image": "str", "object": "int64"})
    was, now = (objects.merge(one.tables.objects, how="left") for one in (old, new))
    is_new = was["verdict"] == Verdict.CORRECT
    is_reason = was["is_reason"].eq(True) | now["is_reason"].eq(True)
    is_borderline = is_new & was["borderline"].eq(True) & ~is_reason
    now = now.assign(is_new=is_new, is_reason=is_reason, is_borderline=is_borderline)

    false = new.tables.spurious
    are_new = new_false_detections(old.predictions, new.predictions, thresholds)
    needed = false["detected_class"].map(thresholds.confidence_of).astype(float)
    are_faint = are_new & (false["confidence"] < needed + thresholds.borderline)
    false = false.assign(is_new=are_new, is_reason=False, is_borderline=are_faint)
    return pd.concat([now[now["verdict"] != Verdict.CORRECT], false], ignore_index=True)


def _rule(case: FieldCase, *, is_lost: bool, fails: bool, is_waived: bool) -> Rule:
    state = case.by_model[CANDIDATE]
    remarks = ["held out"] * case.held_out + ["trained on"] * state.trained_on
    remarks += ["waived"] * is_waived
    name = case.image + f" ({', '.join(remarks)})" * bool(remarks)
    what = "has lost what the baseline gets right" if is_lost else "is open"
    return Rule(
        rule="lost_case" if is_lost else "open_case",
        subject=case.image,
        status=FAILED if fails else WARNING,
        message=f"The field case {name} {what}: {state.wrong}."
        + f" Its note: {case.note}" * bool(case.note),
    )
