"""Asset checks, read from what the stages stored: the data's expectations, and the findings."""

import json
from pathlib import Path
from typing import Any

import dagster as dg

from probe_assets.analysis.guard import OUTCOMES, rejection_folder
from probe_assets.datasets.quality import DATA_DOCS
from probe_assets.pipeline.graph import Stage
from probe_assets.pipeline.orchestration.metadata import describe_result
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.results import typed_result
from probe_assets.pipeline.stages import definitions
from probe_assets.storage.results import read_result

_EXPECTATIONS = "expectations"
_WITH_EXPECTATIONS = ("snapshot", "perturbations", "model", "search", "metamorphic")


def checks_of(stage: Stage, project: Project) -> dict[str, str]:
    """By name, the question that each asks."""
    checks = dict(definitions()[stage.name].checks)
    if stage.name == "model" and project.version(stage.key).is_imported:
        return {}
    if stage.name == "model" and not project.version(stage.key).learns_from_failures:
        checks = {}
    if stage.name in _WITH_EXPECTATIONS:
        checks[_EXPECTATIONS] = "Do its images, boxes and tables meet their expectations?"
    return checks


def evaluate_checks(stage: Stage, project: Project) -> list[dg.AssetCheckResult]:
    return [
        _expectations(read_result(stage.out).get("quality", []), stage.out / DATA_DOCS)
        if name == _EXPECTATIONS
        else _finding(name, stage.out)
        for name in checks_of(stage, project)
    ]


def rejected_check(stage: Stage, project: Project) -> list[dg.AssetCheckResult]:
    """For a stage that failed, the expectations that it broke, if that was why."""
    kind = "version" if stage.name == "model" else stage.name
    folder = rejection_folder(project.state, kind, stage.key)
    if _EXPECTATIONS not in checks_of(stage, project) or not (folder / OUTCOMES).exists():
        return []
    return [_expectations(json.loads((folder / OUTCOMES).read_bytes()), folder)]


def _finding(name: str, folder: Path) -> dg.AssetCheckResult:
    """A result with no verdict of its own passes only if it finds all well."""
    result = typed_result(folder)
    tone = result.finding.tone if result.finding else "unknown"
    is_error = tone == "bad" or result.exit_status() != 0
    return dg.AssetCheckResult(
        check_name=name,
        passed=getattr(result, "passed", tone == "good"),
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        metadata=describe_result(folder),
    )


def _expectations(outcomes: list[dict[str, Any]], data_docs: Path) -> dg.AssetCheckResult:
    broken = [outcome for outcome in outcomes if not outcome["passed"]]
    is_fatal = any(outcome["fatal"] for outcome in broken)
    return dg.AssetCheckResult(
        check_name=_EXPECTATIONS,
        passed=bool(outcomes) and not broken,
        severity=dg.AssetCheckSeverity.ERROR if is_fatal else dg.AssetCheckSeverity.WARN,
        metadata={
            "rules": len(outcomes),
            "broken": dg.MetadataValue.json(broken),
            "data_docs": dg.MetadataValue.path(data_docs / "index.html"),
        },
    )
