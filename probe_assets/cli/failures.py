"""The commands that start from one stored failure."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_result
from probe_assets.cli.progress import TerminalProgress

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
    replace: o.Replace = False,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Put one failure before a model again, and draw it.

    Example: probe replay 5f1c09d2a4b7e386 --failures found
    """
    from probe_assets.pipeline.reporting import judging, replay_failure

    with TerminalProgress() as progress:
        context = judging(settings, progress, trust=trust, replace=replace)
        result = replay_failure(failure_id, failures, model or (), data, out, context)
    print_result(result, as_json, out)


def history(
    failure_id: FailureId,
    out: o.Out = Path("probe-history"),
    replace: o.Replace = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Follow one failure across all of the project's versions.

    Example: probe history 5f1c09d2a4b7e386
    """
    from probe_assets.pipeline.project import Project
    from probe_assets.pipeline.reporting import history, judging

    project = Project.open()
    with TerminalProgress() as progress:
        context = judging(settings, progress, project, replace=replace)
        result = history(project, failure_id, out, context)
    print_result(result, as_json, out)
