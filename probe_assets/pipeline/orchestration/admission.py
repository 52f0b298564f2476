"""The jobs for what arrives in `inbox/`: gate a checkpoint, and measure the drift of frames."""

import shutil
import zipfile
from pathlib import Path

import dagster as dg
from pydantic import Field

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import file_digest
from probe_assets.core.progress import Progress
from probe_assets.datasets.file_names import is_image
from probe_assets.datasets.formats.archive import is_archive
from probe_assets.datasets.formats.video import VIDEO_SUFFIXES
from probe_assets.pipeline.new_images import name_after
from probe_assets.pipeline.new_version import NewVersion
from probe_assets.pipeline.orchestration.liveness import signed_run
from probe_assets.pipeline.orchestration.mirror import run_stages, run_version
from probe_assets.pipeline.params import add_images, add_version, remove_version
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.results import typed_result, version_summaries, why_not_passed
from probe_assets.pipeline.tools import ReproFailedError, reproduce
from probe_assets.settings.names import NONE

RELOAD = "Reload the definitions to see its assets."


class Arrival(dg.Config):
    file: str = Field(description="Its name in inbox/.")


def loose_images(inbox: Path) -> list[Path]:
    return sorted(filter(is_image, inbox.glob("[!.]*")))


def refusal_of(path: Path) -> ProbeError | None:
    if path.suffix.lower() == ".pt":
        refusal = ProbeError(path.name, "is cut off, or is no checkpoint", "Copy it again.")
        return None if zipfile.is_zipfile(path) else refusal
    if path.is_dir() or is_archive(path) or path.suffix.lower() in VIDEO_SUFFIXES:
        return None
    return ProbeError(path.name, "is neither a .pt checkpoint nor frames", "Take it out.")


def checkpoint_job(root: Path) -> dg.JobDefinition:
    @dg.op
    def admit(context: dg.OpExecutionContext, config: Arrival) -> None:
        with signed_run(context):
            name = _import(Project.open(root), config.file, context)
            run_version(root, name, context)
        project = Project.open(root)
        if why_not_passed(project, name):
            headline = typed_result(project.result("gate", name)).headline()
            raise dg.Failure("\n".join([f"{name}:", *headline]))
        context.log.info(f"{name} passed the gate. {RELOAD}")

    @dg.job(executor_def=dg.in_process_executor)
    def admit_checkpoint() -> None:
        """Add a checkpoint from inbox/ to params.yaml as a version, probe it and gate it."""
        admit()

    return admit_checkpoint


def frames_job(root: Path) -> dg.JobDefinition:
    @dg.op
    def measure(context: dg.OpExecutionContext, config: Arrival) -> None:
        project = Project.open(root)
        source, versions = project.inbox / config.file, project.settings.active_versions
        if source == project.inbox:  # It holds other things too.
            shutil.rmtree(source := project.state / "inbox", ignore_errors=True)
            source.mkdir(parents=True)
            for image in loose_images(project.inbox):
                shutil.copy(image, source)
        with signed_run(context):
            if refusal := refusal_of(source):
                raise refusal
            (name,) = add_images(root, source, {}, Progress())
            run_stages(root, [f"drift@{version}" for version in versions], context)
        for version in versions:
            headline = typed_result(project.result("drift", version) / name).headline()
            context.log.info("\n".join([f"{name} on {version}:", *headline]))
        context.log.info(f"{name} is added. {RELOAD}")

    @dg.job(executor_def=dg.in_process_executor)
    def admit_frames() -> None:
        """Add frames from inbox/ to params.yaml, and measure their drift on each version."""
        measure()

    return admit_frames


def _import(project: Project, file_name: str, context: dg.OpExecutionContext) -> str:
    """Each step may be repeated, so a run that was cut short can simply be run again."""
    root, settings, file = project.root, project.settings, project.inbox / file_name
    if refusal := refusal_of(file):
        raise refusal
    sha256 = file_digest(file)
    for name, version in version_summaries(project).items():
        if version.get("version", {}).get("sha256") == sha256:
            return name
    name = f"{name_after(file) or 'checkpoint'}-{sha256[:6]}"
    if name not in settings.versions:
        # A checkpoint that has not passed must not become what the next is compared with.
        active = settings.active_versions
        passed = [active[0], *(one for one in active if not why_not_passed(project, one))]
        parent = passed[-1] if settings.gate.baseline == NONE else settings.gate.baseline
        add_version(root, NewVersion(name, parent, file), Progress())
    try:
        reproduce(root, [f"model@{name}"], context.log.info)
    except ReproFailedError as error:
        if error.address == f"model@{name}":
            remove_version(root, name)  # A file that cannot be loaded must not stall the project.
        raise
    return name
