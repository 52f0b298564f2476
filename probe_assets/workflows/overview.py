"""`probe report`: one page for a whole project, from whichever of its results are finished."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from probe_assets.core.errors import ProbeError
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.report import plots, sections
from probe_assets.report.case_sections import cases_section
from probe_assets.report.case_sentences import case_counts
from probe_assets.report.commands import Commands
from probe_assets.report.fault_sections import audited_faults_section, faults_section
from probe_assets.report.gate_outputs import checks_section
from probe_assets.report.headlines import headline
from probe_assets.report.page import Section, Table, write_page
from probe_assets.report.pages.audit import AuditPage
from probe_assets.report.pages.gate import GatePage
from probe_assets.report.pages.project import Newest
from probe_assets.report.pages.search import SearchPage
from probe_assets.report.pages.stored import Stored
from probe_assets.report.study_sections import STUDY_TABLES, study_sections
from probe_assets.report.training_sections import accuracy_by_class_section, curves_section
from probe_assets.report.version_table import HEADER, metrics_of, unlike_searches, version_rows
from probe_assets.storage.results import (
    Summary,
    read_summary,
    read_table,
    stored_kind,
    write_atomically,
    writing,
)

_MOST_CURVES = 6
Page = TypeVar("Page", bound=Stored)


@dataclass(frozen=True)
class Results:
    """A project's summaries, and where the rest lies."""

    versions: Mapping[str, Summary]
    folder: Path
    snapshots: Path
    models: Path

    def of(self, kind: str, version: str = "") -> Path:
        return self.folder / kind / version


def overview(results: Results, out: Path) -> Summary:
    searched = {name: one for name, one in results.versions.items() if "search" in one}
    active = {name: one for name, one in searched.items() if not one["archived"]}
    if not active:
        raise ProbeError(
            results.folder, "holds no finished search", "Run `dvc repro` or `dvc pull`."
        )
    compared = dict([*active.items()][-_MOST_CURVES:])
    stable = {
        n: one["stability"]["per_object"] for n, one in compared.items() if "stability" in one
    }
    newest = _newest(results, [*active][-1])
    page = [
        _lineage(results.versions, searched),
        *_field_cases(results),
        *_of_newest(results, newest),
        *faults_section({name: one["search"] for name, one in compared.items()}),
        sections.hold_section(
            {name: read_table(results.of("search", name), "hold_curve") for name in compared},
            {name: one["search"] for name, one in active.items()},
        ),
        *accuracy_by_class_section(
            "Accuracy", {n: one["accuracy"] for n, one in compared.items() if _ran(one, "accuracy")}
        ),
        *([sections.stability_section(stable)] if stable else []),
        *_across_versions(results),
    ]
    notes = [note for one in active.values() for note in one["search"]["notes"]]
    notes += unlike_searches(searched)
    if len(active) > len(compared):
        notes.append(f"Curves and stability are drawn for the last {len(compared)} versions only.")
    with writing(out, "project") as result:
        result.summarise({"versions": results.versions, "notes": list(dict.fromkeys(notes))})
        write_page(result, "The project's versions", page, newest.briefing())
    return result.summary


def write_metrics(results: Results) -> None:
    """For `dvc metrics` and `dvc plots`. A version's name needs no quoting."""
    scores = {name: metrics_of(one) for name, one in results.versions.items() if "search" in one}
    rows = ["version,robustness", *(f"{name},{one['robustness']}" for name, one in scores.items())]
    write_atomically(results.folder / "metrics.json", f"{json.dumps(scores, indent=2)}\n".encode())
    write_atomically(results.folder / "robustness.csv", "\n".join([*rows, ""]).encode())


def _lineage(versions: Mapping[str, Summary], searched: Mapping[str, Summary]) -> Section:
    parents = {name: one["parent"] for name, one in searched.items()}
    scores = {name: one["search"]["robustness"] for name, one in searched.items()}
    return Section(
        "Versions",
        "An arrow leads from a parent to its child. The counts and scores are of the searched "
        "images, and compare only on one dataset; the gain over the parent is measured on the same "
        "images.",
        plots=[plots.lineage(parents, scores)],
        tables=[Table(HEADER, version_rows(versions))],
        lines=[
            f"{n}: {headline(one['version'])[0]}" for n, one in versions.items() if "version" in one
        ],
    )


def _ran(version: Mapping[str, Any], kind: str) -> bool:
    return kind in version and "skipped" not in version[kind]


def _newest(results: Results, name: str) -> Newest:
    version = results.versions[name]
    dataset = read_snapshot(results.snapshots / version["dataset"])
    models = {
        n: one["search"]["model"]["name"] if "search" in one else ""
        for n, one in results.versions.items()
    }
    commands = Commands(version["search"]["data"]["name"], versions=models)

    def stored(page: type[Page], kind: str) -> Page:
        folder = results.of(kind, name)
        return page(version[kind], folder, folder, dataset, commands)

    return Newest(
        name,
        version,
        stored(SearchPage, "search"),
        stored(AuditPage, "audit") if _ran(version, "audit") else None,
        stored(GatePage, "gate") if _ran(version, "gate") else None,
        [n for n, one in results.versions.items() if "search" not in one and not one["archived"]],
    )


def _field_cases(results: Results) -> list[Section]:
    if not stored_kind(results.of("cases")):
        return []
    cases = read_summary(results.of("cases"), "cases").get("field_cases", ())
    return cases_section(cases, case_counts(cases))


def _of_newest(results: Results, newest: Newest) -> list[Section]:
    name, version, search, audit = newest.name, newest.version, newest.search, newest.audit
    page = [
        *search.clean_section(),
        *(audit.envelope((version["parent"], name)) if audit else search.envelope()),
        *search.slices_section(),
        *sections.gallery_section(f"{name}'s failures", sections.WORST_FIRST, search.failures),
        sections.where_section(search.summary, f"Where {name} breaks"),
    ]
    if audit:
        parent = version["parent"]
        page += audit.gallery_section(f"{name} against {parent}")
        page += audited_faults_section(f"{name}'s faults, against {parent}'s", audit.summary)
    if newest.gate:
        page.append(checks_section(f"{name} at the gate", newest.gate.summary))
    if _ran(version, "metamorphic"):
        draws, objects = (
            read_table(results.of("metamorphic", name), t) for t in ("draws", "objects")
        )
        page += sections.scenario_sections(
            version["metamorphic"], draws["robustness"].to_numpy(), objects
        )
    return [*page, *curves_section(results.models / name, f"{name}'s training")]


def _across_versions(results: Results) -> list[Section]:
    page, transfer, study = [], results.of("transfer"), results.of("study")
    if stored_kind(transfer):
        page.append(sections.transfer_section(read_summary(transfer, "transfer")))
    if stored_kind(study) and "skipped" not in (summary := read_summary(study, "study")):
        page += study_sections(summary, {name: read_table(study, name) for name in STUDY_TABLES})
    return page
