"""A command is declared once, as `COMMAND` in its workflow's file.

Its command line, its `run_*` function, its DVC stage and its Dagster asset all derive from that.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

from probe_assets.storage.records import Result
from probe_assets.workflows.command.flags import Flag
from probe_assets.workflows.command.inputs import Parameter

Kind = TypeVar("Kind", bound=Result)


@dataclass(frozen=True)
class Stage:
    """In a project, the command is run for each version, on the inputs that are marked `From`."""

    description: str
    check: str | None = None
    """What Dagster's check of the asset asks. The finding gives the answer."""
    check_name: str = "finding"


@dataclass(frozen=True)
class Command(Generic[Kind]):
    """The file gives the name, its docstring the help, and the workflow the inputs and result."""

    workflow: Callable[..., Kind]
    """It takes its arguments, then `out` if it writes a folder, `context`, and its options."""
    example: str
    settings: Sequence[str] = ()
    """The sections that shape the result. A change to one makes the stage stale."""
    flags: Sequence[Flag] = ()
    stage: Stage | None = None
    errors: Callable[[Kind], Sequence[str]] = lambda result: ()
    """Lines for standard error, where a result is also a refusal."""
    before: Callable[[Path], None] = lambda out: None
    """Called with `out` first of all, before any input can be refused."""

    @property
    def name(self) -> str:
        return self.workflow.__module__.rpartition(".")[2]

    @property
    def writes_a_folder(self) -> bool:
        return "out" in inspect.signature(self.workflow).parameters

    @cached_property
    def parameters(self) -> list[Parameter]:
        hints: dict[str, Any] = get_type_hints(self.workflow, include_extras=True)
        declared = inspect.signature(self.workflow).parameters
        arguments = [*declared][: [*declared].index("context")]
        return [
            Parameter.from_hint(name, hints[name], one.default, is_argument=name in arguments)
            for name, one in declared.items()
            if name not in ("out", "context")
        ]
