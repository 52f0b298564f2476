"""The gate's three answers. Images are added to the open checks until one of them is reached."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

from probe_assets.gate.checks import CHECKS
from probe_assets.gate.outcomes import (
    FAILED,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    PASSED,
    UNFINISHED,
    Look,
    Outcome,
    judge_look,
    without_pairs,
)
from probe_assets.gate.tally import Tally
from probe_assets.settings.gate import GateSettings

_FIRST_LOOK = 10


def judge_checks(
    images: Mapping[str, int],
    tally: Callable[[str, int], Tally],
    settings: GateSettings,
    *,
    known: str | None = None,
) -> list[Outcome]:
    """`images` is how many each check may use, and `tally` measures its first so many.

    Where the verdict is `known` already, only the checks on clean images are run.
    """
    looks = {name: _looks(name, count, images, settings) for name, count in images.items()}
    latest = {
        name: [without_pairs(name, INCONCLUSIVE if looks[name] else NOT_APPLICABLE, settings)]
        for name in images
    }
    in_turn = sorted(
        (CHECKS[name].is_sequential, turn, place, look)
        for place, name in enumerate(looks)
        for turn, look in enumerate(looks[name])
    )
    for is_sequential, _, _, look in in_turn:
        if is_sequential and (known or verdict_of([*chain(*latest.values())]) == FAILED):
            break
        if verdict_of(latest[look.check]) == INCONCLUSIVE:
            latest[look.check] = judge_look(tally(look.check, look.images), look)

    outcomes = [*chain(*latest.values())]
    verdict = known or verdict_of(outcomes)
    instead = {"status": UNFINISHED if verdict == FAILED else verdict}
    return [one | instead if one["status"] == INCONCLUSIVE else one for one in outcomes]


def verdict_of(outcomes: Sequence[Outcome]) -> str:
    statuses = {outcome["status"] for outcome in outcomes}
    return next((status for status in (FAILED, INCONCLUSIVE) if status in statuses), PASSED)


def _looks(check: str, count: int, images: Mapping[str, int], settings: GateSettings) -> list[Look]:
    """Each doubles the images. Both kinds of error are shared out among them beforehand."""
    sizes, size = [], _FIRST_LOOK
    while CHECKS[check].is_sequential and 1.25 * size < count:
        sizes.append(size)
        size *= 2
    sizes += [count] if count else []
    false_alarm = settings.false_alarms / sum(map(bool, images.values()))
    return [
        Look(
            check,
            images=size,
            is_last=size == count,
            false_alarm=false_alarm / len(sizes),
            false_pass=settings.false_passes / len(sizes),
            settings=settings,
        )
        for size in sizes
    ]
