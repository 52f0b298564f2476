"""The commands that read a project's results: `probe report`, `replay` and `history`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import real_path
from probe_assets.core.plugins import is_plugin
from probe_assets.core.progress import Progress
from probe_assets.detectors.hub import needs_download
from probe_assets.execution.context import Context
from probe_assets.overview.result import Results
from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.inputs import located, resolve_model
from probe_assets.pipeline.project import PARAMS, PULL_OR_REPRO, Project
from probe_assets.pipeline.results import version_summaries
from probe_assets.settings.files import load_settings, modernised, override
from probe_assets.storage.records import Result
from probe_assets.workflows.cases import cases
from probe_assets.workflows.overview import overview
from probe_assets.workflows.replay import ReplayTarget, StoredFailure, find_failure, replay

_CATALOGUES = ("search", "metamorphic", "perturbations", "gate", "audit")


def judging(
    source: Path | Mapping[str, Any] | None,
    progress: Progress,
    project: Project | None = None,
    *,
    trust: bool = False,
    replace: bool = False,
) -> Context:
    """For a command that only judges given images: with the given settings, or the project's."""
    used = ("model", "verdicts") if source else None
    source = source or (project.root / PARAMS if project else None)
    settings = load_settings(source, {"model.trust": trust or None}, progress, used)
    return Context(settings, progress, project.state if project else None, replace=replace)


def finished_results(project: Project) -> Results:
    folders = project.result(""), project.snapshot(""), project.model("")
    return Results(version_summaries(project), *folders)


def report(root: Path, out: Path, replace: bool = False) -> Result:
    return overview(finished_results(Project.open(root)), out, replace=replace)


def replay_failure(
    failure_id: str,
    result: Path | None,
    models: Sequence[str],
    data: Path | None,
    out: Path,
    context: Context,
) -> Result:
    """Whatever is not given is taken from the result that holds the failure."""
    failure = find_failure(failure_id, [located(result)] if result else _catalogues(Project.open()))
    targets = {name: ReplayTarget(resolve_model(name)) for name in models} or {
        model.name: ReplayTarget(real_path(model.name)) for model in failure.models
    }
    # A result may come from anywhere, so it must not decide what is imported or downloaded.
    if not models and any(is_plugin(name) for name in targets):
        raise ProbeError(failure_id, "was found on a Python model", "Name it with --model.")
    if not models and (absent := next(filter(needs_download, map(real_path, targets)), None)):
        cause = f"was found on {absent}, which is not on this machine"
        raise ProbeError(failure_id, cause, "Name it with --model to download it.")
    data = located(data) if data else failure.data
    return replay(failure, targets, data, located(out), _as_recorded(failure, context))


def history(project: Project, failure_id: str, out: Path, context: Context) -> Result:
    failure = find_failure(failure_id, _catalogues(project))
    data, datasets = project.root / failure.data, [*project.settings.datasets]
    later = [] if "data" in failure.row else datasets[datasets.index(data.name) + 1 :]
    targets = {
        name: ReplayTarget(
            model, project.data(name) if project.version(name).dataset in later else None
        )
        for name, model in _finished_models(project).items()
    }
    return replay(failure, targets, data, out, context)


def case_states(
    project: Project, out: Path, context: Context, case_data: Sequence[Path] = ()
) -> Result:
    case_data = case_data or own_cases(project)
    if not (models := _finished_models(project)):
        raise ProbeError(project.model(""), "holds no finished version", PULL_OR_REPRO)
    return cases(models, case_data, out, context)


def own_cases(project: Project) -> list[Path]:
    if not project.settings.cases:
        remedy = "Add some with `probe cases add DATA`."
        raise ProbeError(project.root / PARAMS, "has no field cases", remedy)
    return project.case_sets(project.settings.cases)


def _finished_models(project: Project) -> dict[str, Path]:
    """Only a file is kept in the project, so any other archived model may be gone."""
    active = project.settings.active_versions
    return {
        name: model_of(project, name)
        for name, one in project.settings.versions.items()
        if project.model(name).exists() and (one.weights_file or name in active)
    }


def _catalogues(project: Project) -> list[Path]:
    results = [project.result(kind, v) for kind in _CATALOGUES for v in project.settings.versions]
    earlier = sorted(project.earlier_results.glob("*/*/"))
    return [*results, project.result("cases"), project.root / "probe-cases", *earlier]


def _as_recorded(failure: StoredFailure, context: Context) -> Context:
    """The result's image size and thresholds, unless others were asked for; never its trust."""
    recorded, settings = modernised(failure.origin.settings, Progress()), context.settings
    for section in ("model", "verdicts"):
        asked = getattr(settings, section).model_dump(exclude_defaults=True)
        usable = {key: value for key, value in recorded[section].items() if key != "trust"}
        settings = override(settings, section, usable | asked)
    return Context(settings, context.progress, replace=context.replace)
