"""The job that starts the next turn of the loop."""

from itertools import count
from pathlib import Path

import dagster as dg

from probe_assets.core.progress import Progress
from probe_assets.pipeline.new_version import NewVersion
from probe_assets.pipeline.orchestration.admission import RELOAD
from probe_assets.pipeline.orchestration.liveness import signed_run
from probe_assets.pipeline.orchestration.mirror import run_version
from probe_assets.pipeline.params import add_once
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.pipeline.results import typed_result
from probe_assets.settings.project import WEIGHTS


def retraining_job(project: Project) -> dg.JobDefinition:
    settings, versions = project.settings, project.settings.versions
    free = (name for n in count(len(versions) + 1) if (name := f"v{n}") not in versions)
    trainable = [
        name for name in settings.active_versions if versions[name].weights_file == WEIGHTS
    ]
    fields = {
        "name": dg.Field(str, description="The child's name. It is added to params.yaml."),
        "parent": dg.Field(
            dg.Enum("Version", [*map(dg.EnumValue, versions)]),
            description="The version to retrain. The child takes its settings and its dataset.",
        ),
    }
    if settings.frames:
        choices = dg.Enum("Frames", [*map(dg.EnumValue, settings.frames)])
        fields["frames"] = dg.Field(choices, is_required=False, description="Frames to adapt to.")

    @dg.op(config_schema=fields)
    def retrain(context: dg.OpExecutionContext) -> None:
        name, parent, frames = map(context.op_config.get, ("name", "parent", "frames"))
        child = NewVersion(
            name, parent, frames=frames and Path(frames), inherits=True, parent_wins=True
        )
        with signed_run(context):
            add_once(project.root, child, Progress())
            run_version(project.root, name, context)
        for kind in ("audit", "gate"):
            context.log.info("\n".join(typed_result(project.result(kind, name)).headline()))
        context.log.info(f"{name} is finished. {RELOAD}")

    # The names stand in the run's config, so running it again finishes the same child.
    offered = {"name": next(free), "parent": (trainable or settings.active_versions)[-1]}

    @dg.job(
        executor_def=dg.in_process_executor,
        tags={"edits": PARAMS},
        config={"ops": {"retrain": {"config": offered}}},
    )
    def retrain_next() -> None:
        """Edit params.yaml to add a child of a version; then retrain, audit and gate it."""
        retrain()

    return retrain_next
