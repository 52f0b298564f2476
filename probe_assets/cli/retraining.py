"""The command that retrains a model with no project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import measure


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
        },
    )
