"""What is known of a stage: its entry in `dvc.yaml`, its work, and when it has none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probe_assets.execution.context import Context
from probe_assets.pipeline.project import REVISION, Project
from probe_assets.storage.records import Result


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    work: Callable[[Project, str, Path, Context], Result]
    """Takes the project, the stage's key, its output folder and the context."""
    deps: Sequence[str] = ()
    params: Sequence[str] = ()
    each: str | None = "versions"
    """The map of `params.yaml` that has a stage for each of its keys."""
    folder: str = ""
    """By default, `results/` and its name."""
    revision: int = REVISION
    why_idle: Callable[[Project, str], str | None] = lambda project, key: None
    checks: Mapping[str, str] = field(default_factory=dict)
    """By name, each question that the result's finding answers."""
    more: Mapping[str, Any] = field(default_factory=dict)
    """Further keys of its entry."""

    def out(self, key: str) -> str:
        return f"{self.folder or f'results/{self.name}'}/{key}".rstrip("/")

    def entry(self) -> dict[str, Any]:
        key = "${key}" if self.each else ""
        entry = {
            "desc": self.description,
            "cmd": " ".join(f"probe stage {self.name} {key} --revision {self.revision}".split()),
            "deps": [*dict.fromkeys(self.deps)],
            "params": [*dict.fromkeys(self.params)],
            "outs": [self.out(key)],
            **self.more,
        }
        entry = {name: value for name, value in entry.items() if value}
        return {"foreach": f"${{{self.each}}}", "do": entry} if self.each else entry
