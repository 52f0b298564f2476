"""The commands that make and run a project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import print_json, print_summary
from probe_assets.core.errors import printable

Weights = Annotated[
    Path | None, Option(metavar="FILE", help="Import this checkpoint, rather than train one.")
]


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or existing folder.")],
    data: Annotated[Path, Option("--data", metavar="DATA", help="The first dataset.")],
    weights: Weights = None,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Make a git, DVC and Dagster project, whose first version is v1.

    Example: probe init screws --data data.yaml --weights best.pt
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.params import NewVersion
    from probe_assets.pipeline.scaffold import init_project

    with TerminalProgress() as progress:
        init_project(directory, NewVersion("v1", None, weights, data, settings), progress)
    _print_added("v1", directory, as_json)


def add(
    name: Annotated[str, Argument(help="Letters, digits, _ and -.")],
    parent: Annotated[
        str | None, Option(metavar="P", help="The version to retrain, and to audit against.")
    ] = None,
    weights: Weights = None,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="New images, for a new snapshot.")
    ] = None,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Add a version to the project in this folder.

    Example: probe add v2 --parent v1
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.params import NewVersion, add_version

    with TerminalProgress() as progress:
        add_version(Path(), NewVersion(name, parent, weights, data, settings), progress)
    _print_added(name, Path(), as_json)


def status(as_json: o.Json = False) -> None:
    """Say what broke each version, what each retrain fixed, and what is stale.

    Example: probe status
    """
    from probe_assets.pipeline.status import project_status

    found = project_status(Path())
    if as_json:
        print_json(found)
        return
    if found["versions"]:
        print_summary(found, *map(Path, found["pages"]))
    if found["stale"]:
        print(f"Stale, until `dvc repro`: {', '.join(found['stale'])}")


def stage(name: str, key: Annotated[str, Argument()] = "", revision: int = 1) -> None:
    """Run one stage of dvc.yaml. DVC calls this.

    Example: probe stage search v1
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.stages import run_stage

    with TerminalProgress() as progress:
        summary = run_stage(name, key, revision, progress)
    if name != "report":
        print_summary(summary)


def _print_added(name: str, root: Path, as_json: bool) -> None:
    if as_json:
        print_json({"version": name, "params": str(root / "params.yaml")})
    else:
        print(
            printable(
                f"{name} is in {root / 'params.yaml'}. Run `dvc repro` or `dagster dev` there."
            )
        )
