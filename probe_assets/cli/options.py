"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Version = Annotated[str, Argument(help="A version of the project in this folder.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for summary.json and report.html.")]
Replace = Annotated[
    bool, Option("--replace", help="Replace weights in --out, and files there that you changed.")
]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE", help="YAML, with the keys of params.yaml.")
]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Trust = Annotated[bool, Option("--trust-model", help="Let a checkpoint run its own code.")]
