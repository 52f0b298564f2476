"""The commands that run a project and read its results."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.printing import print_result
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.errors import printable
from probe_assets.execution.orphans import exit_with


def loop(
    start: o.Version,
    generations: Annotated[int, Option(metavar="N", help="The most retrains.")] = 3,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Search, retrain, audit and gate, again and again, until a generation brings no clear gain.

    Example: probe loop v1 --generations 3
    """
    from probe_assets.pipeline.loop import run_loop

    def log(line: str) -> None:
        print(printable(line), file=sys.stderr)

    with TerminalProgress() as progress:
        result = run_loop(Path(), start, generations, settings, progress, log)
    print_result(result, as_json)


def status(as_json: o.Json = False) -> None:
    """List the versions, their lineage and scores, and what is stale.

    Example: probe status
    """
    from probe_assets.pipeline.status import project_status

    print_result(project_status(Path()), as_json, Path("results/report"))


def report(
    out: o.Out = Path("probe-report"), replace: o.Replace = False, as_json: o.Json = False
) -> None:
    """Put the project's finished results on one page.

    Example: probe report --out site
    """
    from probe_assets.pipeline.reporting import report

    print_result(report(Path(), out, replace), as_json, out)


def mlflow(
    name: o.Version,
    uri: Annotated[
        str | None, Option("--uri", metavar="URI", help="By default, MLFLOW_TRACKING_URI.")
    ] = None,
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="By default, the name of the project's folder.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Log a version's scores, training curves and reports to MLflow.

    Example: probe mlflow v2 --uri sqlite:///mlflow.db
    """
    from probe_assets.pipeline.mlflow_log import log_version

    print_result(log_version(Path(), name, uri, experiment), as_json)


def stage(name: str, key: Annotated[str, Argument()] = "", revision: int = 1) -> None:
    """Run one stage of dvc.yaml. DVC calls this.

    Example: probe stage search v1
    """
    exit_with(os.getppid())
    from probe_assets.pipeline.stages import run_stage

    with TerminalProgress() as progress:
        result = run_stage(name, key, revision, progress)
    # A red gate is a result, so its stage succeeds. It is Dagster's check that fails.
    for line in result.headline() if name != "report" else ():
        print(printable(line))
