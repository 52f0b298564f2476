"""Arguments and flags that several commands share. Settings validate their values."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_MODEL = (
    "A .pt or .onnx file, a Hugging Face name or folder, module:factory, "
    "or in a project a version's name."
)
_DATA = "A dataset's folder or archive, its data.yaml or annotations file, or a video."

Model = Annotated[str, Argument(help=_MODEL, show_default=False)]
Data = Annotated[Path, Argument(help=_DATA, show_default=False)]
OptionalData = Annotated[
    Path | None, Argument(help=f"{_DATA} For a version, its own by default.", show_default=False)
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for summary.json and report.html.")]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE", help="YAML, with the keys of params.yaml.")
]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Split = Annotated[
    str | None, Option(metavar="S", help="train, val or test. By default test, or else val.")
]
Images = Annotated[int | None, Option(metavar="N", help="How many images to pick.")]
Method = Annotated[
    str | None, Option(metavar="M", help="guided (the default), targeted, nsga2 or random.")
]
Evaluations = Annotated[
    int | None,
    Option(metavar="N", help="Per image: this many patches, and as many everyday faults."),
]
Faults = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="patch (the default), everyday, surface, camera, one fault's name, or module:name.",
    ),
]
Tile = Annotated[
    int | None, Option(metavar="N", help="Run the model on tiles of this many pixels a side.")
]
TileOverlap = Annotated[
    float | None, Option(metavar="SHARE", help="Of a tile's side; 0.2 by default.")
]
Patches = Annotated[int | None, Option(metavar="N", help="Patches in one candidate; 1 by default.")]
ImageSize = Annotated[int | None, Option(metavar="N", help="By default, the checkpoint's.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same result.")]
Workers = Annotated[int | None, Option(metavar="N", help="Processes; by default one per core.")]
Device = Annotated[
    str | None, Option(metavar="D", help="cpu (the default), cuda, cuda:N or a GPU's number.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Failures = Annotated[
    list[Path] | None, Option(metavar="PATH", help="An earlier catalogue to replay; repeatable.")
]
Trust = Annotated[
    bool, Option("--trust-model", help="Let a checkpoint run its own code on loading.")
]
Control = Annotated[
    list[str] | None,
    Option(
        metavar="NAME", help="Also train no_patches, random_patches or no_catalogue; repeatable."
    ),
]
Command = Annotated[
    str | None,
    Option(metavar="CMD", help="Your own trainer, with {data}, {parent} and {out}/weights.EXT."),
]
Cases = Annotated[
    list[Path] | None,
    Option(metavar="DATA", help="Labelled photographs on which a model failed; repeatable."),
]
Replace = Annotated[
    bool, Option("--replace", help="Replace weights in --out, and files there that you changed.")
]
