"""A user's own training command: its words, the places left in it, and the files that it names."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from probe_assets.core.identity import file_digest

DATA, PARENT, OUT = "{data}", "{parent}", "{out}"
RETURNED = ("weights.pt", "weights.onnx")
_OF_A_SHELL = {"|", "||", "&&", ";", ">", ">>", "<", "2>&1"}


def _usable(command: str) -> str:
    if shell := _OF_A_SHELL.intersection(shlex.split(command)):
        raise ValueError(f"no shell runs it, so put `{min(shell)}` in a script")
    if DATA not in command:
        raise ValueError(f"it must name {DATA}, which stands for the data.yaml to train on")
    if sum(f"{OUT}/{name}" in command for name in RETURNED) != 1:
        raise ValueError(f"it must name either {OUT}/weights.pt or {OUT}/weights.onnx, to write")
    return command


Command = Annotated[str, AfterValidator(_usable)]


def returned_file(command: str) -> str:
    return next(name for name in RETURNED if f"{OUT}/{name}" in command)


def named_files(command: str, folder: Path) -> dict[str, str]:
    """The hash of each script or other file that it names by a relative path."""
    words = (word.rpartition("=")[2] for word in shlex.split(command))
    paths = (word for word in words if not os.path.isabs(word) and os.path.isfile(folder / word))
    return {path: file_digest(folder / path) for path in paths}
