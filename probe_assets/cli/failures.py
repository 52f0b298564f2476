"""The commands that start from stored failures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import print_result

FailureId = Annotated[str, Argument(metavar="ID", help="As a report or a catalogue gives it.")]


def replay(
    failure_id: FailureId,
    failures: Annotated[
        Path | None, Option(metavar="DIR", help="The result that holds it; in a project, any.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option("--model", metavar="MODEL", help="By default, the result's own; repeatable."),
    ] = None,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="By default, the result's own.")
    ] = None,
    out: o.Out = Path("probe-replay"),
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Put one failure before a model again, and draw it.

    Example: probe replay 5f1c09d2a4b7e386 --failures found
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.execution.context import Context
    from probe_assets.pipeline.reporting import replay_failure
    from probe_assets.settings.files import load_settings

    with TerminalProgress() as progress:
        context = Context(load_settings(settings, {"model.trust": trust or None}), progress)
        summary = replay_failure(failure_id, failures, model or (), data, out, context)
    print_result(summary, out, as_json)


def history(
    failure_id: FailureId,
    out: o.Out = Path("probe-history"),
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Follow one failure across all of the project's versions.

    Example: probe history 5f1c09d2a4b7e386
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.execution.context import Context
    from probe_assets.pipeline.project import Project
    from probe_assets.pipeline.reporting import history
    from probe_assets.settings.files import load_settings

    project = Project.open()
    with TerminalProgress() as progress:
        context = Context(load_settings(settings) if settings else project.settings, progress)
        summary = history(project, failure_id, out, context)
    print_result(summary, out, as_json)


def export(
    failures: Annotated[str, Argument(help="A result folder, or in a project a version.")],
    data: o.OptionalData = None,
    out: o.Out = Path("probe-export"),
    form: Annotated[
        str,
        Option(
            "--format",
            metavar="F",
            help="yolo or coco, to train on; fiftyone, cvat or label-studio, to review.",
        ),
    ] = "yolo",
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Write failures as a dataset, to train on elsewhere or to review in another tool.

    Example: probe export v2 --format coco --out hard-cases
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.execution.context import Context
    from probe_assets.pipeline.inputs import resolve_catalogue
    from probe_assets.settings.files import load_settings
    from probe_assets.workflows.export import export
    from probe_assets.workflows.review import TOOLS

    kind = "search" if form in TOOLS else "perturbations"
    with TerminalProgress() as progress:
        context = Context(load_settings(settings), progress)
        summary = export(*resolve_catalogue(failures, data, kind), out, form, context)
    print_result(summary, out, as_json)
