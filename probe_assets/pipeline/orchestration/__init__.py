"""Dagster's view of a project. DVC decides what is stale, and does the running."""

from pathlib import Path

import dagster as dg

from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.orchestration.assets import stage_asset, version_job
from probe_assets.pipeline.orchestration.inbox import admission_job, inbox_sensor
from probe_assets.pipeline.orchestration.mirror import mirror_sensor
from probe_assets.pipeline.project import Project


def build_definitions(root: Path) -> dg.Definitions:
    project = Project.open(root.resolve())
    admission = admission_job(project.root)
    return dg.Definitions(
        assets=[stage_asset(stage, project) for stage in read_stages(project.root)],
        jobs=[*map(version_job, project.settings.active_versions), admission],
        sensors=[mirror_sensor(project.root), inbox_sensor(project, admission)],
        executor=dg.in_process_executor,  # One step at a time: DVC locks what a stage uses.
    )
