"""What an asset's page shows of a result: the verdict, the score and the report first."""

import base64
from pathlib import Path
from textwrap import indent
from typing import Any

import dagster as dg

from probe_assets.core.errors import printable
from probe_assets.core.paths import shown_path
from probe_assets.pipeline.results import typed_result
from probe_assets.report.page import REPORT
from probe_assets.report.picture import PICTURE

_FOLDED_FROM = 1000
"""Dagster shows Markdown of this many characters behind a link."""


def describe_result(folder: Path) -> dict[str, Any]:
    result, text = typed_result(folder), dg.MetadataValue.text
    scores = [(name, round(one, 3)) for name, one in result.scores().items() if one is not None]
    metadata: dict[str, Any] = {"verdict": text(result.finding.label)} if result.finding else {}
    metadata |= scores[:1]
    page = next(folder.glob(REPORT), None) or next(folder.glob(f"*/{REPORT}"), None)
    # A long path would widen the table, and push the headline off the screen.
    metadata["report" if page else "path"] = dg.MetadataValue.path(shown_path(page or folder))
    metadata["headline"] = text("\n".join(result.headline()))
    if result.next_steps:
        metadata["next_step"] = text(
            f"{result.next_steps[0].title}: {result.next_steps[0].command}"
        )
    if (folder / PICTURE).exists():
        jpeg = base64.b64encode((folder / PICTURE).read_bytes()).decode()
        metadata["worst_failures"] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{jpeg})")
    if table := result.table():
        # A block of code keeps text as text. Unfolded, it would widen every row, as a table does.
        lines = "\n".join(map(printable, table.aligned()))
        metadata["table"] = dg.MetadataValue.md(indent(lines, "    ").ljust(_FOLDED_FROM, "\n"))
    return metadata | dict(scores[1:])
