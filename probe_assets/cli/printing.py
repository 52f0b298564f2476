"""A result on the terminal: its sentences and its table, or with `--json` its dump."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probe_assets.core.errors import printable

if TYPE_CHECKING:
    from probe_assets.storage.records import Result


def print_result(result: "Result", as_json: bool = False, out: Path | None = None) -> None:
    for note in result.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    if as_json:
        print(json.dumps(result.dump(), indent=2))
        return
    lines = result.headline()
    if table := result.table():
        lines = [*lines, "", *table.aligned(), ""]
    pages = filter(Path.exists, [out / "report.html"] if out else [])
    for line in (*lines, *(f"Open {page}" for page in pages)):
        print(printable(line))


def print_message(message: str, as_json: bool, **facts: Any) -> None:
    print(json.dumps(facts | {"message": message}, indent=2) if as_json else printable(message))
