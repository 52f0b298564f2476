"""The gate from end to end: rules, then checks, then the failures behind whatever went wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.floors import PlannedFloor
from probe_assets.gate.outcomes import FAILED, PASSED, Outcome
from probe_assets.gate.pairs import Pairs
from probe_assets.gate.regressions import find_regressions
from probe_assets.gate.rules import Rule, apply_rules
from probe_assets.gate.tally import Tally
from probe_assets.settings.waivers import Waiver


@dataclass(frozen=True)
class Judgement:
    verdict: str
    rules: list[Rule]
    outcomes: list[Outcome]
    pairs: Pairs
    failures: pd.DataFrame
    spurious: pd.DataFrame


def judge_candidate(
    comparison: Comparison,
    faults: ChosenFaults,
    floors: Sequence[PlannedFloor] = (),
    waivers: Sequence[Waiver] = (),
    case_rules: Sequence[Rule] = (),
) -> Judgement:
    rules = [*apply_rules(comparison, floors, waivers), *case_rules]
    pairs = Pairs(comparison, waivers)
    broken = [rule for rule in rules if rule["status"] == FAILED]
    known = FAILED if broken else PASSED if comparison.are_identical else None
    outcomes = judge_checks(
        {name: len(pairs.images[name]) for name in CHECKS if CHECKS[name].applies(faults)},
        lambda check, images: Tally.of(pairs.of(check, images)),
        comparison.settings.gate,
        known=known,
    )
    lost_classes: list[Outcome] = [
        {"check": "clean", "class": rule["tested"], "fault": None, "status": FAILED}
        for rule in broken
        if rule["rule"] == "lost_class"
    ]
    failures, spurious = find_regressions(comparison, pairs.table(), [*outcomes, *lost_classes])
    return Judgement(known or verdict_of(outcomes), rules, outcomes, pairs, failures, spurious)
