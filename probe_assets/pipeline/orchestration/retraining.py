"""The job that starts the next turn of the loop."""

from itertools import count

import dagster as dg

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.pipeline.orchestration.liveness import sign_run
from probe_assets.pipeline.orchestration.mirror import run_version
from probe_assets.pipeline.params import NewVersion, add_version
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.pipeline.tools import ReproFailedError
from probe_assets.report.headlines import headline
from probe_assets.settings.project import WEIGHTS
from probe_assets.storage.results import read_summary


class Child(dg.Config):
    name: str
    parent: str


def retraining_job(project: Project) -> dg.JobDefinition:
    @dg.op
    def retrain(context: dg.OpExecutionContext, config: Child) -> None:
        sign_run(context.instance, context.run.run_id)
        try:
            _add_once(Project.open(project.root), config)
            run_version(project.root, config.name, context)
        except (ProbeError, ReproFailedError) as error:
            raise dg.Failure(str(error)) from None
        for kind in ("audit", "gate"):
            summary = read_summary(project.result(kind, config.name), kind)
            context.log.info("\n".join(headline(summary)))
        context.log.info(f"{config.name} is finished. Reload the definitions to see its assets.")

    # The names stand in the run's config, so running it again finishes the same child.
    @dg.job(
        executor_def=dg.in_process_executor, config=dg.RunConfig({"retrain": _next_child(project)})
    )
    def retrain_next() -> None:
        """Add a child of a version, retrain it on that version's failures, audit it and gate it."""
        retrain()

    return retrain_next


def _next_child(project: Project) -> Child:
    versions, active = project.settings.versions, project.settings.active_versions
    free = (name for n in count(len(versions) + 1) if (name := f"v{n}") not in versions)
    trainable = [name for name in active if versions[name].weights_file == WEIGHTS]
    return Child(name=next(free), parent=["", *(trainable or active)][-1])


def _add_once(project: Project, child: Child) -> None:
    version = project.settings.versions.get(child.name)
    if version is None:
        add_version(project.root, NewVersion(child.name, child.parent), Progress())
    elif version.parent != child.parent or not version.learns_from_failures:
        cause = f"`{child.name}` is taken, and is no retrain of `{child.parent}`"
        raise ProbeError(project.root / PARAMS, cause, "Choose another name.")
