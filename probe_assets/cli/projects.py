"""The commands that make and run a project."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import aligned, print_json, print_result, print_summary
from probe_assets.core.errors import ProbeError, printable
from probe_assets.execution.orphans import exit_with

Version = Annotated[str, Argument(help="A version of the project in this folder.")]
Weights = Annotated[
    Path | None,
    Option(metavar="MODEL", help="Import this .pt, .onnx or module:factory, rather than train."),
]


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or existing folder.")],
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="The first dataset.")
    ] = None,
    weights: Weights = None,
    github: Annotated[
        bool,
        Option("--github", help="Write a GitHub workflow for the gate; without --data, only that."),
    ] = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Make a git, DVC and Dagster project, whose first version is v1.

    Example: probe init screws --data data.yaml --weights best.pt
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.github import init_with_workflow
    from probe_assets.pipeline.params import NewVersion
    from probe_assets.pipeline.scaffold import init_project

    if data is None and (weights or settings or not github):
        remedy = "Name the first dataset, or give --github alone for only the workflow."
        raise ProbeError("--data", "is missing", remedy)
    first, sentences = NewVersion("v1", None, weights, data, settings), []
    with TerminalProgress() as progress:
        if github:
            written = init_with_workflow(directory, first if data else None, progress)
            sentences.append(f"Commit {' and '.join(map(os.path.relpath, written))}.")
        else:
            init_project(directory, first, progress)
    if data:
        sentences.insert(0, _added("v1", directory))
    _print_change("v1" if data else None, " ".join(sentences), as_json)


def add(
    name: Annotated[str, Argument(help="Letters, digits, _ and -.")],
    parent: Annotated[
        str | None, Option(metavar="P", help="The version to retrain, and to audit against.")
    ] = None,
    weights: Weights = None,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="A whole new dataset.")
    ] = None,
    append: Annotated[
        Path | None, Option(metavar="DATA", help="New images, to add to the parent's dataset.")
    ] = None,
    controls: Annotated[
        bool, Option("--controls", help="Also train with no patches, and with random ones.")
    ] = False,
    control: o.Control = None,
    command: o.Command = None,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Add a version to the project in this folder.

    Example: probe add v2 --parent v1
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.params import NewVersion, add_version

    named = [*["no_patches", "random_patches"] * controls, *control] if control else controls
    entry = {"command": command} if command else {}
    new = NewVersion(name, parent, weights, data, settings, named, append, entry)
    with TerminalProgress() as progress:
        add_version(Path(), new, progress)
    _print_change(name, _added(name, Path()), as_json)


def remove(name: Version, settings: o.SettingsFile = None, as_json: o.Json = False) -> None:
    """Take a version out of the project. Its weights and results move to .probe/removed.

    Example: probe remove v3
    """
    from probe_assets.pipeline.params import remove_version

    _check(settings)
    kept = remove_version(Path(), name)
    _print_change(name, f"{name} is removed. What it had made is in {kept}.", as_json)


def archive(name: Version, settings: o.SettingsFile = None, as_json: o.Json = False) -> None:
    """Keep a version's weights and history, but leave it out of the matrices.

    Example: probe archive v1
    """
    from probe_assets.pipeline.params import archive_version

    _check(settings)
    archive_version(Path(), name)
    _print_change(name, f"{name} is listed under `archived` in params.yaml.", as_json)


def promote(name: Version, settings: o.SettingsFile = None, as_json: o.Json = False) -> None:
    """Pin the baseline that later versions are gated against.

    Example: probe promote v2
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.params import promote_version

    _check(settings)
    with TerminalProgress() as progress:
        promote_version(Path(), name, progress)
    _print_change(name, f"{name} is the gate's baseline. Commit params.yaml.", as_json)


def status(settings: o.SettingsFile = None, as_json: o.Json = False) -> None:
    """List the versions, their lineage and scores, and what is stale.

    Example: probe status
    """
    from probe_assets.pipeline.status import project_status
    from probe_assets.report.version_table import HEADER, version_rows

    _check(settings)
    found = project_status(Path())
    if as_json:
        print_json(found)
        return
    print(*aligned([HEADER, *version_rows(found["versions"])]), "", sep="\n")
    if missing := found["not_pulled"]:
        print(f"{len(missing)} finished stages have their results elsewhere. Run `dvc pull`.")
        return
    print_summary(found, *([Path(found["report"])] if found["report"] else []))
    if found["stale"]:
        print(f"Stale, until `dvc repro`: {', '.join(found['stale'])}")


def report(
    out: o.Out = Path("probe-report"), settings: o.SettingsFile = None, as_json: o.Json = False
) -> None:
    """Put the project's finished results on one page.

    Example: probe report --out site
    """
    from probe_assets.pipeline.reporting import report

    _check(settings)
    print_result(report(Path(), out), out, as_json)


def stage(name: str, key: Annotated[str, Argument()] = "", revision: int = 1) -> None:
    """Run one stage of dvc.yaml. DVC calls this.

    Example: probe stage search v1
    """
    exit_with(os.getppid())
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.stages import run_stage

    with TerminalProgress() as progress:
        summary = run_stage(name, key, revision, progress)
    if name != "report":
        print_summary(summary)


def _check(settings: Path | None) -> None:
    """Every command takes --settings, though nothing in it bears on these."""
    from probe_assets.settings.files import load_settings

    load_settings(settings)


def _added(name: str, root: Path) -> str:
    return f"{name} is in {root / 'params.yaml'}. Run `dvc repro` or `dagster dev` there."


def _print_change(name: str | None, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json({"version": name, "message": sentence})
    else:
        print(printable(sentence))
