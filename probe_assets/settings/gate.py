"""What the gate allows, and how much effort it may spend."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, create_model, model_validator

from probe_assets.core.validation import Count, Positive, Section, Share, Whole
from probe_assets.settings.measuring import Effort
from probe_assets.settings.names import NONE

FEWEST_GROUPS = 5
"""With fewer independent groups of images, no command gives an interval."""

ErrorRate = Annotated[Share, Field(gt=0, le=0.5)]


class Allowance(NamedTuple):
    tolerance: float
    """A loss that nobody minds."""
    limit: float
    """A loss that must not ship."""


ALLOWANCES = {
    "clean": Allowance(0.01, 0.05),
    "metamorphic": Allowance(0.02, 0.10),
    "everyday": Allowance(0.02, 0.05),
    "fixed": Allowance(0.10, 0.30),
    "search": Allowance(0.02, 0.10),
}
"""The gate's checks, cheapest first. Each is the file of that name in `gate/checks`."""
BORROWED = {"spurious": "clean"}
"""Checks that take the allowance of another."""

if TYPE_CHECKING:
    Tolerances = Section
    Limits = Section
else:
    _tolerances = {name: (Share, one.tolerance) for name, one in ALLOWANCES.items()}
    _limits = dict.fromkeys(ALLOWANCES, (Positive | None, None))
    Tolerances = create_model("Tolerances", __base__=Section, **_tolerances)
    Limits = create_model("Limits", __base__=Section, **_limits)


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
    scores_only: ClassVar[bool] = True

    images: Count = 160
    evaluations_per_image: Count = 32
    evaluations_per_object: Whole = 32
    draws: Count = 1
    """A pass waits for enough scenes, so further draws on each would not bring it sooner."""
    levels: Count = 3
    baseline: str = NONE
    false_alarms: ErrorRate = 0.05
    false_passes: ErrorRate = 0.08
    fewest_groups: Annotated[Count, Field(ge=2)] = FEWEST_GROUPS
    tolerances: Tolerances = Tolerances()
    limits: Limits = Limits()
    floors: tuple[Floor, ...] = ()
    cases_must_pass: bool = False

    def allowance(self, check: str) -> Allowance:
        """A tolerance that reaches the default limit takes the limit with it."""
        name = BORROWED.get(check, check)
        default, tolerance = ALLOWANCES[name].limit, getattr(self.tolerances, name)
        limit = getattr(self.limits, name) or (default if default > tolerance else 2 * tolerance)
        return Allowance(tolerance, limit)

    @model_validator(mode="after")
    def _limits_exceed_tolerances(self) -> Self:
        for check in ALLOWANCES:
            tolerance, limit = self.allowance(check)
            if limit <= tolerance:
                raise ValueError(
                    f"the limit of `{check}` must be above its tolerance, {tolerance:g}"
                )
        return self
