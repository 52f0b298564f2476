"""Keep Dagster's record equal to DVC's: what is up to date, and what no longer is."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import dagster as dg

from probe_assets.core.identity import digest
from probe_assets.pipeline.graph import Stage, read_stages
from probe_assets.pipeline.orchestration.assets import asset_key
from probe_assets.pipeline.orchestration.checks import checks_of, evaluate_checks
from probe_assets.pipeline.orchestration.liveness import live_runs
from probe_assets.pipeline.orchestration.metadata import describe_result
from probe_assets.pipeline.orchestration.nodes import Node, read_nodes
from probe_assets.pipeline.project import DVC_FILE, LOCK, PARAMS, WAIVERS, Project
from probe_assets.pipeline.tools import reproduce

SENSOR_SECONDS = 10
_SECONDS_BETWEEN_FULL_CHECKS = 300
_WATCHED = (PARAMS, WAIVERS, DVC_FILE, LOCK, "data/*/*", "models/*/*", "results/*/*/*")
_CODE_VERSION = "dagster/code_version"
_STALE = {"verdict": "stale", "headline": "DVC calls this stale. Materialise it, or `dvc repro`."}

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation


def mirror_sensor(root: Path) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=SENSOR_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def dvc_results(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Records what DVC has brought up to date outside Dagster, and what it calls stale."""
        instance = context.instance
        if live_runs(instance):
            return dg.SkipReason("A run is in progress, and reports for itself.")
        files = sorted(file for pattern in _WATCHED for file in root.glob(pattern))
        cursor = digest(
            [(str(file), file.lstat().st_mtime_ns) for file in files],
            [(run.run_id, run.status.value) for run in instance.get_runs(limit=1)],
            sorted(map(str, instance.get_asset_keys())),
            time.time() // _SECONDS_BETWEEN_FULL_CHECKS,
        )
        if cursor == context.cursor:
            return dg.SkipReason("Nothing has changed.")
        return dg.SensorResult(asset_events=[*unreported(root, instance)], cursor=cursor)

    return dvc_results


def run_stages(root: Path, addresses: Sequence[str], context: dg.OpExecutionContext) -> None:
    """For stages that were added during the run, and so have no assets yet."""
    reproduce(root, addresses, context.log.info)
    for event in unreported(root, context.instance):
        context.instance.report_runless_asset_event(event)


def run_version(root: Path, name: str, context: dg.OpExecutionContext) -> None:
    stages = read_stages(Project.open(root))
    run_stages(root, [stage.address for stage in stages if stage.version == name], context)


def unreported(root: Path, instance: dg.DagsterInstance) -> Iterator[Event]:
    project = Project.open(root)
    nodes = read_nodes(project, check=True)
    for node in nodes.values():
        stage, key = node.stage, asset_key(node.stage.address)
        event = instance.get_latest_materialization_event(key)
        made = event.asset_materialization if event else None
        recorded, tags = dict(made.tags or {}) if made else {}, _version_tags(node, nodes)
        if stage.is_stale:
            if made and recorded.get(_CODE_VERSION) != "stale":
                yield from _withdrawn(stage, project, tags)
            continue
        is_new = any(recorded.get(name) != tags[name] for name in tags if "pointer" not in name)
        if is_new:
            yield dg.AssetMaterialization(key, metadata=describe_result(stage.out), tags=tags)
        if is_new or _has_unanswered_check(stage, project, instance):
            for check in evaluate_checks(stage, project):
                name, severity = str(check.check_name), check.severity
                yield dg.AssetCheckEvaluation(
                    key, name, check.passed, check.metadata, severity=severity
                )


def _withdrawn(stage: Stage, project: Project, tags: Mapping[str, str]) -> Iterator[Event]:
    """Dagster has no event for going stale. It shows another code version as unsynced."""
    key, warning = asset_key(stage.address), dg.AssetCheckSeverity.WARN
    metadata = {name: dg.MetadataValue.text(text) for name, text in _STALE.items()}
    yield dg.AssetMaterialization(key, metadata=metadata, tags={**tags, _CODE_VERSION: "stale"})
    for name in checks_of(stage, project):
        yield dg.AssetCheckEvaluation(key, name, False, metadata, severity=warning)


def _has_unanswered_check(stage: Stage, project: Project, instance: dg.DagsterInstance) -> bool:
    """A cancelled run leaves its checks as planned, which Dagster shows as skipped."""
    keys = (dg.AssetCheckKey(asset_key(stage.address), name) for name in checks_of(stage, project))
    records = map(instance.get_latest_asset_check_evaluation_record, keys)
    return any(record is None or record.status.value == "PLANNED" for record in records)


def _version_tags(node: Node, nodes: Mapping[str, Node]) -> dict[str, str]:
    parents = {asset_key(one).to_user_string(): nodes[one].data_version for one in node.parents}
    return {
        "dagster/data_version": node.data_version,
        _CODE_VERSION: node.stage.recipe,
        **{f"dagster/input_data_version/{path}": version for path, version in parents.items()},
        # Without these, Dagster does not trust the versions above, and shows the asset as stale.
        **{f"dagster/input_event_pointer/{path}": "NULL" for path in parents},
        "dagster/data_version_is_user_provided": "true",
    }
