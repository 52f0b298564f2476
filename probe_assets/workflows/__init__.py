"""One command a file. A file that defines `COMMAND` is found here, and is listed nowhere else."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probe_assets.workflows.command import Command


@cache
def command_summaries() -> dict[str, str]:
    """What each command does. The files are read, not imported, so that `--help` is quick."""
    summaries = {}
    for file in sorted(Path(__file__).parent.glob("*.py")):
        if "\nCOMMAND = " in (source := file.read_text(encoding="utf-8")):
            docstring = ast.get_docstring(ast.parse(source)) or ""
            summary = docstring.split("\n\n")[0].removeprefix(f"`probe {file.stem}`: ")
            summaries[file.stem] = summary[:1].upper() + summary[1:]
    return summaries


def load_command(name: str) -> "Command[Any]":
    command: Command[Any] = import_module(f"{__name__}.{name}").COMMAND
    return command
