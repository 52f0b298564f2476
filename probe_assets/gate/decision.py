"""The gate's three answers. Images are added to the open checks until one of them is reached."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.outcomes import Turn
from probe_assets.gate.records import (
    FAILED,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    PASSED,
    UNFINISHED,
    CheckOutcome,
    Rule,
    Scope,
    Verdict,
)
from probe_assets.gate.tally import Tally
from probe_assets.settings.gate import GateSettings

_FIRST_TURN = 10


def judge_checks(
    images: Mapping[Scope, int],
    tally: Callable[[Scope, int], Tally],
    settings: GateSettings,
    *,
    known: Verdict | None = None,
    is_export: bool = False,
) -> list[CheckOutcome]:
    """`images` is how many each check may use, and `tally` measures its first so many.

    Where the verdict is `known` already, only the checks on clean images are run.
    """
    latest, turns = {}, []
    false_alarm = settings.false_alarms / sum(map(bool, images.values()))
    for scope, count in images.items():
        latest[scope] = [Turn(scope, settings).outcome(INCONCLUSIVE if count else NOT_APPLICABLE)]
        sizes = _doubling(count) if CHECKS[scope.check].is_sequential else [count]
        for number, size in enumerate(filter(None, sizes)):
            errors = false_alarm / len(sizes), settings.false_passes / len(sizes)
            turn = Turn(scope, settings, size, size == count, *errors, is_export)
            turns.append((CHECKS[scope.check].is_sequential, number, turn))

    for is_sequential, _, turn in sorted(turns, key=lambda one: one[:2]):
        if is_sequential and (known or verdict_of(chain(*latest.values())) == FAILED):
            break
        if verdict_of(latest[turn.scope]) == INCONCLUSIVE:
            latest[turn.scope] = turn.judge(tally(turn.scope, turn.images))

    outcomes = [*chain(*latest.values())]
    if (verdict := known or verdict_of(outcomes)) == INCONCLUSIVE:
        return outcomes
    instead = {"status": UNFINISHED if verdict == FAILED else verdict}
    return [o.model_copy(update=instead) if o.status == INCONCLUSIVE else o for o in outcomes]


def verdict_of(outcomes: Iterable[CheckOutcome | Rule]) -> Verdict:
    statuses = {outcome.status for outcome in outcomes}
    if FAILED in statuses:
        return FAILED
    return INCONCLUSIVE if statuses & {INCONCLUSIVE, UNFINISHED} else PASSED


def _doubling(count: int) -> list[int]:
    sizes = (_FIRST_TURN * 2**turn for turn in range(count.bit_length()))
    return [*(size for size in sizes if 1.25 * size < count), count]
