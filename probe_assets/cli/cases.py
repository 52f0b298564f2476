"""`probe cases`: photographs on which a model failed in the field."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_message, print_result
from probe_assets.cli.progress import TerminalProgress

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
    replace: o.Replace = False,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """List the field cases, with each one's state on every version.

    Example: probe cases --model best.pt --cases from-the-line/
    """
    if invocation.invoked_subcommand:
        return
    from probe_assets.pipeline.inputs import located, resolve_model
    from probe_assets.pipeline.project import Project
    from probe_assets.pipeline.reporting import case_states, judging, own_cases
    from probe_assets.workflows.cases import cases

    models, given = {name: resolve_model(name) for name in model or ()}, case_data or ()
    names_a_version = any(located(name) != Path(found) for name, found in models.items())
    project = Project.open() if names_a_version or not (models and given) else None
    with TerminalProgress() as progress:
        context = judging(settings, progress, project, trust=trust, replace=replace)
        sets = [*map(located, given)] or own_cases(Project.open())
        if project and not models:
            result = case_states(project, out, context, sets)
        else:
            result = cases(models, sets, out, context)
    print_result(result, as_json, out)


@app.command()
def add(
    data: Annotated[Path, Argument(help="A labelled dataset, in any format.")],
    note: Annotated[
        str, Option(metavar="TEXT", help="What happened, for each image that cases.csv leaves out.")
    ] = "",
    held_out: Annotated[
        bool, Option("--held-out", help="Test on them, but never train on them.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Keep labelled photographs on which a model failed, to test on and to learn from.

    Example: probe cases add from-the-line/ --note "line 2, new lamp"
    """
    from probe_assets.pipeline.inputs import located
    from probe_assets.pipeline.new_cases import add_cases

    with TerminalProgress() as progress:
        added = add_cases(Path(), located(data), note, held_out, progress)
    held = sum(case.held_out for case in added.members)
    message = (
        f"Field cases added: {len(added.members)}, with {held} held out. "
        "`probe cases` lists them. Commit data/cases and params.yaml."
    )
    counts = {"cases": len(added.members), "held_out": held, "untouched_prelabels": added.untouched}
    print_message(message, as_json, **counts)


@app.command()
def remove(
    images: Annotated[
        list[str], Argument(metavar="IMAGE...", help="As `probe cases` lists it, or its file name.")
    ],
    as_json: o.Json = False,
) -> None:
    """Stop testing on some field cases, and learning from them.

    Example: probe cases remove 0412.jpg
    """
    from probe_assets.pipeline.case_sets import remove_cases

    removed = remove_cases(Path(), images)
    message = (
        f"Field cases removed: {removed}. Finished versions are not trained again. "
        "Commit data/cases and params.yaml."
    )
    print_message(message, as_json, cases=removed)
