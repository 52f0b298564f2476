"""A checkpoint that is dropped into `inbox/` becomes a version, and is probed and gated."""

import json
import re
import zipfile
from pathlib import Path

import dagster as dg

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import file_digest
from probe_assets.core.progress import Progress
from probe_assets.gate.outcomes import PASSED
from probe_assets.pipeline.orchestration.liveness import sign_run
from probe_assets.pipeline.orchestration.mirror import SENSOR_SECONDS, run_version
from probe_assets.pipeline.params import NewVersion, add_version, remove_version
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.status import version_summaries
from probe_assets.pipeline.tools import ReproFailedError, reproduce
from probe_assets.report.headlines import headline
from probe_assets.settings.names import NONE
from probe_assets.storage.results import read_summary


class Checkpoint(dg.Config):
    file: str


def inbox_sensor(project: Project, admission: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job=admission,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Takes a .pt file in inbox/ once it is a whole archive, and has stopped changing."""
        before, now, requests = json.loads(context.cursor or "{}"), {}, []
        for file in sorted(project.inbox.glob("[!.]*.pt")):
            stamp = [file.stat().st_size, file.stat().st_mtime_ns]
            last_stamp, is_taken = before.get(file.name, (None, False))
            now[file.name] = stamp, stamp == last_stamp
            if stamp != last_stamp or is_taken:
                continue
            if not zipfile.is_zipfile(file):
                context.log.warning(f"{file.name} is cut off, or is no checkpoint. Copy it again.")
            else:
                config = dg.RunConfig({"admit": Checkpoint(file=file.name)})
                requests.append(dg.RunRequest(run_key=f"{file.name} {stamp}", run_config=config))
        return dg.SensorResult(requests, cursor=json.dumps(now))

    return inbox


def admission_job(root: Path) -> dg.JobDefinition:
    @dg.op
    def admit(context: dg.OpExecutionContext, config: Checkpoint) -> None:
        sign_run(context.instance, context.run.run_id)
        try:
            name = _import(root, Project.open(root).inbox / config.file, context)
            run_version(root, name, context)
        except (ProbeError, ReproFailedError) as error:
            raise dg.Failure(str(error)) from None
        gate = read_summary(Project.open(root).result("gate", name), "gate")
        if gate.get("verdict") != PASSED:
            raise dg.Failure("\n".join([f"{name}:", *headline(gate)]))
        context.log.info(f"{name} passed the gate. Reload the definitions to see its assets.")

    @dg.job(executor_def=dg.in_process_executor)
    def admit_checkpoint() -> None:
        """Add a checkpoint from inbox/ as a version, probe it and gate it."""
        admit()

    return admit_checkpoint


def _import(root: Path, file: Path, context: dg.OpExecutionContext) -> str:
    """Each step may be repeated, so a run that was cut short can simply be run again."""
    project, sha256 = Project.open(root), file_digest(file)
    for name, version in version_summaries(project).items():
        if version.get("version", {}).get("sha256") == sha256:
            return name
    stem = re.sub(r"[^A-Za-z0-9]+", "-", file.stem).strip("-")[:40] or "checkpoint"
    name, settings = f"{stem}-{sha256[:6]}", project.settings
    if name not in settings.versions:
        parent = settings.gate.baseline
        parent = _last_to_pass(project) if parent == NONE else parent
        add_version(root, NewVersion(name, parent, file), Progress())
    try:
        reproduce(root, [f"model@{name}"], context.log.info)
    except ReproFailedError as error:
        if error.address == f"model@{name}":
            remove_version(root, name)  # A file that cannot be loaded must not stall the project.
        raise
    return name


def _last_to_pass(project: Project) -> str:
    """A checkpoint that has not passed the gate must not become what the next is compared with."""
    versions, active = version_summaries(project), project.settings.active_versions
    sound = [
        n
        for n in active
        if not project.baseline_for(n) or versions[n].get("gate", {}).get("verdict") == PASSED
    ]
    return sound[-1] if sound else active[0]
