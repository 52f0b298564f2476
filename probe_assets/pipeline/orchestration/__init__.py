"""Dagster's view of a project. DVC decides what is stale, and does the running."""

from pathlib import Path

import dagster as dg

from probe_assets.pipeline.orchestration.admission import checkpoint_job, frames_job
from probe_assets.pipeline.orchestration.assets import stage_asset, version_job
from probe_assets.pipeline.orchestration.inbox import inbox_sensor
from probe_assets.pipeline.orchestration.mirror import mirror_sensor
from probe_assets.pipeline.orchestration.nodes import read_nodes
from probe_assets.pipeline.orchestration.retraining import retraining_job
from probe_assets.pipeline.project import Project


def build_definitions(root: Path) -> dg.Definitions:
    project = Project.open(root.resolve()).up_to_date()
    admissions = checkpoint_job(project.root), frames_job(project.root)
    versions = map(version_job, project.settings.active_versions)
    return dg.Definitions(
        assets=[stage_asset(node, project) for node in read_nodes(project).values()],
        jobs=[*versions, retraining_job(project), *admissions],
        sensors=[mirror_sensor(project.root), inbox_sensor(project, *admissions)],
        executor=dg.in_process_executor,  # One step at a time: DVC locks what a stage uses.
    )
