"""Known failures that a team has accepted, with its reasons. The gate leaves them out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import BeforeValidator, StringConstraints, model_validator

from probe_assets.core.text_files import read_yaml_map
from probe_assets.core.validation import Section
from probe_assets.settings.files import validate_as

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Waiver(Section):
    """One failure, by its id; or an image; or one object of an image."""

    id: Text | None = None
    image: Text | None = None
    object: int | None = None
    reason: Text

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.id is None) == (self.image is None) or (self.id and self.object is not None):
            raise ValueError("a waiver needs either an `id`, or an `image` and perhaps an `object`")
        return self

    def covers(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        if self.id:
            return rows["id"] == self.id
        on_image = rows["image"] == str(self.image).replace("\\", "/")
        return on_image if self.object is None else on_image & (rows["object"] == self.object)


def without_waived(rows: pd.DataFrame, waivers: Sequence[Waiver]) -> pd.DataFrame:
    for waiver in waivers:
        rows = rows[~waiver.covers(rows)]
    return rows


def _blank_means_none(value: Any) -> Any:
    return value or []


class _WaiverFile(Section):
    waivers: Annotated[tuple[Waiver, ...], BeforeValidator(_blank_means_none)] = ()


def read_waivers(path: Path) -> tuple[Waiver, ...]:
    # As text, or YAML would take an id such as 12e4… for a number.
    content = read_yaml_map(path, scalars_as_text=True)
    return validate_as(_WaiverFile, content, path, "docs/gate.md shows the form").waivers
