"""What an asset's page shows of a result. Users' text never goes into Markdown."""

import base64
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from probe_assets.pipeline.scores import scores_of
from probe_assets.report.case_sections import cases_table
from probe_assets.report.fault_sections import table_by_fault
from probe_assets.report.gate_outputs import checks_table
from probe_assets.report.headlines import headline
from probe_assets.report.page import REPORT, Table, format_cell
from probe_assets.report.picture import PICTURE
from probe_assets.report.sections import scores_table
from probe_assets.report.version_table import HEADER, version_rows
from probe_assets.settings.project import CURVES
from probe_assets.storage.results import Summary, read_result


def describe_result(folder: Path) -> dict[str, Any]:
    summary = read_result(folder)
    metadata: dict[str, Any] = {"headline": dg.MetadataValue.text("\n".join(headline(summary)))}
    if (folder / PICTURE).exists():
        jpeg = base64.b64encode((folder / PICTURE).read_bytes()).decode()
        metadata["worst_failures"] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{jpeg})")
    if table := _table(summary):
        metadata["table"] = as_table(table)
    if table := table_by_fault(summary):
        metadata["by_fault"] = as_table(table)
    if (folder / CURVES).exists():
        curves = pd.read_csv(folder / CURVES).dropna(axis="columns", how="all")
        rows = [list(row) for row in curves.itertuples(index=False)]
        metadata["curves"] = as_table(Table(list(curves.columns), rows))
    page = folder / REPORT
    metadata["path"] = dg.MetadataValue.path(page if page.exists() else folder)
    return metadata | scores_of(summary)


def as_table(table: Table) -> dg.TableMetadataValue:
    rows = (dict(zip(table.header, map(format_cell, row), strict=True)) for row in table.rows)
    schema = dg.TableSchema([dg.TableColumn(name) for name in table.header])
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in rows], schema)


def _table(summary: Summary) -> Table | None:
    match summary:
        case {"kind": "search"}:
            return scores_table("class", summary["by_class"])
        case {"kind": "audit", "fresh_search": fresh}:
            return scores_table("model", {side: fresh[side] for side in ("old", "new")})
        case {"kind": "gate", "checks": _}:
            return checks_table(summary)
        case {"kind": "metamorphic", "by_transformation": shares}:
            return Table(["transformation", "robustness"], list(shares.items()))
        case {"kind": "cases", "field_cases": cases}:
            return cases_table(cases)
        case {"kind": "snapshot"}:
            return Table(["class", "boxes"], list(summary["boxes_per_class"].items()))
        case {"kind": "project"}:
            return Table(HEADER, version_rows(summary["versions"]))
    return None
