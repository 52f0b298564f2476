"""Asset checks, read from what the stages stored: the data's expectations, and the gate."""

import json
from pathlib import Path
from typing import Any

import dagster as dg

from probe_assets.analysis.guard import OUTCOMES, rejection_folder
from probe_assets.datasets.quality import DATA_DOCS
from probe_assets.gate.outcomes import PASSED
from probe_assets.pipeline.graph import Stage
from probe_assets.pipeline.orchestration.metadata import as_table
from probe_assets.pipeline.project import Project
from probe_assets.report.gate_outputs import checks_table
from probe_assets.report.headlines import headline
from probe_assets.storage.results import Summary, read_result

_EXPECTATIONS, _NO_REGRESSION = "expectations", "no_regression"
_KEEPS_CLEAN_ACCURACY = "keeps_clean_accuracy"


def check_names(stage: Stage, project: Project) -> list[str]:
    match stage.name:
        case "gate":
            return [_NO_REGRESSION]
        case "model" if project.version(stage.key).learns_from_failures:
            return [_EXPECTATIONS, _KEEPS_CLEAN_ACCURACY]
        case "model" if not project.version(stage.key).is_imported:
            return [_EXPECTATIONS]
        case "snapshot" | "perturbations" | "search" | "metamorphic":
            return [_EXPECTATIONS]
    return []


def evaluate_checks(stage: Stage, project: Project) -> list[dg.AssetCheckResult]:
    summary, names, results = read_result(stage.out), check_names(stage, project), []
    if _EXPECTATIONS in names:
        results.append(_expectations(summary.get("quality", []), stage.out / DATA_DOCS))
    if _NO_REGRESSION in names:
        results.append(_gate(summary))
    if _KEEPS_CLEAN_ACCURACY in names:
        results.append(_clean_accuracy(summary))
    return results


def rejected_check(stage: Stage, project: Project) -> list[dg.AssetCheckResult]:
    """For a stage that failed, the expectations that it broke, if that was why."""
    kind = "version" if stage.name == "model" else stage.name
    folder = rejection_folder(project.state, kind, stage.key)
    if _EXPECTATIONS not in check_names(stage, project) or not (folder / OUTCOMES).exists():
        return []
    return [_expectations(json.loads((folder / OUTCOMES).read_bytes()), folder)]


def _gate(summary: Summary) -> dg.AssetCheckResult:
    metadata: dict[str, Any] = {"headline": dg.MetadataValue.text("\n".join(headline(summary)))}
    if "checks" in summary:
        metadata["checks"] = as_table(checks_table(summary))
    passed = summary.get("verdict") == PASSED
    return dg.AssetCheckResult(check_name=_NO_REGRESSION, passed=passed, metadata=metadata)


def _clean_accuracy(summary: Summary) -> dg.AssetCheckResult:
    validation = summary.get("validation")
    lines = (
        headline(summary) if validation else ["It was not validated in training. See its audit."]
    )
    return dg.AssetCheckResult(
        check_name=_KEEPS_CLEAN_ACCURACY,
        passed=validation is not None and not validation["loses_clean_accuracy"],
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"headline": dg.MetadataValue.text("\n".join(lines))},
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
