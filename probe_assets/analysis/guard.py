"""Refuse a result that breaks its Great Expectations suites."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.quality import DATA_DOCS, RuleOutcome, Suite, validate
from probe_assets.execution.context import Context
from probe_assets.storage.results import ResultWriter

OUTCOMES = "outcomes.json"


def rejection_folder(state: Path, kind: str, name: str) -> Path:
    return state / "rejected" / kind / name


def guard(
    suites: Sequence[Suite],
    result: ResultWriter,
    out: Path,
    context: Context,
    explanation: ProbeError | None = None,
) -> list[RuleOutcome]:
    """A refused result is never written, so its Data Docs are kept in the project's state."""
    if context.state is None:
        return []
    rejected = rejection_folder(context.state, result.summary["kind"], out.name)
    shutil.rmtree(rejected, ignore_errors=True)
    outcomes = validate(suites, result.folder)
    broken = [outcome for outcome in outcomes if outcome.fatal and not outcome.passed]
    if not broken:
        return outcomes
    shutil.copytree(result.folder / DATA_DOCS, rejected)
    (rejected / OUTCOMES).write_text(json.dumps([outcome.model_dump() for outcome in outcomes]))
    error = explanation or ProbeError(out, f"breaks the rule “{broken[0].rule}”", "Mend the data.")
    raise ProbeError(error.where, error.cause, f"{error.remedy} See {rejected / 'index.html'}.")
