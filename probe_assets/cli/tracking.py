"""The command that sends a version to an experiment tracker."""

from pathlib import Path
from typing import Annotated

from typer import Option

from probe_assets.cli import options as o
from probe_assets.cli.projects import Version
from probe_assets.cli.running import print_json
from probe_assets.core.errors import printable


def mlflow(
    name: Version,
    uri: Annotated[
        str | None, Option("--uri", metavar="URI", help="By default, MLFLOW_TRACKING_URI.")
    ] = None,
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="By default, the name of the project's folder.")
    ] = None,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Log a version's scores, training curves and reports to MLflow.

    Example: probe mlflow v2 --uri sqlite:///mlflow.db
    """
    from probe_assets.pipeline.mlflow_log import log_version
    from probe_assets.settings.files import load_settings

    load_settings(settings)
    run = log_version(Path(), name, uri, experiment)
    if as_json:
        print_json(run)
    else:
        verb = "is logged" if run["is_new"] else "was logged already"
        print(printable(f"{name} {verb}, as run {run['run_id']} of `{run['experiment']}`."))
