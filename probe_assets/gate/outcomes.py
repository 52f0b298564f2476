"""One look at one check: is its loss beyond the tolerance, below the limit, or still open?"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtrc

from probe_assets.gate.bounds import Estimate
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.tally import WHOLE, Part, Tally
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
    whole, *estimates = Estimate.of_each_part(tally.by_group())
    of_whole, of_part = (
        replace(look, false_alarm=look.false_alarm / 2 / sharing)
        for sharing in (1, max(len(estimates), 1))
    )
    parts = zip(tally.parts[1:], estimates, strict=True)
    return [
        _outcome(WHOLE, whole, of_whole),
        *(_outcome(part, estimate, of_part) for part, estimate in parts if estimate.pairs),
    ]


def without_pairs(check: str, status: str, settings: GateSettings, part: Part = WHOLE) -> Outcome:
    """A class or a fault may lose up to the limit: equally good models trade one for another."""
    limit = settings.limit(check)
    unknown = "baseline", "candidate", "loss", "loss_interval", "smallest_visible_loss"
    return {
        "check": check,
        "class": part.class_name,
        "fault": part.fault,
        "status": status,
        **dict.fromkeys(("pairs", "groups", "images"), 0),
        **dict.fromkeys((*unknown, "more_images")),
        "tolerance": settings.tolerance(check) if part == WHOLE else limit,
        "limit": limit,
    }


def _outcome(part: Part, estimate: Estimate, look: Look) -> Outcome:
    check, settings = CHECKS[look.check], look.settings
    status = NOT_APPLICABLE if check.is_optional and look.is_last else INCONCLUSIVE
    outcome = without_pairs(look.check, status, settings, part) | {"images": look.images}
    if not estimate.pairs:
        return outcome
    tolerance, judge = outcome["tolerance"], _status_of_whole if part == WHOLE else _status_of_part
    outcome |= {
        "status": FAILED if _fails(estimate, tolerance, look) else judge(estimate, look),
        "pairs": int(estimate.pairs),
        "groups": int(estimate.groups),
        "baseline": estimate.baseline,
        "candidate": estimate.candidate,
        "loss": estimate.loss,
    }
    if estimate.groups >= settings.fewest_groups:
        most = math.inf if check.more_is_worse else 1.0
        low = estimate.lower_bound(look.false_alarm)
        high = _largest_loss(estimate, look, by_scene=part == WHOLE)
        visible = estimate.smallest_visible(tolerance, look.false_alarm, check.one_failure)
        outcome["loss_interval"] = [max(low, -most), min(high, most)]
        outcome["smallest_visible_loss"] = min(visible, most)
    if outcome["status"] == INCONCLUSIVE and look.is_last:
        outcome["more_images"] = _more_images(estimate, tolerance, look, can_pass=part == WHOLE)
    return outcome


def _fails(estimate: Estimate, tolerance: float, look: Look) -> bool:
    if estimate.groups < look.settings.fewest_groups:
        return False
    return estimate.lower_bound(look.false_alarm) > tolerance + _ROUNDING


def _largest_loss(estimate: Estimate, look: Look, *, by_scene: bool) -> float:
    """A model may be blind in a kind of scene that the groups so far do not include."""
    check = CHECKS[look.check]
    by_object = estimate.upper_bound(look.false_pass, check.one_failure)
    if not by_scene or check.more_is_worse:
        return by_object
    # Later turns mostly revisit the same scenes, so an even share for each would be too strict.
    alpha = look.settings.false_passes * (1 if look.is_last else 0.5)
    return max(by_object, estimate.upper_bound_by_scene(alpha))


def _rules_out_the_limit(estimate: Estimate, look: Look) -> bool:
    if estimate.groups < look.settings.fewest_groups:
        return False
    return _largest_loss(estimate, look, by_scene=True) < look.settings.limit(look.check)


def _status_of_whole(estimate: Estimate, look: Look) -> str:
    if estimate.groups < look.settings.fewest_groups:
        may_be_rare = CHECKS[look.check].is_optional and look.is_last
        return _status_of_part(estimate, look) if may_be_rare else INCONCLUSIVE
    lost_nothing = look.is_last and not estimate.worse
    return PASSED if lost_nothing or _rules_out_the_limit(estimate, look) else INCONCLUSIVE


def _status_of_part(estimate: Estimate, look: Look) -> str:
    """A class or a fault need not rule its limit out, or no rare class could ever pass."""
    settings = look.settings
    tolerance, limit = settings.tolerance(look.check), settings.limit(look.check)
    if estimate.loss >= max(limit, _GROSS) and _is_one_sided(estimate, look.false_alarm):
        return INCONCLUSIVE
    if estimate.groups < settings.fewest_groups:
        return WARNING if estimate.loss > tolerance else TOO_RARE
    if estimate.loss < limit:
        return WARNING if _fails(estimate, tolerance, look) else PASSED
    return WARNING if estimate.lower_bound(settings.false_alarms) > tolerance else TOO_RARE


def _is_one_sided(estimate: Estimate, alpha: float) -> bool:
    """A sign test that takes the pairs as independent, so it may stop a pass but never fail."""
    worse, better = int(estimate.worse), int(estimate.better)
    return bool(bdtrc(worse - 1, worse + better, 0.5) < alpha)


def _more_images(estimate: Estimate, tolerance: float, look: Look, *, can_pass: bool) -> int | None:
    """About how many would settle it, if they were like those so far."""
    for times in _TIMES_THE_IMAGES:
        grown = estimate.on_more_images(times)
        if _fails(grown, tolerance, look) or (can_pass and _rules_out_the_limit(grown, look)):
            return int(float(f"{math.ceil(look.images * (times - 1)):.2g}"))
    return None
