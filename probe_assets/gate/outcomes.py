"""One turn of one check: is its loss beyond the tolerance, below the limit, or still open?"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probe_assets.gate.bounds import Estimate
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.records import (
    FAILED,
    INCONCLUSIVE,
    NOT_APPLICABLE,
    PASSED,
    TOO_RARE,
    WARNING,
    CheckOutcome,
    Scope,
    Status,
)
from probe_assets.gate.tally import WHOLE, Part, Tally
from probe_assets.settings.gate import GateSettings

_ROUNDING = 1e-12
_TIMES_THE_IMAGES = np.geomspace(1.1, 1000, 64)
_LIKELY = 0.05
"""A loss is likely to be real if chance would give it less often than this."""
_FEW_PARTS, _GROSS = 5, 0.25
"""Among more parts, that chance shrinks in proportion, unless the loss is gross."""


@dataclass(frozen=True)
class Turn:
    """A check on its first so many images, with its share of each chance of an error."""

    scope: Scope
    settings: GateSettings
    images: int = 0
    is_last: bool = True
    false_alarm: float = 0.0
    false_pass: float = 0.0
    is_export: bool = False

    def judge(self, tally: Tally) -> list[CheckOutcome]:
        """The whole has half the chance of a false alarm, so that 80 classes do not dilute it."""
        whole, *estimates = Estimate.of_each_part(tally.by_group())
        of_whole, of_part = (
            replace(self, false_alarm=self.false_alarm / 2 / sharing)
            for sharing in (1, max(len(estimates), 1))
        )
        likely = _LIKELY * min(_FEW_PARTS / len(tally.parts), 1)
        parts = zip(tally.parts[1:], estimates, strict=True)
        return [
            of_whole._outcome(WHOLE, whole, _LIKELY),
            *(of_part._outcome(part, one, likely) for part, one in parts if one.pairs),
        ]

    def outcome(self, status: Status, part: Part = WHOLE, **figures: Any) -> CheckOutcome:
        check = CHECKS[self.scope.check]
        return CheckOutcome(
            **self.scope._asdict(),
            **part._asdict(),
            status=status,
            title=check.title,
            measure=check.measure,
            tolerance=self._tolerance(part),
            limit=self._limit,
            images=self.images,
            **figures,
        )

    def _outcome(self, part: Part, estimate: Estimate, likely: float) -> CheckOutcome:
        check, tolerance = CHECKS[self.scope.check], self._tolerance(part)
        is_optional = self.is_last and (check.is_optional or bool(self.scope.test_set))
        if not estimate.pairs:
            return self.outcome(NOT_APPLICABLE if is_optional else INCONCLUSIVE)
        has_interval = estimate.groups >= self.settings.fewest_groups
        must_rule_out = part == WHOLE and not self.scope.test_set
        must_rule_out &= has_interval or not is_optional
        largest = self._largest_loss(estimate, by_scene=must_rule_out)
        lost_nothing = self.is_last and not estimate.worse and has_interval

        status: Status
        if self._exceeds(estimate, tolerance):
            status = FAILED
        elif must_rule_out:
            status = PASSED if lost_nothing or largest < self._limit else INCONCLUSIVE
        elif estimate.loss >= self._limit - _ROUNDING:
            # It is put down to chance only when no image is left to add.
            chance = _LIKELY if estimate.loss >= _GROSS else likely
            status = WARNING if self.is_last and not estimate.is_one_sided(chance) else INCONCLUSIVE
        elif self._exceeds(estimate, self._tolerance(WHOLE)):
            status = WARNING
        else:
            # It need not rule its limit out, or no dataset with a rare class could pass.
            status = PASSED if lost_nothing or largest < self._limit else TOO_RARE

        shown = "pairs", "groups", "worse", "better", "baseline", "candidate", "loss"
        figures = {name: getattr(estimate, name) for name in shown}
        if has_interval:
            most = math.inf if check.more_is_worse else 1.0
            low = estimate.lower_bound(self.false_alarm)
            visible = estimate.smallest_visible(tolerance, self.false_alarm, check.one_failure)
            figures["loss_interval"] = max(low, -most), min(largest, most)
            figures["smallest_visible_loss"] = min(visible, most)
        if status == INCONCLUSIVE and self.is_last:
            figures["more_images"] = self._more_images(estimate, tolerance, must_rule_out)
        return self.outcome(status, part, **figures)

    @property
    def _limit(self) -> float:
        return self.settings.allowance(self.scope.check).limit

    def _tolerance(self, part: Part) -> float:
        """A class or a fault may lose up to the limit: equal models trade one for another."""
        return self.settings.allowance(self.scope.check).tolerance if part == WHOLE else self._limit

    def _exceeds(self, estimate: Estimate, loss: float) -> bool:
        has_interval = estimate.groups >= self.settings.fewest_groups
        return has_interval and estimate.lower_bound(self.false_alarm) > loss + _ROUNDING

    def _largest_loss(self, estimate: Estimate, *, by_scene: bool) -> float:
        """A model may be blind in a kind of scene that the groups so far do not include.

        A faithful export has shown that it is the same model, so its errors fall at random.
        """
        check = CHECKS[self.scope.check]
        if estimate.groups < self.settings.fewest_groups:
            return math.inf
        by_object = estimate.upper_bound(self.false_pass, check.one_failure)
        if not by_scene or check.more_is_worse or (self.is_export and self.is_last):
            return by_object
        # Later turns mostly revisit the same scenes, so an even share for each would be too strict.
        alpha = self.settings.false_passes * (1 if self.is_last else 0.5)
        return max(by_object, estimate.upper_bound_by_scene(alpha))

    def _more_images(self, estimate: Estimate, tolerance: float, can_pass: bool) -> int | None:
        """About how many would settle it, if they were like those so far."""
        for times in _TIMES_THE_IMAGES:
            grown = estimate.on_more_images(times)
            passes = can_pass and self._largest_loss(grown, by_scene=True) < self._limit
            if passes or self._exceeds(grown, tolerance):
                return int(float(f"{math.ceil(self.images * (times - 1)):.2g}"))
        return None
