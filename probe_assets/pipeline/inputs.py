"""Resolve a command's arguments: in a project, a version's name stands for its model and data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import real_path
from probe_assets.core.progress import Progress
from probe_assets.execution.context import Context
from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.project import PARAMS, PULL_OR_REPRO, WAIVERS, Project, is_project
from probe_assets.pipeline.stages.sources import SOURCES
from probe_assets.settings.files import load_settings
from probe_assets.workflows.command import Command
from probe_assets.workflows.command.inputs import From, Parameter


def located(path: str | os.PathLike[str]) -> Path:
    """A page's commands name a file outside the working folder without its absolute path."""
    return Path(real_path(path))


def resolve_model(name: str) -> str:
    if not _could_be_a_version(name):
        return real_path(name)
    project = Project.open()
    project.version(name)
    return str(model_of(project, name))


def prepare(
    command: Command[Any],
    given: Mapping[str, Any],
    settings_file: Path | None,
    overrides: Mapping[str, object],
    progress: Progress,
    replace: bool,
) -> tuple[dict[str, Any], Context]:
    """A workflow's arguments and context. Where a version is named, its project fills them in."""
    arguments, versions = dict(given), list[str]()
    for one in command.parameters:
        if one.input and one.input.metavar == "MODEL" and (value := given[one.name]):
            names = [value] if isinstance(value, str) else value
            versions += filter(_could_be_a_version, names)
            models = [*map(resolve_model, names)]
            arguments[one.name] = models[0] if isinstance(value, str) else models
        elif one.source is From.CATALOGUE:
            kind = "perturbations" if given["format"] in ("yolo", "coco") else "search"
            arguments[one.name], arguments["data"] = _resolve_catalogue(
                given[one.name], given["data"], kind
            )
    settings_file = settings_file and located(settings_file)
    used = command.settings if settings_file else None
    if versions:
        project, settings_file = Project.open(), settings_file or Path(PARAMS)
        newest = max(versions, key=[*project.settings.versions].index)
        for one in command.parameters:
            arguments[one.name] = _with_the_projects(one, arguments, given, project, newest)
    for one in command.parameters:
        if one.source is From.DATA and one.default is not None and arguments[one.name] is None:
            raise ProbeError("DATA", "is missing", "Name a dataset after the model.")
    chosen = {key: value for key, value in overrides.items() if value is not False}
    settings = load_settings(settings_file, chosen, progress, used)
    return typed(command, arguments), Context(settings, progress, replace=replace)


def typed(command: Command[Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With each input as the workflow declares it: a path where a path is meant."""
    converted = dict(arguments)
    for one in command.parameters:
        if one.input and one.name in arguments:
            try:
                value = TypeAdapter(one.type).validate_python(arguments[one.name])
            except ValidationError as error:
                cause = f"is {arguments[one.name]!r:.60}"
                raise ProbeError(one.name, cause, f"{error.errors()[0]['msg']}.") from error
            converted[one.name] = _located(value, is_model=one.input.metavar == "MODEL")
    return converted


def _located(value: Any, *, is_model: bool) -> Any:
    match value:
        case Path():
            return located(value)
        case str() if is_model:
            return real_path(value)
        case list() | tuple():
            return [_located(one, is_model=is_model) for one in value]
        case dict():
            return {name: located(path) for name, path in value.items()}
    return value


def _with_the_projects(
    parameter: Parameter,
    arguments: Mapping[str, Any],
    given: Mapping[str, Any],
    project: Project,
    version: str,
) -> Any:
    value = arguments.get(parameter.name, parameter.default)
    match parameter.source:
        case From.DATA:
            return value or project.data(version)
        case From.WAIVERS:
            return value or project.root / WAIVERS
        case From.CASES:
            return [*project.case_sets(project.settings.cases), *value]
        case From.TEST_SETS:
            return SOURCES[From.TEST_SETS].value(project, version) | (value or {})
        case From.FRAMES if value in project.settings.frames and not os.path.exists(value):
            return project.frames(value)
        case From.BASELINE_HISTORY:
            return _history(project, given["baseline"])
    return value


def _history(project: Project, baseline: str) -> Path | None:
    if baseline not in project.settings.versions or not project.version(baseline).has_parent:
        return None
    if not project.history(baseline).exists():
        cause = f"is needed for the failures that `{baseline}` fixed, but is not there"
        raise ProbeError(project.history(baseline), cause, PULL_OR_REPRO)
    return project.history(baseline)


def _resolve_catalogue(name: str, data: Path | None, kind: str) -> tuple[Path, Path | None]:
    """A catalogue and its dataset; a version's name stands for its result of that `kind`."""
    if not os.path.exists(name) and _could_be_a_version(name):
        project = Project.open()
        data, catalogue = data or project.data(name), project.result(kind, name)
        if not catalogue.exists():
            raise ProbeError(catalogue, "is not here yet", PULL_OR_REPRO)
        return catalogue, data
    return Path(name), data


def _could_be_a_version(name: str) -> bool:
    is_bare = not set(name) & set("./\\:") and not os.path.isfile(name)
    return is_bare and is_project(Path())
