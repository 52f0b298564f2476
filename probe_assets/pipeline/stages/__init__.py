"""Every stage of a project. `dvc.yaml`, `probe stage`, the status and Dagster all read these."""

from functools import cache
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.execution.context import Context
from probe_assets.pipeline.project import PARAMS, REVISION, Project
from probe_assets.pipeline.scripts import forget_runs
from probe_assets.pipeline.stages.commands import stage_of
from probe_assets.pipeline.stages.definition import Definition
from probe_assets.pipeline.stages.inputs import INPUT_STAGES
from probe_assets.pipeline.stages.measurements import MEASURING_STAGES, report_stage
from probe_assets.storage.records import Result, Skipped
from probe_assets.storage.results import read_table, writing
from probe_assets.workflows import command_summaries, load_command


@cache
def definitions() -> dict[str, Definition]:
    measured = [*filter(None, map(_of_command, command_summaries())), *MEASURING_STAGES]
    return {one.name: one for one in (*INPUT_STAGES, *measured, report_stage(measured))}


def version_folders(project: Project, name: str) -> dict[str, Path]:
    """By stage, where each of a version's outputs lies."""
    stages = (one for one in definitions().values() if one.each == "versions")
    return {one.name: project.root / one.out(name) for one in stages}


def run_stage(name: str, key: str, revision: int, progress: Progress) -> Result:
    project = Project.open().up_to_date()
    # Every other command's libraries would take a second to load.
    own = next((one for one in (*INPUT_STAGES, *MEASURING_STAGES) if one.name == name), None)
    stage = own or _of_command(name) or definitions().get(name)
    if not stage or revision > REVISION:
        cause = f"stage `{name}` at revision {revision} is not known to this release"
        raise ProbeError("dvc.yaml", cause, "Upgrade probe-assets.")
    if not project.settings.versions:
        raise ProbeError(PARAMS, "has no versions", "Add one with `probe add`.")
    if stage.each and key not in getattr(project.settings, stage.each):
        raise ProbeError(PARAMS, f"has no `{key}` under `{stage.each}`", "Add it, or correct it.")
    if stage not in INPUT_STAGES:
        forget_runs(project)
    out = project.root / stage.out(key)
    if not (reason := stage.why_idle(project, key)):
        context = Context(project.settings, progress, project.state, replace=True)
        return stage.work(project, key, out, context)
    with writing(out, name, replace=True) as writer:
        if name == "audit":  # A version's history starts with its own failures.
            writer.table("history", read_table(project.result("search", key), "failures"))
        return writer.record(Skipped(kind=name, skipped=reason))


def _of_command(name: str) -> Definition | None:
    command = load_command(name) if name in command_summaries() else None
    return stage_of(command, command.stage) if command and command.stage else None
