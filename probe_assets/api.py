"""A function for each command. Each returns what the command prints with `--json`.

`settings` is a YAML file, or a mapping, with the keys of `params.yaml`. Bad input raises
`ProbeError`, and the commands' notes are logged to the `probe_assets` logger.
"""

import inspect
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probe_assets.catalogue.reading import Catalogue
from probe_assets.core.progress import Progress
from probe_assets.execution.context import Context
from probe_assets.pipeline import (
    case_sets,
    loop,
    mlflow_log,
    new_cases,
    params,
    reporting,
    scaffold,
    status,
    upgrade,
)
from probe_assets.pipeline.github import init_with_workflow
from probe_assets.pipeline.inputs import located, typed
from probe_assets.pipeline.new_version import NewVersion, flag_entry
from probe_assets.pipeline.project import Project
from probe_assets.report.picture import draw_failure
from probe_assets.settings.files import load_settings
from probe_assets.storage.records import Result
from probe_assets.workflows import command_summaries, load_command

if TYPE_CHECKING:
    from probe_assets.signatures import *  # noqa: F403

AnyPath = str | os.PathLike[str]
AnySettings = AnyPath | Mapping[str, Any] | None


class _LoggedNotes(Progress):
    def note(self, message: str) -> None:
        logging.getLogger("probe_assets").warning(message)

    announce = note


_NOTES = _LoggedNotes()


def function_for(name: str) -> Callable[..., dict[str, Any]]:
    """The `run_*` function of a declared command."""
    command, declare = load_command(name), inspect.Parameter
    inputs = [one for one in command.parameters if one.input]
    keywords = {"out": declare.empty, "replace": False} if command.writes_a_folder else {}
    keywords |= {"settings": None} if command.settings else {}
    keywords |= {one.name: one.default for one in inputs if not one.is_argument}
    signature = inspect.Signature(
        [
            declare(one.name, declare.POSITIONAL_OR_KEYWORD, default=one.default)
            for one in inputs
            if one.is_argument
        ]
        + [declare(key, declare.KEYWORD_ONLY, default=one) for key, one in keywords.items()]
    )

    def run(*arguments: Any, **options: Any) -> dict[str, Any]:
        (call := signature.bind(*arguments, **options)).apply_defaults()
        given = call.arguments
        if command.writes_a_folder:
            given["out"] = _path(given["out"])
            command.before(given["out"])
        settings = load_settings(_source(given.pop("settings", None)), {}, _NOTES, command.settings)
        context = Context(settings, _NOTES, replace=given.pop("replace", False))
        result: Result = command.workflow(**typed(command, given), context=context)
        return result.dump()

    run.__name__ = run.__qualname__ = f"run_{name}"
    run.__doc__ = command_summaries()[name]
    run.__signature__ = signature  # type: ignore[attr-defined]
    return run


def load_failures(result: AnyPath, *, data: AnyPath | None = None) -> Catalogue:
    """The failures in a result folder. Pass `data` if the dataset has moved since it was made."""
    return Catalogue(Path(result), _path(data), draw_failure)


def run_replay(
    failure_id: str,
    *,
    failures: AnyPath,
    out: AnyPath,
    models: Sequence[AnyPath] = (),
    data: AnyPath | None = None,
    settings: AnySettings = None,
    replace: bool = False,
) -> dict[str, Any]:
    """Put a failure of the result `failures` before its own model again, or before `models`."""
    names = [os.fspath(model) for model in models]
    context = reporting.judging(_source(settings), _NOTES, replace=replace)
    result = Path(failures)
    return reporting.replay_failure(
        failure_id, result, names, _path(data), Path(out), context
    ).dump()


def init_project(
    directory: AnyPath, *, data: AnyPath, weights: AnyPath | None = None, github: bool = False
) -> None:
    """Make a git, DVC and Dagster project, whose first version is `v1`."""
    first = NewVersion("v1", weights=_path(weights), data=Path(data))
    make = init_with_workflow if github else scaffold.init_project
    make(Path(directory), first, _NOTES)


def upgrade_project(project: AnyPath = ".") -> dict[str, Any]:
    """Bring a project of an earlier release up to date. No version is trained again."""
    return upgrade.upgrade(Path(project), _NOTES).dump()


def add_version(
    name: str,
    *,
    project: AnyPath = ".",
    parent: str | None = None,
    weights: AnyPath | None = None,
    data: AnyPath | None = None,
    controls: Sequence[str] = (),
    append: AnyPath | None = None,
    command: str | None = None,
    frames: AnyPath | None = None,
    epochs: int | None = None,
    steps: int | None = None,
) -> None:
    """Add a version to a project's `params.yaml`."""
    entry = flag_entry(epochs, steps, controls, command)
    new = NewVersion(
        name, parent, _path(weights), _path(data), None, _path(append), _path(frames), entry
    )
    params.add_version(Path(project), new, _NOTES)


def add_frames(frames: AnyPath, *, project: AnyPath = ".") -> str:
    """Add a new camera's unlabelled frames, and return their name in the project."""
    return params.add_images(Path(project), Path(frames), {}, _NOTES)[0]


def add_test_set(name: str, data: AnyPath, *, project: AnyPath = ".") -> None:
    """Add a labelled set, on which every version is judged apart."""
    params.add_images(Path(project), None, {name: Path(data)}, _NOTES)


def run_loop(
    start: str, *, project: AnyPath = ".", generations: int = 3, settings: AnySettings = None
) -> dict[str, Any]:
    """Retrain, audit and gate one generation after another, until one brings no clear gain."""
    log = logging.getLogger("probe_assets").info
    return loop.run_loop(Path(project), start, generations, _source(settings), _NOTES, log).dump()


def add_cases(
    data: AnyPath, *, project: AnyPath = ".", note: str = "", held_out: bool = False
) -> None:
    """Keep labelled photographs on which a model failed, as a project's field cases."""
    new_cases.add_cases(Path(project), Path(data), note, held_out, _NOTES)


def remove_cases(*images: str, project: AnyPath = ".") -> None:
    """Drop field cases, named as `project_cases` lists them or by their file names."""
    case_sets.remove_cases(Path(project), images)


def project_cases(project: AnyPath = ".", *, out: AnyPath, replace: bool = False) -> dict[str, Any]:
    """Each field case's state on every finished version."""
    opened = Project.open(Path(project))
    context = reporting.judging(None, _NOTES, opened, replace=replace)
    return reporting.case_states(opened, Path(out), context).dump()


def remove_version(name: str, *, project: AnyPath = ".") -> None:
    """Take a version out of a project. Its weights and results move to `.probe/removed`."""
    params.remove_version(Path(project), name)


def archive_version(name: str, *, project: AnyPath = ".") -> None:
    """Keep a version's weights and history, but leave it out of the matrices."""
    params.archive_version(Path(project), name)


def promote_version(name: str, *, project: AnyPath = ".") -> None:
    """Pin a version that has passed as the baseline that later ones are gated against."""
    params.promote_version(Path(project), name)


def project_status(project: AnyPath = ".") -> dict[str, Any]:
    """Each version's finished results, and the stages that are stale."""
    return status.project_status(Path(project)).dump()


def project_report(
    project: AnyPath = ".", *, out: AnyPath, replace: bool = False
) -> dict[str, Any]:
    """Put a project's finished results on one page."""
    return reporting.report(Path(project), Path(out), replace).dump()


def failure_history(
    failure_id: str, *, project: AnyPath = ".", out: AnyPath, replace: bool = False
) -> dict[str, Any]:
    """Follow one failure across all of a project's versions."""
    opened = Project.open(Path(project))
    context = reporting.judging(None, _NOTES, opened, replace=replace)
    return reporting.history(opened, failure_id, Path(out), context).dump()


def log_to_mlflow(
    name: str, *, project: AnyPath = ".", uri: str | None = None, experiment: str | None = None
) -> dict[str, Any]:
    """Log a version's scores, training curves and reports as one run, unless that is there."""
    return mlflow_log.log_version(Path(project), name, uri, experiment).dump()


def _source(settings: AnySettings) -> Path | Mapping[str, Any] | None:
    return settings if isinstance(settings, Mapping) else _path(settings)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else located(path)
