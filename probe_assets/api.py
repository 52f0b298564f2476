"""A function for each command. Each returns what the command prints with `--json`.

`settings` is a YAML file, or a mapping, with the keys of `params.yaml`. Bad input raises
`ProbeError`, and the commands' notes are logged to the `probe_assets` logger.
"""

import dataclasses
import inspect
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from probe_assets.catalogue.reading import Catalogue
from probe_assets.core.paths import real_path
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
)
from probe_assets.pipeline.github import init_with_workflow
from probe_assets.pipeline.inputs import typed
from probe_assets.pipeline.project import Project
from probe_assets.report.picture import draw_failure
from probe_assets.settings.files import load_settings
from probe_assets.storage.records import Result
from probe_assets.workflows import (
    accuracy,
    audit,
    check,
    command_summaries,
    export,
    gate,
    load_command,
    metamorphic,
    retrain,
    search,
    study,
)

AnyPath = str | os.PathLike[str]
AnySettings = AnyPath | Mapping[str, Any] | None


class _LoggedNotes(Progress):
    def note(self, message: str) -> None:
        logging.getLogger("probe_assets").warning(message)

    waiting = note


def function_for(name: str) -> Callable[..., dict[str, Any]]:
    """The `run_*` function of a declared command."""
    command, declare = load_command(name), inspect.Parameter
    inputs = [one for one in command.parameters if one.input]
    parameters = [
        declare(one.name, declare.POSITIONAL_OR_KEYWORD, default=one.default)
        for one in inputs
        if one.is_argument
    ]
    if command.writes_a_folder:
        parameters.append(declare("out", declare.KEYWORD_ONLY))
        parameters.append(declare("replace", declare.KEYWORD_ONLY, default=False))
    if command.settings:
        parameters.append(declare("settings", declare.KEYWORD_ONLY, default=None))
    parameters += [
        declare(one.name, declare.KEYWORD_ONLY, default=one.default)
        for one in inputs
        if not one.is_argument
    ]
    signature = inspect.Signature(parameters)

    def run(*arguments: Any, **options: Any) -> dict[str, Any]:
        call = signature.bind(*arguments, **options)
        call.apply_defaults()
        if command.writes_a_folder:
            call.arguments["out"] = Path(real_path(call.arguments["out"]))
            command.before(call.arguments["out"])
        given = typed(command, call.arguments)
        context = _context(given.pop("settings", None), command.settings)
        context = dataclasses.replace(context, replace=given.pop("replace", False))
        result: Result = command.workflow(**given, context=context)
        return result.dump()

    run.__name__ = run.__qualname__ = f"run_{name}"
    run.__doc__ = command_summaries()[name]
    run.__signature__ = signature  # type: ignore[attr-defined]
    return run


def run_check(data: AnyPath) -> dict[str, Any]:
    """Count a dataset's images and boxes. Faults in single files are listed, not raised."""
    return check.check(Path(data), _LoggedNotes())


def run_accuracy(
    model: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    split: str | None = None,
) -> dict[str, Any]:
    """Precision, recall, mAP50 and mAP50-95 on a whole split, overall and under `by_class`."""
    return accuracy.accuracy(os.fspath(model), Path(data), Path(out), _context(settings), split)


def run_search(
    model: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    warm_start: AnyPath | None = None,
) -> dict[str, Any]:
    """Find the mildest faults that break a model, and write their catalogue to `out`."""
    context = _context(settings)
    return search.search(os.fspath(model), Path(data), Path(out), context, _path(warm_start))


def load_failures(result: AnyPath, *, data: AnyPath | None = None) -> Catalogue:
    """The failures in a result folder. Pass `data` if the dataset has moved since it was made."""
    return Catalogue(Path(result), _path(data), draw_failure)


def run_metamorphic(
    model: AnyPath, data: AnyPath, *, out: AnyPath, settings: AnySettings = None
) -> dict[str, Any]:
    """Test a model under whole-image transformations. `data` may be a plain folder of images."""
    return metamorphic.metamorphic(os.fspath(model), Path(data), Path(out), _context(settings))


def run_audit(
    old: AnyPath,
    new: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    failures: Sequence[AnyPath] = (),
) -> dict[str, Any]:
    """Search two models at equal effort, and replay the old one's and any given `failures`."""
    given, context = [Path(path) for path in failures], _context(settings)
    return audit.audit(os.fspath(old), os.fspath(new), Path(data), Path(out), context, given)


def run_gate(
    candidate: AnyPath,
    baseline: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    failures: Sequence[AnyPath] = (),
    waivers: AnyPath | None = None,
    cache: AnyPath | None = None,
    cases: Sequence[AnyPath] = (),
) -> dict[str, Any]:
    """The result's `verdict` is `passed`, `failed` or `inconclusive`; none of them raises."""
    new, old, earlier = os.fspath(candidate), os.fspath(baseline), [*map(Path, failures)]
    return gate.gate(
        new,
        old,
        Path(data),
        Path(out),
        _context(settings),
        earlier=earlier,
        waiver_file=_path(waivers),
        cache=_path(cache),
        case_data=[*map(Path, cases)],
    )


def run_replay(
    failure_id: str,
    *,
    failures: AnyPath,
    out: AnyPath,
    models: Sequence[AnyPath] = (),
    data: AnyPath | None = None,
    settings: AnySettings = None,
) -> dict[str, Any]:
    """Put a failure of the result `failures` before its own model again, or before `models`."""
    names, context = [os.fspath(model) for model in models], _context(settings)
    return reporting.replay_failure(
        failure_id, Path(failures), names, _path(data), Path(out), context
    )


def run_export(
    failures: AnyPath, data: AnyPath | None = None, *, out: AnyPath, format: str = "yolo"
) -> dict[str, Any]:
    """Write failures: those on training images as a `yolo` or `coco` dataset, which needs `data`;
    or all of them, for review in `fiftyone`, `cvat` or `label-studio`.
    """
    return export.export(Path(failures), _path(data), Path(out), format, _context(None))


def run_study(
    model: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    also: Sequence[AnyPath] = (),
) -> dict[str, Any]:
    """Repeat the PROBE paper's experiments on a model, and on any others in `also`."""
    models = [os.fspath(one) for one in (model, *also)]
    return study.study_on_one_dataset(models, Path(data), Path(out), _context(settings))


def run_retrain(
    model: AnyPath,
    data: AnyPath,
    *,
    out: AnyPath,
    settings: AnySettings = None,
    cases: Sequence[AnyPath] = (),
) -> dict[str, Any]:
    """Retrain a checkpoint on its own failures and on any `cases`, and write `out/weights.pt`."""
    given, context = [*map(Path, cases)], _context(settings)
    return retrain.retrain(os.fspath(model), Path(data), Path(out), context, given)


def init_project(
    directory: AnyPath, *, data: AnyPath, weights: AnyPath | None = None, github: bool = False
) -> None:
    """Make a git, DVC and Dagster project, whose first version is `v1`."""
    first = params.NewVersion("v1", weights=_path(weights), data=Path(data))
    make = init_with_workflow if github else scaffold.init_project
    make(Path(directory), first, _LoggedNotes())


def add_version(
    name: str,
    *,
    project: AnyPath = ".",
    parent: str | None = None,
    weights: AnyPath | None = None,
    data: AnyPath | None = None,
    controls: bool | list[str] = False,
    append: AnyPath | None = None,
    command: str | None = None,
) -> None:
    """Add a version to a project's `params.yaml`."""
    new = params.NewVersion(
        name,
        parent,
        _path(weights),
        _path(data),
        controls=controls,
        append=_path(append),
        entry={"command": command} if command else {},
    )
    params.add_version(Path(project), new, _LoggedNotes())


def run_loop(
    start: str, *, project: AnyPath = ".", generations: int = 3, settings: AnySettings = None
) -> dict[str, Any]:
    """Retrain, audit and gate one generation after another, until one brings no clear gain."""
    wanted = None if settings is None else _context(settings).settings.retrain
    log = logging.getLogger("probe_assets").info
    return loop.run_loop(Path(project), start, generations, wanted, _LoggedNotes(), log)


def add_cases(
    data: AnyPath, *, project: AnyPath = ".", note: str = "", held_out: bool = False
) -> None:
    """Keep labelled photographs on which a model failed, as a project's field cases."""
    new = new_cases.NewCases(Path(data), note, held_out)
    new_cases.add_cases(Path(project), new, _LoggedNotes())


def remove_cases(*images: str, project: AnyPath = ".") -> None:
    """Drop field cases, named as `project_cases` lists them or by their file names."""
    case_sets.remove_cases(Path(project), images)


def project_cases(project: AnyPath = ".", *, out: AnyPath) -> dict[str, Any]:
    """Each field case's state on every finished version."""
    opened = Project.open(Path(project))
    context = Context(opened.settings, _LoggedNotes(), opened.state)
    return reporting.case_states(opened, Path(out), context)


def remove_version(name: str, *, project: AnyPath = ".") -> None:
    """Take a version out of a project. Its weights and results move to `.probe/removed`."""
    params.remove_version(Path(project), name)


def archive_version(name: str, *, project: AnyPath = ".") -> None:
    """Keep a version's weights and history, but leave it out of the matrices."""
    params.archive_version(Path(project), name)


def promote_version(name: str, *, project: AnyPath = ".") -> None:
    """Pin the baseline that later versions are gated against."""
    params.promote_version(Path(project), name, _LoggedNotes())


def project_status(project: AnyPath = ".") -> dict[str, Any]:
    """Each version's finished results, and the stages that are stale."""
    return status.project_status(Path(project))


def project_report(project: AnyPath = ".", *, out: AnyPath) -> dict[str, Any]:
    """Put a project's finished results on one page."""
    return reporting.report(Path(project), Path(out))


def failure_history(failure_id: str, *, project: AnyPath = ".", out: AnyPath) -> dict[str, Any]:
    """Follow one failure across all of a project's versions."""
    opened = Project.open(Path(project))
    context = Context(opened.settings, _LoggedNotes())
    return reporting.history(opened, failure_id, Path(out), context)


def log_to_mlflow(
    name: str, *, project: AnyPath = ".", uri: str | None = None, experiment: str | None = None
) -> dict[str, Any]:
    """Log a version's scores, training curves and reports as one run, unless that is there."""
    return mlflow_log.log_version(Path(project), name, uri, experiment)


def _context(settings: AnySettings, used: Sequence[str] | None = None) -> Context:
    source = settings if isinstance(settings, Mapping) else _path(settings)
    return Context(load_settings(source, None, _LoggedNotes(), used), _LoggedNotes())


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(real_path(path))
