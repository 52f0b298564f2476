"""`probe loop`: retrain, audit and gate one generation after another, while that helps."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from probe_assets.analysis.audit import BETTER, WORSE, finding
from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import require
from probe_assets.core.progress import Progress
from probe_assets.gate.outcomes import FAILED
from probe_assets.pipeline.params import NewVersion, add_version
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.pipeline.tools import ReproFailedError, reproduce
from probe_assets.settings.command import PARENT
from probe_assets.settings.project import (
    PerturbationSettings,
    RetrainSettings,
    TrainingSettings,
    VersionSettings,
)
from probe_assets.storage.results import Summary, read_summary


def run_loop(
    root: Path,
    start: str,
    generations: int,
    wanted: RetrainSettings | None,
    progress: Progress,
    log: Callable[[str], None],
) -> Summary:
    """Names follow from `start`, so a loop that is run again finds its finished generations."""
    require("dvc", "a project")
    if generations < 1:
        raise ProbeError("--generations", f"is {generations}", "Ask for 1 or more.")
    project = Project.open(root)
    entry = _entry(project.version(start), wanted or project.settings.retrain)
    best, made, stopped = start, [], None
    for number in range(1, generations + 1):
        name = f"{start}-g{number}"
        if not (known := project.settings.versions.get(name)):
            add_version(root, NewVersion(name, parent=best, entry=entry), progress)
        elif known.parent != best:
            cause = f"`{name}` is taken, by a version that is not a child of {best}"
            raise ProbeError(root / PARAMS, cause, f"Run `probe remove {name}`, or rename it.")
        try:
            reproduce(root, [f"gate@{name}"], log)
        except ReproFailedError as error:
            cause = f"stopped at {error.address or 'DVC'} ({error})"
            raise ProbeError(name, cause, "Mend that, and run the loop again.") from error
        made.append(_generation(project, name))
        if stopped := _reason_to_stop(made[-1]):
            break
        best = name
    return {
        "kind": "loop",
        "start": start,
        "generations": made,
        "stopped": stopped or "limit",
        "best": best,
    }


def _entry(start: VersionSettings, wanted: RetrainSettings) -> dict[str, Any]:
    """The start's own recipe, where it has one, under whatever `retrain` sets."""
    recipe = {"training", "perturbations", "command"} if start.learns_from_failures else set()
    entry = start.model_dump(mode="json", include=recipe, exclude_unset=True, exclude_none=True)
    given = wanted.model_dump(mode="json", exclude_unset=True)
    for section, form in (("training", TrainingSettings), ("perturbations", PerturbationSettings)):
        if keys := {key: given[key] for key in given if key in form.model_fields}:
            entry[section] = entry.get(section, {}) | keys
    if controls := given.get("controls"):
        entry["controls"] = controls
    if command := wanted.command or (start.command if PARENT in (start.command or "") else None):
        entry["command"] = command
    if "command" in entry:
        entry.pop("training", None)
    return entry


def _generation(project: Project, name: str) -> Summary:
    fresh = read_summary(project.result("audit", name), "audit")["fresh_search"]
    validation = read_summary(project.model(name), "version").get("validation") or {}
    return {
        "version": name,
        "robustness": fresh["new"]["robustness"],
        "gain": fresh["gain"],
        "gain_interval": fresh["gain_interval"],
        "verdict": read_summary(project.result("gate", name), "gate")["verdict"],
        "loses_clean_accuracy": validation.get("loses_clean_accuracy"),
    }


def _reason_to_stop(generation: Summary) -> str | None:
    if generation["verdict"] == FAILED:
        return "gate_failed"
    return {BETTER: None, WORSE: "worse"}.get(finding(generation["gain_interval"]), "no_clear_gain")
