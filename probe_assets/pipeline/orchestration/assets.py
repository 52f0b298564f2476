"""An asset for each of DVC's stages that has work to do, and a job for each version."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from probe_assets.pipeline.graph import Stage
from probe_assets.pipeline.orchestration.checks import checks_of, evaluate_checks, rejected_check
from probe_assets.pipeline.orchestration.liveness import sign_run
from probe_assets.pipeline.orchestration.metadata import describe_result
from probe_assets.pipeline.orchestration.nodes import Node, read_nodes
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages import definitions
from probe_assets.pipeline.tools import ReproFailedError, reproduce


def asset_key(address: str) -> dg.AssetKey:
    """`search@v1` is `v1/search`."""
    return dg.AssetKey(address.split("@")[::-1])


def version_job(name: str) -> Any:
    return dg.define_asset_job(
        f"version_{_identifier(name)}",
        dg.AssetSelection.groups(_identifier(name)).upstream(),
        description=f"Everything for {name}, and what that needs.",
    )


def stage_asset(node: Node, project: Project) -> dg.AssetsDefinition:
    stage = node.stage
    key, checks = asset_key(stage.address), checks_of(stage, project)

    @dg.asset(
        key=key,
        deps=[asset_key(address) for address in node.parents],
        group_name=_identifier(stage.version or ("datasets" if stage.key else "project")),
        description=_description(stage, project),
        code_version=stage.recipe,
        kinds={"dvc"},
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=asks) for name, asks in checks.items()
        ],
    )
    def materialise(context: dg.AssetExecutionContext) -> Iterator[Any]:
        sign_run(context.instance, context.run.run_id)
        try:
            reproduce(project.root, [stage.address, *node.idle_followers], context.log.info)
        except ReproFailedError as error:
            yield from rejected_check(stage, project)
            raise dg.Failure(str(error)) from None
        made = read_nodes(Project.open(project.root))[stage.address]
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(made.data_version),
            metadata=describe_result(stage.out),
            check_results=evaluate_checks(stage, project),
        )

    return materialise


def _description(stage: Stage, project: Project) -> str:
    subject = stage.key
    if stage.name == "gate":
        subject += f" against {project.baseline_for(stage.key)}"
    elif stage.name == "audit":
        subject += f" against {project.version(stage.key).parent}"
    return f"{subject}: " * bool(subject) + definitions()[stage.name].description


def _identifier(name: str) -> str:
    return name.replace("-", "_")
