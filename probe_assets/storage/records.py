"""The base of every result. `summary.json` and `--json` are its dump, and a page renders it."""

import math
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

FORMAT_VERSION = 3

Tone = Literal["good", "warning", "bad", "unknown"]
Interval = tuple[float, float] | None
"""None where there are too few groups for one."""


def _finite_or_none(value: Any) -> Any:
    return value if value is None or math.isfinite(value) else None


Measure = Annotated[float | None, BeforeValidator(_finite_or_none)]
"""A figure that may be undefined. JSON has neither NaN nor infinity."""


class Record(BaseModel):
    """A part of a result. An alias stores a field under a name such as `class`."""

    model_config = ConfigDict(
        frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Finding(Record):
    """What a result comes to, in one sentence."""

    tone: Tone
    label: str
    sentence: str


class Step(Record):
    """Something to do next, with the evidence for it."""

    title: str
    evidence: str
    command: str
    section: str = ""
    """The title of the page's section that shows the evidence."""


class ModelRecord(Record):
    name: str
    sha256: str | None
    classes: list[str]
    preprocessing: dict[str, Any]


class DataRecord(Record):
    name: str
    sha256: str


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def aligned(self) -> list[str]:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


class Result(Record):
    """A subclass gives `kind` a default, and holds everything that its command concludes."""

    kind: str
    format_version: int = FORMAT_VERSION
    release: str | None = None
    finding: Finding | None = None
    next_steps: list[Step] = []
    notes: list[str] = []
    settings: dict[str, Any] = {}
    """As they were then, so they are not read as today's `Settings`."""
    settings_sha256: str | None = None
    files: list[str] = []

    exit_statuses: ClassVar[dict[Tone, int]] = {}
    """By the finding's tone, for the commands that give a verdict."""

    @classmethod
    def stored_kind(cls) -> str:
        return str(cls.model_fields["kind"].default)

    def headline(self) -> list[str]:
        """A few plain sentences: the same in the terminal, on the page and in Dagster."""
        return [self.finding.sentence] if self.finding else []

    def scores(self) -> dict[str, float | None]:
        """The few figures that Dagster, DVC and MLflow follow, the main one first."""
        return {}

    def table(self) -> TextTable | None:
        """For the terminal, under the headline."""
        return None

    def exit_status(self) -> int:
        return self.exit_statuses.get(self.finding.tone, 0) if self.finding else 0

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"headline": self.headline()}


class Skipped(Result):
    """`dvc.yaml` has no conditional stage, so one with nothing to do says why."""

    skipped: str

    def headline(self) -> list[str]:
        return [self.skipped]
