"""What is searched for, and with how much effort."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from probe_assets.core.validation import Amount, Count, Positive, Range, Section, Share, Whole
from probe_assets.settings.colours import ANY_COLOUR, Colours
from probe_assets.settings.names import Split

MethodName = Literal["guided", "nsga2", "random"]
_TURNS_SAVED_BY_GRADIENTS = 4
_MARGIN_WITH_GRADIENTS, _MARGIN_WITHOUT = 1.25, 3
"""A turn in a shared frame teaches less than one alone, and neighbours must often wait."""
_UNCROWDED_OBJECTS, _MOST_WAITING = 12, 3
"""With more objects they wait longer, but only for their neighbours, of which there are few."""

Preset = Literal["paper", "indoor"]


def _split_at_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


FaultNames = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas), Field(min_length=1)]
FaultLimits = dict[str, Amount | dict[str, Amount]]


class PatchBounds(Section):
    radius: Range = (8.0, 80.0)
    radius_share: Range | None = None
    spread: Range = (0.15, 0.80)
    epsilon: Annotated[Positive, Field(ge=1, le=255)] = 48.0
    cutoff: Positive = 2.0
    margin: Amount = 5.0
    colours: Colours = (ANY_COLOUR,)

    def radius_on(self, height: int, width: int) -> tuple[float, float]:
        if not self.radius_share:
            return self.radius
        return self.radius_share[0] * max(height, width), self.radius_share[1] * max(height, width)

    def widest_sigma_on(self, height: int, width: int) -> float:
        return self.radius_on(height, width)[1] * self.spread[1]


class Effort(Section):
    """What a search and the gate both have."""

    scores_only: ClassVar[bool] = False
    """Whether to confirm only what the score needs, which is each object's smallest failure."""

    method: MethodName = "guided"
    split: Split | None = None
    images: Count = 40
    evaluations: Count | None = None
    evaluations_per_image: Count = 400
    evaluations_per_object: Whole = 64
    patches: Annotated[Count, Field(le=16)] = 1
    population: Annotated[Count, Field(ge=4)] = 40
    draws: Count = 3

    def evaluations_for(self, objects: int, *, has_gradients: bool = False) -> int:
        """`guided` needs fewer than the other methods, since its objects share each frame."""
        one_by_one = max(self.evaluations_per_image, self.evaluations_per_object * objects)
        if self.evaluations or self.method != "guided":
            return self.evaluations or one_by_one
        turns = one_by_one / max(objects, 1)
        if has_gradients:
            turns = max(self.evaluations_per_object, turns / _TURNS_SAVED_BY_GRADIENTS)
        margin = _MARGIN_WITH_GRADIENTS if has_gradients else _MARGIN_WITHOUT
        waiting = min(max(objects / _UNCROWDED_OBJECTS, 1), _MOST_WAITING)
        return min(math.ceil(margin * turns * waiting), one_by_one)

    def everyday_evaluations(self, frames_needed: Sequence[int]) -> tuple[int, ...]:
        """For each fault, given how many frames it needs to reach every object once."""
        return (0,) * len(frames_needed)  # The gate compares their random draws alone.


class SearchSettings(Effort):
    faults: FaultNames = ("patch", "everyday")
    fault_limits: FaultLimits = {}
    evaluations_per_fault: Count = 12
    label_confidence: Annotated[Share, Field(gt=0)] = 0.5

    def everyday_evaluations(self, frames_needed: Sequence[int]) -> tuple[int, ...]:
        if self.evaluations:
            each, extra = divmod(self.evaluations, len(frames_needed))
            return tuple(each + (turn < extra) for turn in range(len(frames_needed)))
        # However its box overlaps others, an object gets at least half as many tries.
        return tuple(self.evaluations_per_fault * (needed + 1) // 2 for needed in frames_needed)


class StabilitySettings(Section):
    images: Count = 20
    patches: Count = 64
    minor: Share = 0.01
    small: Share = 0.05
    moderate: Share = 0.10

    @model_validator(mode="after")
    def _levels_ascend(self) -> Self:
        if not self.minor < self.small < self.moderate:
            raise ValueError("minor, small and moderate must ascend")
        return self


class StudySettings(Section):
    enabled: bool = False
    preset: Literal["quick", "paper"] = "quick"
    images: Count | None = None
    transfer_images: Count | None = None
    runs: Count | None = None
    generations: Count | None = None
    population: Annotated[Count, Field(ge=4)] = 40


class MetamorphicSettings(Section):
    preset: Preset = "paper"
    split: Split | None = None
    images: Count = 50
    transformations: Annotated[list[str], Field(min_length=1)] | None = None
    levels: Count | dict[str, Annotated[list[Count], Field(min_length=1)]] | None = None
    draw_size: Count = 50
    draws: Count = 100
