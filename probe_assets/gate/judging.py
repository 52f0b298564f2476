"""The gate's decision from end to end: the rules first, then the checks."""

from collections.abc import Sequence

from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.classes import lacked_classes, lost_classes
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.floors import PlannedFloor, judge_floor
from probe_assets.gate.pairs import Pairs
from probe_assets.gate.records import FAILED, PASSED, CheckOutcome, Rule, Scope, TestSetOutcome
from probe_assets.gate.tally import Tally
from probe_assets.settings.waivers import Waiver
from probe_assets.storage.records import DataRecord


def apply_rules(
    pairs: Pairs, floors: Sequence[PlannedFloor], waivers: Sequence[Waiver]
) -> list[Rule]:
    """They need no statistics, so they hold on any number of images."""
    comparison = pairs.comparisons[None]
    return [
        *lacked_classes(comparison),
        *(r for name, one in pairs.comparisons.items() for r in lost_classes(one, waivers, name)),
        *(judge_floor(comparison, floor, waivers) for floor in floors),
    ]


def run_checks(pairs: Pairs, faults: ChosenFaults, rules: Sequence[Rule]) -> list[CheckOutcome]:
    comparison = pairs.comparisons[None]
    return judge_checks(
        {
            one: len(images)
            for one, images in pairs.images.items()
            if CHECKS[one.check].applies(faults)
        },
        lambda scope, images: Tally.of(pairs.of(scope, images)),
        comparison.settings.gate,
        known=FAILED
        if verdict_of(rules) == FAILED
        else PASSED
        if comparison.are_identical
        else None,
        is_export=comparison.is_faithful_export,
    )


def judge_test_set(
    name: str, data: DataRecord, rules: Sequence[Rule], checks: Sequence[CheckOutcome]
) -> TestSetOutcome:
    rows: list[Rule | CheckOutcome] = [*rules, *checks]
    whole = next(one for one in checks if one.scope == Scope("clean", name))
    verdict = verdict_of(one for one in rows if one.test_set == name)
    return TestSetOutcome.model_validate(vars(whole) | {"verdict": verdict, "data": data})
