"""`probe cases`: photographs on which a model failed in the field."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import print_json, print_result

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def cases(
    invocation: typer.Context,
    model: Annotated[
        list[str] | None,
        Option("--model", metavar="MODEL", help="By default, the project's versions; repeatable."),
    ] = None,
    case_data: Annotated[
        list[Path] | None,
        Option("--cases", metavar="DATA", help="By default, the project's own; repeatable."),
    ] = None,
    out: o.Out = Path("probe-cases"),
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """List the field cases, with each one's state on every version.

    Example: probe cases --model best.pt --cases from-the-line/
    """
    if invocation.invoked_subcommand:
        return
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.execution.context import Context
    from probe_assets.pipeline.inputs import resolve_model
    from probe_assets.pipeline.project import PARAMS, Project
    from probe_assets.pipeline.reporting import case_states, own_cases
    from probe_assets.settings.files import load_settings
    from probe_assets.workflows.cases import cases

    models = {name: resolve_model(name) for name in model or ()}
    names_a_version = any(name != found for name, found in models.items())
    project = Project.open() if names_a_version or not (models and case_data) else None
    file = settings or (Path(PARAMS) if project else None)
    with TerminalProgress() as progress:
        chosen = load_settings(file, {"model.trust": trust or None})
        context = Context(chosen, progress, project.state if project else None)
        if project and not models:
            summary = case_states(project, out, context, case_data or ())
        else:
            summary = cases(models, case_data or own_cases(Project.open()), out, context)
    print_result(summary, out, as_json)


@app.command()
def add(
    data: o.Data,
    note: Annotated[
        str, Option(metavar="TEXT", help="What happened, for each image that cases.csv leaves out.")
    ] = "",
    held_out: Annotated[
        bool, Option("--held-out", help="Test on them, but never train on them.")
    ] = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Keep labelled photographs on which a model failed, to test on and to learn from.

    Example: probe cases add from-the-line/ --note "line 2, new lamp"
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.new_cases import NewCases, add_cases
    from probe_assets.settings.files import load_settings

    load_settings(settings)
    with TerminalProgress() as progress:
        added = add_cases(Path(), NewCases(data, note, held_out), progress).members
    counts = {"cases": len(added), "held_out": sum(case.held_out for case in added)}
    message = (
        f"Field cases added: {counts['cases']}, with {counts['held_out']} held out. "
        "`probe cases` lists them. Commit data/cases, params.yaml and dvc.yaml."
    )
    if as_json:
        print_json(counts | {"message": message})
    else:
        print(message)


@app.command()
def remove(
    images: Annotated[
        list[str], Argument(metavar="IMAGE...", help="As `probe cases` lists it, or its file name.")
    ],
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Stop testing on some field cases, and learning from them.

    Example: probe cases remove 0412.jpg
    """
    from probe_assets.pipeline.case_sets import remove_cases
    from probe_assets.settings.files import load_settings

    load_settings(settings)
    removed = remove_cases(Path(), images)
    message = (
        f"Field cases removed: {removed}. Finished versions are not trained again. "
        "Commit data/cases and params.yaml."
    )
    if as_json:
        print_json({"cases": removed, "message": message})
    else:
        print(message)
