"""`probe report`: one page for a whole project, from whichever of its results are finished."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from probe_assets.catalogue.columns import CLEAN_FAILURES
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.report import plots, sections
from probe_assets.report.audit_sections import audit_gallery, audit_gallery_section
from probe_assets.report.case_sections import cases_section
from probe_assets.report.case_sentences import case_counts
from probe_assets.report.fault_sections import audited_faults_section, faults_section
from probe_assets.report.gallery import make_gallery
from probe_assets.report.gate_outputs import checks_section
from probe_assets.report.headlines import headline
from probe_assets.report.page import Section, Table, write_page
from probe_assets.report.study_sections import STUDY_TABLES, study_sections
from probe_assets.report.version_table import HEADER, metrics_of, version_rows
from probe_assets.storage.results import (
    Summary,
    read_summary,
    read_table,
    stored_kind,
    write_atomically,
    writing,
)

_MOST_CURVES = 6


@dataclass(frozen=True)
class Results:
    """A project's summaries, and where the rest lies."""

    versions: Mapping[str, Summary]
    folder: Path
    snapshots: Path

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
    page = [
        _lineage(results.versions, searched),
        *_real_failures(results, [*active][-1]),
        *faults_section({name: one["search"] for name, one in compared.items()}),
        sections.hold_section(
            {name: read_table(results.of("search", name), "hold_curve") for name in compared},
            {name: one["search"] for name, one in active.items()},
        ),
        *_latest(results, [*active][-1]),
        *([sections.stability_section(stable)] if stable else []),
        *_across_versions(results),
    ]
    notes = [note for one in active.values() for note in one["search"]["notes"]]
    if len(active) > len(compared):
        notes.append(f"Curves and stability are drawn for the last {len(compared)} versions only.")
    with writing(out, "project") as result:
        result.summarise({"versions": results.versions, "notes": list(dict.fromkeys(notes))})
        write_page(result, "The project's versions", page)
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
        "An arrow leads from a parent to its child. Scores compare only on one dataset; the gain "
        "over the parent is measured on the same images.",
        plots=[plots.lineage(parents, scores)],
        tables=[Table(HEADER, version_rows(versions))],
        lines=[
            f"{n}: {headline(one['version'])[0]}" for n, one in versions.items() if "version" in one
        ],
    )


def _real_failures(results: Results, name: str) -> list[Section]:
    """The field cases, and what the newest version gets wrong on its own held-out images."""
    page, version, folder = [], results.versions[name], results.of("search", name)
    if stored_kind(results.of("cases")):
        cases = read_summary(results.of("cases"), "cases").get("field_cases", ())
        page += cases_section(cases, case_counts(cases))
    if version["search"].get("clean_failures"):
        dataset = read_snapshot(results.snapshots / version["dataset"])
        shown_at = version["search"]["settings"]["verdicts"]["confidence"]
        gallery = make_gallery(read_table(folder, CLEAN_FAILURES), dataset, shown_at, folder)
        title = f"What {name} gets wrong with no fault"
        page += sections.gallery_section(title, sections.WITH_NO_FAULT, gallery)
    return page


def _latest(results: Results, name: str) -> list[Section]:
    version = results.versions[name]
    ran = {
        kind: version[kind]
        for kind in ("search", "audit", "gate", "metamorphic")
        if kind in version and "skipped" not in version[kind]
    }
    dataset, folder = (
        read_snapshot(results.snapshots / version["dataset"]),
        results.of("search", name),
    )
    shown_at = ran["search"]["settings"]["verdicts"]["confidence"]
    gallery = make_gallery(read_table(folder, "failures"), dataset, shown_at, folder)
    page = [
        sections.where_section(ran["search"], f"Where {name} breaks"),
        *sections.gallery_section(f"{name}'s failures", sections.MILDEST_FIRST, gallery),
    ]
    if "audit" in ran:
        folder = results.of("audit", name)
        gallery = audit_gallery(ran["audit"], read_table(folder, "failures"), dataset, folder)
        page += audited_faults_section(
            f"{name}'s faults, against {version['parent']}'s", ran["audit"]
        )
        page += audit_gallery_section(f"{name} against {version['parent']}", gallery)
    if "gate" in ran:
        page.append(checks_section(f"{name} at the gate", ran["gate"]))
    if "metamorphic" in ran:
        draws, objects = (
            read_table(results.of("metamorphic", name), t) for t in ("draws", "objects")
        )
        page += sections.scenario_sections(
            ran["metamorphic"], draws["robustness"].to_numpy(), objects
        )
    return page


def _across_versions(results: Results) -> list[Section]:
    page, transfer, study = [], results.of("transfer"), results.of("study")
    if stored_kind(transfer):
        page.append(sections.transfer_section(read_summary(transfer, "transfer")))
    if stored_kind(study) and "skipped" not in (summary := read_summary(study, "study")):
        page += study_sections(summary, {name: read_table(study, name) for name in STUDY_TABLES})
    return page
