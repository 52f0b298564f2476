"""The command that retrains a model with no project."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import measure, print_json, print_summary
from probe_assets.core.errors import printable


def retrain(
    model: Annotated[
        str,
        Argument(help="A .pt checkpoint, or in a project a version's name.", show_default=False),
    ],
    data: o.OptionalData = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for weights.pt and report.html.")
    ] = Path("probe-retrain"),
    faults: Annotated[
        str | None, Option(metavar="LIST", help="As for a search; patch,everyday by default.")
    ] = None,
    cases: o.Cases = None,
    control: o.Control = None,
    command: o.Command = None,
    epochs: Annotated[int | None, Option(metavar="N", help="8 by default.")] = None,
    images: Annotated[int | None, Option(metavar="N", help="Training images to search.")] = None,
    evaluations: o.Evaluations = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Retrain a checkpoint on its own failures, and on any field cases.

    Example: probe retrain best.pt data.yaml --cases from-the-line/ --out retrained
    """
    flags = dict(locals()) | {"faults": None}
    from probe_assets.workflows.retrain import retrain

    measure(
        lambda i: retrain(i.models[0], i.data, out, i.context, i.cases(cases)),
        [model],
        "retrain",
        flags,
        {
            "retrain.faults": faults,
            "retrain.epochs": epochs,
            "retrain.seed": seed,
            "retrain.controls": control,
            "retrain.command": command,
        },
    )


def loop(
    start: Annotated[
        str, Argument(help="The project's version to start from.", show_default=False)
    ],
    generations: Annotated[int, Option(metavar="N", help="The most retrains.")] = 3,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Search, retrain, audit and gate, again and again, until a generation brings no clear gain.

    Example: probe loop v1 --generations 3
    """
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.loop import run_loop
    from probe_assets.settings.files import load_settings

    def log(line: str) -> None:
        print(printable(line), file=sys.stderr)

    wanted = load_settings(settings).retrain if settings else None
    with TerminalProgress() as progress:
        summary = run_loop(Path(), start, generations, wanted, progress, log)
    (print_json if as_json else print_summary)(summary)
