"""What the gate allows, and how much effort it may spend."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from probe_assets.core.validation import Amount, Count, Positive, Section, Share, Whole
from probe_assets.settings.measuring import Effort
from probe_assets.settings.names import NONE

FEWEST_GROUPS = 5
"""With fewer independent groups of images, no command gives an interval."""

ErrorRate = Annotated[Share, Field(gt=0, le=0.5)]

_DEFAULT_LIMITS = {
    "clean": 0.05,
    "spurious": 0.5,
    "search": 0.10,
    "everyday": 0.05,
    "metamorphic": 0.10,
    "fixed": 0.30,
}


class Tolerances(Section):
    """Losses that nobody minds."""

    clean: Share = 0.01
    spurious: Amount = 0.05
    search: Share = 0.02
    everyday: Share = 0.02
    metamorphic: Share = 0.02
    fixed: Share = 0.10


class Limits(Section):
    """Losses that must not ship."""

    clean: Positive | None = None
    spurious: Positive | None = None
    search: Positive | None = None
    everyday: Positive | None = None
    metamorphic: Positive | None = None
    fixed: Positive | None = None


class Floor(Section):
    """What the candidate must reach, whatever the baseline does."""

    measure: Literal["recall", "clean", "hold_rate"]
    class_name: str | None = None
    fault: str | None = None
    at_least: Share

    @model_validator(mode="after")
    def _only_a_hold_rate_has_a_fault(self) -> Self:
        if self.fault and self.measure != "hold_rate":
            raise ValueError(f"`{self.measure}` is of clean images; a `fault` needs `hold_rate`")
        return self


class GateSettings(Effort):
    images: Count = 160
    evaluations_per_image: Count = 32
    evaluations_per_object: Whole = 32
    levels: Count = 3
    baseline: str = NONE
    false_alarms: ErrorRate = 0.05
    false_passes: ErrorRate = 0.08
    fewest_groups: Annotated[Count, Field(ge=2)] = FEWEST_GROUPS
    tolerances: Tolerances = Tolerances()
    limits: Limits = Limits()
    floors: tuple[Floor, ...] = ()
    cases_must_pass: bool = False

    def tolerance(self, check: str) -> float:
        return float(getattr(self.tolerances, check))

    def limit(self, check: str) -> float:
        """A tolerance that reaches the default limit takes the limit with it."""
        default, tolerance = _DEFAULT_LIMITS[check], self.tolerance(check)
        return getattr(self.limits, check) or (default if default > tolerance else 2 * tolerance)

    @model_validator(mode="after")
    def _limits_exceed_tolerances(self) -> Self:
        for check in _DEFAULT_LIMITS:
            if self.limit(check) <= self.tolerance(check):
                raise ValueError(
                    f"the limit of `{check}` must be above its tolerance, {self.tolerance(check):g}"
                )
        return self
