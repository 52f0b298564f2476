"""The commands that read a project's results: `probe report`, `replay` and `history`."""

from collections.abc import Sequence
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.plugins import is_plugin
from probe_assets.detectors.hub import needs_download
from probe_assets.execution.context import Context
from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.inputs import resolve_model
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.status import version_summaries
from probe_assets.settings.files import override
from probe_assets.storage.results import Summary
from probe_assets.workflows.overview import Results, overview
from probe_assets.workflows.replay import ReplayTarget, StoredFailure, find_failure, replay

_CATALOGUES = ("search", "metamorphic", "perturbations", "gate", "audit")


def finished_results(project: Project) -> Results:
    return Results(version_summaries(project), project.result(""), project.snapshot(""))


def report(root: Path, out: Path) -> Summary:
    return overview(finished_results(Project.open(root)), out)


def replay_failure(
    failure_id: str,
    result: Path | None,
    models: Sequence[str],
    data: Path | None,
    out: Path,
    context: Context,
) -> Summary:
    """Whatever is not given is taken from the result that holds the failure."""
    failure = find_failure(failure_id, [result] if result else _catalogues(Project.open()))
    targets = {name: ReplayTarget(resolve_model(name)) for name in models} or {
        model["name"]: ReplayTarget(model["name"]) for model in failure.models
    }
    # A result may come from anywhere, so it must not decide what is imported or downloaded.
    if not models and any(is_plugin(name) for name in targets):
        raise ProbeError(failure_id, "was found on a Python model", "Name it with --model.")
    if not models and (absent := next(filter(needs_download, targets), None)):
        cause = f"was found on {absent}, which is not on this machine"
        raise ProbeError(failure_id, cause, "Name it with --model to download it.")
    data = data or Path(failure.summary["data"]["name"])
    return replay(failure, targets, data, out, _as_recorded(failure, context))


def history(project: Project, failure_id: str, out: Path, context: Context) -> Summary:
    failure = find_failure(failure_id, _catalogues(project))
    data, datasets = project.root / failure.summary["data"]["name"], [*project.settings.datasets]
    later = datasets[datasets.index(data.name) + 1 :]
    active = project.settings.active_versions
    targets = {
        name: ReplayTarget(
            model_of(project, name), project.data(name) if one.dataset in later else None
        )
        for name, one in project.settings.versions.items()
        # Only a file is kept in the project, so any other archived model may be gone.
        if project.model(name).exists() and (one.weights_file or name in active)
    }
    return replay(failure, targets, data, out, context)


def _catalogues(project: Project) -> list[Path]:
    return [project.result(kind, v) for kind in _CATALOGUES for v in project.settings.versions]


def _as_recorded(failure: StoredFailure, context: Context) -> Context:
    """The result's image size and thresholds, unless others were asked for; never its trust."""
    recorded, settings = failure.summary["settings"], context.settings
    for section in ("model", "verdicts"):
        asked = getattr(settings, section).model_dump(exclude_defaults=True)
        usable = {key: value for key, value in recorded[section].items() if key != "trust"}
        settings = override(settings, section, usable | asked)
    return Context(settings, context.progress)
