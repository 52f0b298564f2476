"""One look at one check: is its loss beyond the tolerance, below the limit, or still open?"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtrc

from probe_assets.gate.bounds import Estimate
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.tally import WHOLE, Part, Sums, Tally
from probe_assets.settings.gate import GateSettings

PASSED, FAILED, INCONCLUSIVE = "passed", "failed", "inconclusive"
WARNING, TOO_RARE, NOT_APPLICABLE, UNFINISHED = (
    "warning",
    "too_rare",
    "not_applicable",
    "unfinished",
)

Outcome = dict[str, Any]

_ROUNDING = 1e-12
_CHANCE_OF_A_MISS = 0.1
_GROSS = 0.25
"""A part's loss that keeps the gate from passing, even where its groups cannot prove it."""
_TIMES_THE_IMAGES = np.geomspace(1.1, 1000, 64)


@dataclass(frozen=True)
class Look:
    check: str
    images: int
    is_last: bool
    false_alarm: float
    """This look's share of the chance that an equally good model fails."""
    false_pass: float
    settings: GateSettings


def judge_look(tally: Tally, look: Look) -> list[Outcome]:
    """The whole has half the chance of a false alarm, so that 80 classes do not dilute it."""
    sums = tally.by_group()
    others = max(len(tally.parts) - 1, 1)
    outcomes = []
    for column, part in enumerate(tally.parts):
        share = 0.5 if part == WHOLE else 0.5 / others
        own = Sums(*(field[:, column] for field in sums))
        if part == WHOLE or own.pairs.any():
            outcomes.append(
                _outcome(part, own, replace(look, false_alarm=share * look.false_alarm))
            )
    return outcomes


def without_pairs(check: str, status: str, settings: GateSettings, part: Part = WHOLE) -> Outcome:
    unknown = "baseline", "candidate", "loss", "loss_interval", "smallest_visible_loss"
    return {
        "check": check,
        "class": part.class_name,
        "fault": part.fault,
        "status": status,
        **dict.fromkeys(("pairs", "groups", "images"), 0),
        **dict.fromkeys((*unknown, "more_images")),
        "tolerance": settings.tolerance(check),
        "limit": settings.limit(check),
    }


def _outcome(part: Part, sums: Sums, look: Look) -> Outcome:
    check, settings = CHECKS[look.check], look.settings
    status = NOT_APPLICABLE if check.is_optional and look.is_last else INCONCLUSIVE
    outcome = without_pairs(look.check, status, settings, part) | {"images": look.images}
    if not sums.pairs.any():
        return outcome
    estimate = Estimate.of(sums.loss, sums.pairs)
    judge = _status_of_whole if part == WHOLE else _status_of_part
    outcome |= {
        "status": FAILED if _fails(estimate, look) else judge(estimate, sums, look),
        "pairs": int(estimate.pairs),
        "groups": int(estimate.groups),
        "baseline": sums.baseline.sum() / estimate.pairs,
        "candidate": sums.candidate.sum() / estimate.pairs,
        "loss": estimate.loss,
    }
    if estimate.groups >= settings.fewest_groups:
        most = math.inf if check.more_is_worse else 1.0
        low = estimate.lower_bound(look.false_alarm)
        high = estimate.upper_bound(look.false_pass, check.one_failure)
        visible = estimate.smallest_visible(
            outcome["tolerance"], look.false_alarm, check.one_failure
        )
        outcome["loss_interval"] = [max(low, -most), min(high, most)]
        outcome["smallest_visible_loss"] = min(visible, most)
    if outcome["status"] == INCONCLUSIVE and look.is_last:
        outcome["more_images"] = _more_images(estimate, look, can_pass=part == WHOLE)
    return outcome


def _fails(estimate: Estimate, look: Look) -> bool:
    if estimate.groups < look.settings.fewest_groups:
        return False
    return estimate.lower_bound(look.false_alarm) > look.settings.tolerance(look.check) + _ROUNDING


def _rules_out_the_limit(estimate: Estimate, look: Look) -> bool:
    if estimate.groups < look.settings.fewest_groups:
        return False
    largest = estimate.upper_bound(look.false_pass, CHECKS[look.check].one_failure)
    return largest < look.settings.limit(look.check)


def _status_of_whole(estimate: Estimate, sums: Sums, look: Look) -> str:
    if estimate.groups < look.settings.fewest_groups:
        may_be_rare = CHECKS[look.check].is_optional and look.is_last
        return _status_of_part(estimate, sums, look) if may_be_rare else INCONCLUSIVE
    if not look.is_last and _unseen_scenes_could_reach_the_limit(estimate, sums, look):
        return INCONCLUSIVE
    lost_nothing = look.is_last and not sums.worse.any()
    return PASSED if lost_nothing or _rules_out_the_limit(estimate, look) else INCONCLUSIVE


def _unseen_scenes_could_reach_the_limit(estimate: Estimate, sums: Sums, look: Look) -> bool:
    """A model may be blind in a kind of scene that the first few groups do not include."""
    unseen = 1 - _CHANCE_OF_A_MISS ** (1 / estimate.groups)
    at_stake = float(sums.baseline.sum()) / estimate.pairs
    return bool(estimate.loss + unseen * at_stake >= look.settings.limit(look.check))


def _status_of_part(estimate: Estimate, sums: Sums, look: Look) -> str:
    """A class or a fault need not rule its limit out, or no rare class could ever pass."""
    settings = look.settings
    tolerance, limit = settings.tolerance(look.check), settings.limit(look.check)
    if estimate.loss >= max(limit, _GROSS) and _is_one_sided(sums, look.false_alarm):
        return INCONCLUSIVE
    if estimate.groups < settings.fewest_groups:
        return WARNING if estimate.loss > tolerance else TOO_RARE
    if estimate.loss < limit:
        return PASSED
    return WARNING if estimate.lower_bound(settings.false_alarms) > tolerance else TOO_RARE


def _is_one_sided(sums: Sums, alpha: float) -> bool:
    """A sign test that takes the pairs as independent, so it may stop a pass but never fail."""
    worse, better = int(sums.worse.sum()), int(sums.better.sum())
    return bool(bdtrc(worse - 1, worse + better, 0.5) < alpha)


def _more_images(estimate: Estimate, look: Look, *, can_pass: bool) -> int | None:
    """About how many would settle it, if they were like those so far."""
    for times in _TIMES_THE_IMAGES:
        grown = estimate.on_more_images(times)
        if _fails(grown, look) or (can_pass and _rules_out_the_limit(grown, look)):
            return int(float(f"{math.ceil(look.images * (times - 1)):.2g}"))
    return None
