"""A project's page. Its first screen, and most of the rest, is about the newest version."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from probe_assets.analysis.stored import Stored
from probe_assets.analysis.study import StudyResult
from probe_assets.analysis.transfer import TransferResult
from probe_assets.evaluation.result import AccuracyResult
from probe_assets.gate.result import GateResult
from probe_assets.overview.result import ProjectResult, Results, ran
from probe_assets.report import plots, sections
from probe_assets.report.briefing import Exhibit, Figure
from probe_assets.report.case_sections import cases_section
from probe_assets.report.gallery import Gallery, stored_gallery
from probe_assets.report.page import REPORT, Link, Links, Section, Table, exhibit_among, write_page
from probe_assets.report.pages import search
from probe_assets.report.pages.audit import audit_sections, camera_figures, change_figure
from probe_assets.report.pages.gate import checks_section
from probe_assets.report.pages.metamorphic import scenarios_section
from probe_assets.report.study_sections import STUDY_TABLES, study_sections
from probe_assets.report.training_sections import curves_section
from probe_assets.search.field_cases import CasesResult, case_counts
from probe_assets.storage.results import ResultWriter, read_table

_MOST_CURVES, _MOST_FIGURES = 6, 5


def write_project_page(
    writer: ResultWriter,
    result: ProjectResult,
    results: Results,
    stored: Mapping[str, Stored],
    out: Path,
) -> None:
    """`stored` has the newest version's results, by stage."""
    name, searched = [*result.searches.items()][-1]
    version = result.versions[name]
    audit, gate, metamorphic = ran(version.audit), ran(version.gate), ran(version.metamorphic)
    lost = _lost_at_the_gate(gate, stored["gate"]) if gate else Gallery([])
    links = {one: [*_links(one, result, results, out)] for one in result.versions}
    cases = results.load("cases", CasesResult)
    own = search.search_sections(
        searched, stored["search"], f"{name}'s failures", f"Where {name} breaks"
    )
    compared = audit_sections(audit, stored["audit"], (version.parent, name)) if audit else ()
    parts = [
        _versions_section(result, links),
        *(cases_section(cases.field_cases, case_counts(cases.field_cases)) if cases else ()),
        *sections.gallery_section("What was lost", "At the gate, against the baseline.", lost),
        *([checks_section(gate)] if gate else []),
        *own,
        *(replace(one, title=f"{one.title}, against {version.parent}") for one in compared),
        *([scenarios_section(metamorphic, stored["metamorphic"])] if metamorphic else []),
        *curves_section(results.models / name, f"{name}'s training"),
        *_across_versions(result, results),
    ]
    figures = search.figures(searched)
    if audit:
        fresh = audit.fresh_search
        figures[2] = change_figure(f"change from {version.parent}", fresh.gain, fresh.gain_interval)
    if gate and (clean := gate.whole("clean")) and clean.worse:
        basis = f"of {clean.pairs} on all clean held-out images; {clean.better} gained"
        figures.insert(1, Figure(str(clean.worse), "objects lost at the gate", basis))
    figures = [*(camera_figures(audit) if audit else ()), *figures]
    exhibit = Exhibit.of(next(iter(lost.drawn), None), "What was lost")
    exhibit = exhibit or exhibit_among(own, searched.worst_failure)
    title = "The project's versions"
    write_page(writer, result, title, parts, figures[:_MOST_FIGURES], exhibit, links[name])


def _lost_at_the_gate(gate: GateResult, stored: Stored) -> Gallery:
    """On the dataset's images, with those that decided the verdict first."""
    known = {one.sha256 for one in stored.dataset.samples}
    order, cards = [one.id for one in gate.regressions], []
    for rows in map(stored.table, ("failures", "spurious")):
        cards += stored_gallery(gate, stored, rows[rows["image_sha256"].isin(known)]).cards
    return Gallery(sorted(cards, key=lambda card: [*order, card.id].index(card.id)))


def _links(name: str, result: ProjectResult, results: Results, out: Path) -> Iterator[Link]:
    """From outside the project, a path would spell out where the project lies."""
    is_inside = out.resolve().is_relative_to(results.folder.resolve().parent)
    for stage, one in result.versions[name].results.items():
        folder = results.models / name if stage == "version" else results.of(stage, name)
        label, tone = (f": {one.finding.label}", one.finding.tone) if one.finding else ("", None)
        # Drift has a page for each set of frames.
        for page in [*folder.glob(REPORT)] or sorted(folder.glob(f"*/{REPORT}")):
            path = Path(os.path.relpath(page, out)).as_posix() if is_inside else None
            named = " ".join([stage, *page.parent.relative_to(folder).parts])
            yield Link(named + label, path, tone)


def _versions_section(result: ProjectResult, links: Mapping[str, list[Link]]) -> Section:
    versions = result.versions
    scores = {name: one.robustness for name, one in result.comparable.items()}
    pages = [[name, Links(own)] for name, own in links.items()]
    return Section(
        "Versions",
        "An arrow leads from a parent to its child. The counts and scores are of the searched "
        "images, and compare only on one dataset; the gain over the parent is measured on the same "
        "images.",
        plots=[plots.lineage({name: versions[name].parent for name in scores}, scores)],
        tables=[Table(*result.table()), Table(["version", "its pages"], pages, is_text=True)],
        lines=[f"{name}: {one.outcome}" for name, one in versions.items() if one.outcome],
    )


def _across_versions(result: ProjectResult, results: Results) -> Iterator[Section]:
    recent = [*result.searches][-_MOST_CURVES:]
    compared = {name: one for name, one in result.comparable.items() if name in recent}
    curves = {name: read_table(results.of("search", name), "hold_curve") for name in compared}
    yield from search.score_sections(compared, curves)
    versions = {name: result.versions[name] for name in recent}
    if accuracies := {n: own for n, one in versions.items() if (own := ran(one.accuracy))}:
        yield _accuracy_section(accuracies)
    if stable := {n: it.per_object for n, one in versions.items() if (it := ran(one.stability))}:
        yield sections.stability_section(stable)
    if transfer := results.load("transfer", TransferResult):
        yield sections.transfer_section(transfer)
    if study := results.load("study", StudyResult):
        tables = {name: read_table(results.of("study"), name) for name in STUDY_TABLES}
        yield from study_sections(study, tables)


def _accuracy_section(by_version: Mapping[str, AccuracyResult]) -> Section:
    rows = [
        [name, version, own.objects, own.precision, own.recall, own.map50, own.map50_95]
        for version, one in by_version.items()
        for name, own in {"all classes": one, **one.by_class}.items()
    ]
    rows.sort(key=lambda row: (row[0] != "all classes", str(row[0])))
    how = (
        "On all the held-out images of each version's dataset, with no fault. The gate says "
        "whether a difference is beyond chance."
    )
    header = ["class", "version", "objects", "precision", "recall", "mAP50", "mAP50-95"]
    return Section("Accuracy", how, tables=[Table(header, rows)])
