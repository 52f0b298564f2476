"""The kinds of number that a user may type, and the base of every group of them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]


Count = Annotated[Whole, Field(ge=1)]


Share = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, le=1)]


Amount = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0)]


Positive = Annotated[float, BeforeValidator(_not_a_flag), Field(gt=0)]


Range = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value
