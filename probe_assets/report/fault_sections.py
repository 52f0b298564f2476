"""A search, an audit or a transfer, fault by fault."""

from collections.abc import Mapping

from probe_assets.analysis.audit import FIXED, REOPENED, SIDES, STILL_FAILING, finding
from probe_assets.core.phrases import Summary, percent
from probe_assets.faults.patch import PATCH
from probe_assets.report import plots
from probe_assets.report.page import Section, Table

_MEASURES = (
    "Robustness is the worst case: the mean severity at which a search broke an object, from 0 "
    "(wrong when clean) to 1 (never broken). The hold rate is the usual case: the share of "
    "objects that are right under random faults of severity 0.4 to 1. A patch is scored by its "
    "budget instead."
)


def table_by_fault(summary: Summary) -> Table | None:
    """None where there is only the patch, for the totals then say it all."""
    if not _has_everyday(summary.get("by_fault", {})):
        return None
    tables = {"search": _search_table, "audit": _audit_table, "transfer": _transfer_table}
    return tables[summary["kind"]](summary["by_fault"])


def faults_section(searches: Mapping[str, Summary]) -> list[Section]:
    """The plot has every model's search, and the table the last one's."""
    by_model = {name: search["by_fault"] for name, search in searches.items()}
    *_, (name, latest) = by_model.items()
    if not _has_everyday(latest):
        return []
    how = f"{_MEASURES} The table is of {name}." if len(by_model) > 1 else _MEASURES
    table = _search_table(latest)
    return [Section("Faults", how, plots=[plots.fault_scores(by_model)], tables=[table])]


def audited_faults_section(title: str, audit: Summary) -> list[Section]:
    if not (table := table_by_fault(audit)):
        return []
    sides = {side: {n: one[side] for n, one in audit["by_fault"].items()} for side in SIDES}
    how = (
        f"{_MEASURES} A fault is better or worse when the 95% interval of its gain leaves out "
        "zero, which happens by chance for about one fault in twenty."
    )
    return [Section(title, how, plots=[plots.fault_scores(sides)], tables=[table])]


def _has_everyday(by_fault: Summary) -> bool:
    return any(name != PATCH for name in by_fault)


def _search_table(by_fault: Summary) -> Table:
    rows = [
        [
            name,
            f"{one['robustness']:.2f}",
            f"{one['hold_rate']:.0%}" if "hold_rate" in one else "n/a",
            one["broken"],
            one["median_failure"] or "",
        ]
        for name, one in sorted(by_fault.items(), key=lambda item: item[1]["robustness"])
    ]
    return Table(["fault", "robustness", "hold rate", "broken", "median failure"], rows)


def _audit_table(by_fault: Summary) -> Table:
    rows = [
        [
            name,
            finding(one["gain_interval"]),
            " to ".join(f"{one[side]['robustness']:.2f}" for side in SIDES),
            " to ".join(f"{one[side]['hold_rate']:.0%}" for side in SIDES if name != PATCH),
            *(one["replay"][status] for status in (FIXED, REOPENED, STILL_FAILING)),
            one["new_failures"],
        ]
        for name, one in sorted(by_fault.items(), key=lambda item: item[1]["gain"])
    ]
    statuses = ["fixed", "reopened", "still failing", "new"]
    return Table(["fault", "finding", "robustness", "hold rate", *statuses], rows)


def _transfer_table(by_fault: Summary) -> Table:
    rows = [
        [f"{cells[0]['source']} on {cells[0]['target']}", *(percent(c["rate"]) for c in cells)]
        for cells in zip(*by_fault.values(), strict=True)
        if cells[0]["source"] != cells[0]["target"]
    ]
    return Table(["failures of", *by_fault], rows)
