"""The gate from end to end: the rules, then the checks, then what was lost."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import pandas as pd

from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.datasets.cases import Cases
from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.classes import count_unjudged, lacked_classes, lost_classes
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.field_cases import gate_cases
from probe_assets.gate.floors import PlannedFloor, judge_floor
from probe_assets.gate.pairs import Pairs
from probe_assets.gate.records import (
    FAILED,
    PASSED,
    CheckOutcome,
    Rule,
    Scope,
    TestSetOutcome,
    WaiverUse,
)
from probe_assets.gate.regressions import find_regressions, name_regressions
from probe_assets.gate.result import GateResult
from probe_assets.gate.tally import Tally

_SECONDS_WORTH_A_FORECAST = 30


def judge_candidate(
    pairs: Pairs,
    faults: ChosenFaults,
    floors: Sequence[PlannedFloor],
    cases: Cases,
    replay: Callable[[str], str],
    **recorded: Any,
) -> tuple[GateResult, dict[str, pd.DataFrame]]:
    """The result, with the further fields that are `recorded`, and its tables by name."""
    main, waivers = pairs.comparisons[None], pairs.waivers
    gated = gate_cases(main, cases, waivers)
    rules = [
        *lacked_classes(main),
        *(r for name, one in pairs.comparisons.items() for r in lost_classes(one, waivers, name)),
        *(judge_floor(main, floor, waivers) for floor in floors),
        *gated.rules,
    ]
    images = {
        one: len(pairs.images[one]) for one in pairs.images if CHECKS[one.check].applies(faults)
    }
    checks = judge_checks(
        images,
        _forecasting(pairs, images),
        main.settings.gate,
        known=FAILED if verdict_of(rules) == FAILED else PASSED if main.are_identical else None,
        is_export=main.is_faithful_export,
    )
    rows: list[Rule | CheckOutcome] = [*rules, *checks]
    by_test_set = {}
    for one in checks:
        if (name := one.test_set) and one.name == f"clean: {name}":
            verdict = verdict_of(row for row in rows if row.test_set == name)
            data = pairs.comparisons[name].data
            by_test_set[name] = TestSetOutcome(**vars(one), verdict=verdict, data=data)
    lost = find_regressions(pairs, checks)
    result = GateResult(
        verdict=verdict_of(rows),
        identical=main.are_identical,
        agreement=main.agreement,
        rules=rules,
        checks=checks,
        by_test_set=by_test_set,
        regressions=name_regressions([*gated.failing, *lost], replay),
        unjudged=count_unjudged(main.held_out, main.models),
        field_cases=gated.states,
        waivers=[
            WaiverUse(**vars(one), covers=pairs.count_waived(one) + one.covers(gated.wrong).sum())
            for one in waivers
        ],
        faults=faults.names,
        images=len(main.held_out),
        images_searched=pairs.measured[Scope("search")],
        baseline=main.baseline.record(),
        candidate=main.candidate.record(),
        data=main.data,
        **recorded,
    )
    names = "pairs", "failures", "spurious", CLEAN_FAILURES, CLEAN_SPURIOUS
    return result, dict(zip(names, (pairs.table(), *lost, *gated.tables), strict=True))


def _forecasting(pairs: Pairs, images: Mapping[Scope, int]) -> Callable[[Scope, int], Tally]:
    """Tallies the checks. Once each has had a turn, it says how long the rest may take."""
    untimed, seconds_left = {scope for scope, count in images.items() if count}, 0.0

    def tally(scope: Scope, count: int) -> Tally:
        nonlocal seconds_left
        began, rows = time.monotonic(), pairs.of(scope, count)
        if scope in untimed:
            untimed.remove(scope)
            seconds_left += (time.monotonic() - began) * (images[scope] / count - 1)
            if not untimed and seconds_left > _SECONDS_WORTH_A_FORECAST:
                pairs.comparisons[None].engine.progress.announce(
                    f"About {timedelta(seconds=round(seconds_left, -1))} is left if every check "
                    "needs all its images. Most settle much sooner."
                )
        return Tally.of(rows)

    return tally
