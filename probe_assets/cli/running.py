"""What the measuring commands do alike: gather settings, show progress, print the result."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probe_assets.core.errors import printable

if TYPE_CHECKING:
    from probe_assets.pipeline.inputs import Inputs

_FLAG_KEYS = {
    "imgsz": "model.imgsz",
    "tile": "model.tile",
    "tile_overlap": "model.tile_overlap",
    "faults": "search.faults",
    "seed": "seed",
    "workers": "compute.workers",
    "device": "compute.device",
    "scheduler": "compute.scheduler",
}
_SECTION_FLAGS = (
    "split",
    "images",
    "method",
    "evaluations",
    "patches",
    "preset",
    "runs",
    "generations",
)


def measure(
    workflow: Callable[["Inputs"], dict[str, Any]],
    models: Sequence[str],
    section: str,
    flags: Mapping[str, Any],
    by_key: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """`flags` are the command's parameters by name; some of them are keys of `section`."""
    from probe_assets.cli.progress import TerminalProgress
    from probe_assets.pipeline.inputs import resolve_inputs

    keys = _FLAG_KEYS | {flag: f"{section}.{flag}" for flag in _SECTION_FLAGS}
    overrides = {key: flags.get(flag) for flag, key in keys.items()} | dict(by_key or {})
    overrides["model.trust"] = flags["trust"] or None
    with TerminalProgress() as progress:
        summary = workflow(
            resolve_inputs(models, flags["data"], flags["settings"], overrides, progress)
        )
    print_result(summary, flags["out"], flags["as_json"])
    return summary if isinstance(summary, dict) else summary.dump()


def print_result(summary: Any, out: Path | None, as_json: bool) -> None:
    pages = [*filter(Path.exists, [out / "report.html"] if out else [])]
    result, summary = summary, summary if isinstance(summary, dict) else summary.dump()
    for note in summary.get("notes", ()):
        print(f"note: {printable(note)}", file=sys.stderr)
    if as_json:
        print_json(summary)
    else:
        print_summary(result, *pages)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, indent=2))


def print_summary(summary: Any, *pages: Path) -> None:
    if not isinstance(summary, dict):
        shown = summary.table()
        rows = ["", *aligned([shown.header, *shown.rows]), ""] if shown else []
        for line in (*summary.headline(), *rows, *(f"Open {page}" for page in pages)):
            print(printable(line))
        return
    if reason := summary.get("skipped"):  # Such a stage need not wait for the imports below.
        print(printable(reason))
        return
    from probe_assets.report.case_sections import cases_table
    from probe_assets.report.fault_sections import table_by_fault
    from probe_assets.report.headlines import headline

    is_of_cases = summary.get("kind") in ("cases", "version") and summary.get("field_cases")
    table = cases_table(summary["field_cases"]) if is_of_cases else table_by_fault(summary)
    lines = ["", *aligned([table.header, *table.rows]), ""] if table else []
    for line in (*headline(summary), *lines, *(f"Open {page}" for page in pages)):
        print(printable(line))


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows]
