"""The stage of a declared command, which runs its workflow on each version."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from probe_assets.execution.context import Context
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages.definition import Definition
from probe_assets.pipeline.stages.sources import SOURCES
from probe_assets.storage.records import Result, TextTable
from probe_assets.storage.results import SUMMARY, write_atomically
from probe_assets.workflows.command import Command, Stage
from probe_assets.workflows.command.inputs import From

_WORST_FIRST = ("bad", "warning", "unknown", "good")


class ByFrames(Result):
    """A version's results on each set of frames, which lie in its subfolders."""

    kind: str = "drift_by_frames"
    by_frames: dict[str, Result]
    figures: dict[str, float | None]

    def headline(self) -> list[str]:
        return [f"{name}: {' '.join(one.headline())}" for name, one in self.by_frames.items()]

    def scores(self) -> dict[str, float | None]:
        return self.figures

    def table(self) -> TextTable:
        found = [[name, one.finding.label] for name, one in self.by_frames.items() if one.finding]
        return TextTable(["frames", "finding"], found)


def stage_of(command: Command[Any], stage: Stage) -> Definition:
    sources = [SOURCES[one.source] for one in command.parameters if one.source]
    sections = [key.partition(".")[0] for key in command.settings]

    def why_idle(project: Project, key: str) -> str | None:
        lacking = (one.without.format(key=key) for one in sources if one.is_lacking(project, key))
        return next(lacking, None)

    return Definition(
        command.name,
        stage.description,
        partial(_run, command),
        deps=sorted(path for one in sources for path in one.deps),
        params=[*sections, *(key for one in sources for key in one.params)],
        why_idle=why_idle,
        checks={stage.check_name: stage.check} if stage.check else {},
    )


def _run(command: Command[Any], project: Project, key: str, out: Path, context: Context) -> Result:
    sources = {one.name: one.source for one in command.parameters if one.source}
    given = {name: SOURCES[source].value(project, key) for name, source in sources.items()}
    if From.FRAMES not in sources.values():
        result: Result = command.workflow(**given, out=out, context=context)
        return result
    results = {
        name: command.workflow(**given, frames=frames, out=out / name, context=context)
        for name, frames in given.pop("frames").items()
    }
    findings = [one.finding for one in results.values() if one.finding]
    result = ByFrames(
        finding=min(findings, key=lambda one: _WORST_FIRST.index(one.tone), default=None),
        by_frames={name: Result(kind=r.kind, finding=r.finding) for name, r in results.items()},
        figures={f"{k}_{name}": v for name, r in results.items() for k, v in r.scores().items()},
    )
    write_atomically(out / SUMMARY, json.dumps(result.dump(), indent=2).encode())
    return result
