"""Dagster assets that mirror DVC's stages. DVC decides what is stale, and does the running."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from probe_assets.core.store import SUMMARY
from probe_assets.datasets.quality import DATA_DOCS
from probe_assets.pipeline.graph import Stage, StageFailedError, read_stages, reproduce
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages import REVISION
from probe_assets.report.headlines import headline
from probe_assets.workflows.guard import OUTCOMES, rejection_folder

_CHECK = "expectations"
_GUARDED = {
    "snapshot": "snapshot",
    "perturbations": "perturbations",
    "model": "version",
    "search": "search",
    "metamorphic": "metamorphic",
}
"""The stages that have Great Expectations suites, and the kind of result that each writes."""


def build_definitions(root: Path) -> dg.Definitions:
    project = Project.open(root.resolve())
    stages = read_stages(project.root)
    jobs = [
        dg.define_asset_job(
            f"version_{_identifier(name)}",
            dg.AssetSelection.groups(_identifier(name)).upstream(),
            description=f"Everything for {name}, and what that needs.",
        )
        for name in project.settings.versions
    ]
    # One step at a time: DVC locks the project while a stage runs.
    assets = [_asset(stage, project) for stage in stages]
    return dg.Definitions(assets=assets, jobs=jobs, executor=dg.in_process_executor)


def _asset(stage: Stage, project: Project) -> dg.AssetsDefinition:
    key = _asset_key(stage.address)
    is_guarded = _is_guarded(stage, project)

    @dg.asset(
        key=key,
        deps=[_asset_key(address) for address in stage.upstream],
        group_name="datasets" if stage.name == "snapshot" else _identifier(stage.key or "project"),
        description=stage.description,
        code_version=str(REVISION),
        kinds={"dvc"},
        check_specs=[dg.AssetCheckSpec(_CHECK, asset=key)] if is_guarded else None,
    )
    def materialise(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            dvc_hash = reproduce(project.root, stage, context.log.info)
        except StageFailedError as error:
            rejected = rejection_folder(project.state, _GUARDED.get(stage.name, ""), stage.key)
            if is_guarded and (rejected / OUTCOMES).exists():
                yield _check_result(json.loads((rejected / OUTCOMES).read_bytes()), rejected)
            raise dg.Failure(str(error)) from None
        summary = json.loads((stage.out / SUMMARY).read_bytes())
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(dvc_hash), metadata=_metadata(summary, stage.out)
        )
        if is_guarded:
            yield _check_result(summary.get("quality", []), stage.out / DATA_DOCS)

    return materialise


def _is_guarded(stage: Stage, project: Project) -> bool:
    if stage.name == "perturbations":
        return project.version(stage.key).learns_from_failures
    if stage.name == "model":
        return not project.version(stage.key).is_imported
    return stage.name in _GUARDED


def _metadata(summary: dict[str, Any], out: Path) -> dict[str, Any]:
    numbers = {name: value for name, value in summary.items() if type(value) in (int, float)}
    del numbers["format_version"]
    page = out / "report.html"
    return {
        "headline": dg.MetadataValue.text("\n".join(headline(summary))),
        **numbers,
        "path": dg.MetadataValue.path(page if page.exists() else out),
    }


def _check_result(outcomes: list[dict[str, Any]], data_docs: Path) -> dg.AssetCheckResult:
    broken = [outcome for outcome in outcomes if not outcome["passed"]]
    is_fatal = any(outcome["fatal"] for outcome in broken)
    return dg.AssetCheckResult(
        check_name=_CHECK,
        passed=bool(outcomes) and not broken,
        severity=dg.AssetCheckSeverity.ERROR if is_fatal else dg.AssetCheckSeverity.WARN,
        metadata={
            "rules": len(outcomes),
            "broken": dg.MetadataValue.json(broken),
            "data_docs": dg.MetadataValue.path(data_docs / "index.html"),
        },
    )


def _asset_key(address: str) -> dg.AssetKey:
    """`search@v1` is `v1/search`."""
    return dg.AssetKey(address.split("@")[::-1])


def _identifier(name: str) -> str:
    return name.replace("-", "_")
