"""Tell Dagster what a `dvc repro` or `dvc pull` outside it has brought up to date."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import dagster as dg

from probe_assets.core.identity import digest
from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.orchestration.assets import asset_key
from probe_assets.pipeline.orchestration.checks import evaluate_checks
from probe_assets.pipeline.orchestration.liveness import live_runs
from probe_assets.pipeline.orchestration.metadata import describe_result
from probe_assets.pipeline.orchestration.nodes import Node, read_nodes
from probe_assets.pipeline.project import PARAMS, VERSION_RESULTS, WAIVERS, Project
from probe_assets.pipeline.tools import reproduce
from probe_assets.storage.results import SUMMARY

SENSOR_SECONDS = 10
_WATCHED = (
    *(PARAMS, WAIVERS, "dvc.yaml", "dvc.lock"),
    *(
        f"{folder}/{SUMMARY}"
        for folder in ("data/snapshots/*", "models/*", "results/*", "results/*/*")
    ),
)

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation


def mirror_sensor(root: Path, nodes: Mapping[str, Node]) -> dg.SensorDefinition:
    # An upgrade may draw other edges though no file has changed.
    edges = [(address, node.parents) for address, node in nodes.items()]

    @dg.sensor(
        minimum_interval_seconds=SENSOR_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def dvc_results(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Records the stages that DVC has brought up to date outside Dagster."""
        if live_runs(context.instance):
            return dg.SkipReason("A run is in progress, and reports for itself.")
        files = sorted(file for pattern in _WATCHED for file in root.glob(pattern))
        cursor = digest(edges, [(str(file), file.stat().st_mtime_ns) for file in files])
        if cursor == context.cursor:
            return dg.SkipReason("Nothing has changed.")
        return dg.SensorResult(asset_events=[*unreported(root, context.instance)], cursor=cursor)

    return dvc_results


def run_version(root: Path, name: str, context: dg.OpExecutionContext) -> None:
    """For a version that was added during the run, and so has no assets yet."""
    own = [one for one in read_stages(root) if one.key == name and one.name in VERSION_RESULTS]
    reproduce(root, [stage.address for stage in own], context.log.info)
    for event in unreported(root, context.instance):
        context.instance.report_runless_asset_event(event)


def unreported(root: Path, instance: dg.DagsterInstance) -> Iterator[Event]:
    project = Project.open(root)
    nodes = read_nodes(project, check=True)
    for node in nodes.values():
        stage = node.stage
        key, versions = asset_key(stage.address), _version_tags(node, nodes)
        if stage.is_stale or versions.items() <= _latest_tags(key, instance).items():
            continue
        # Without these, Dagster does not trust the versions above, and shows the asset as stale.
        pointers = {f"dagster/input_event_pointer/{_path(one)}": "NULL" for one in node.parents}
        tags = versions | pointers | {"dagster/data_version_is_user_provided": "true"}
        yield dg.AssetMaterialization(key, metadata=describe_result(stage.out), tags=tags)
        for check in evaluate_checks(stage, project):
            yield dg.AssetCheckEvaluation(
                key, str(check.check_name), check.passed, check.metadata, severity=check.severity
            )


def _version_tags(node: Node, nodes: Mapping[str, Node]) -> dict[str, str]:
    return {
        "dagster/data_version": node.data_version,
        "dagster/code_version": node.stage.recipe,
        **{f"dagster/input_data_version/{_path(p)}": nodes[p].data_version for p in node.parents},
    }


def _latest_tags(key: dg.AssetKey, instance: dg.DagsterInstance) -> dict[str, str]:
    event = instance.get_latest_materialization_event(key)
    made = event.asset_materialization if event else None
    return dict(made.tags or {}) if made else {}


def _path(address: str) -> str:
    return asset_key(address).to_user_string()
