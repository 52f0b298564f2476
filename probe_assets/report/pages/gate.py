"""The gate's page."""

from collections.abc import Callable, Iterator

import pandas as pd

from probe_assets.analysis.gate_pairs import pairs_by_object
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import several
from probe_assets.datasets.dataset import Dataset
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.records import TONES, TOO_RARE, UNFINISHED, WARNING, CheckOutcome
from probe_assets.gate.result import GateResult, checks_rows
from probe_assets.report.briefing import Exhibit, Figure
from probe_assets.report.case_sections import cases_section
from probe_assets.report.envelope_sections import map_section
from probe_assets.report.gallery import Gallery, make_gallery
from probe_assets.report.gate_outputs import junit, markdown
from probe_assets.report.page import REPORT, Section, Status, Table, write_page
from probe_assets.report.picture import PICTURE, write_picture
from probe_assets.report.sections import gallery_section, slices_section
from probe_assets.storage.results import ResultWriter, read_table

_JUNIT, _MARKDOWN = "junit.xml", "summary.md"
VERDICT_FILES = {REPORT, _JUNIT, _MARKDOWN}
_FIGURES = 5
_MEANINGS = {
    WARNING: "Warning: a loss that is proven but below the limit, or as large but may be chance.",
    TOO_RARE: "Too rare: no loss is likely, but there are too few objects to rule the limit out.",
    UNFINISHED: "Unfinished: the candidate had failed before this check was settled.",
}


def write_gate_page(
    writer: ResultWriter,
    result: GateResult,
    comparison: Comparison,
    images: Dataset,
    replay: Callable[[str], str],
) -> None:
    """With the files for a pull request and a CI server. `images` are all that were judged."""
    lost, false, *of_cases = (
        make_gallery(read_table(writer.folder, name), images, comparison.settings.verdicts, replay)
        for name in ("failures", "spurious", CLEAN_FAILURES, CLEAN_SPURIOUS)
    )
    open_cases = Gallery([card for gallery in of_cases for card in gallery.cards])
    drawn = {card.id: card for gallery in (open_cases, false, lost) for card in gallery.drawn}
    decisive = [drawn[one.id] for one in result.regressions if one.id in drawn]
    write_picture(writer, Gallery(decisive))
    writer.text(_JUNIT, junit(result))
    writer.text(_MARKDOWN, markdown(result, (writer.folder / PICTURE).exists()))

    by_object = pairs_by_object(read_table(writer.folder, "pairs"), comparison.clean[0].objects)
    waivers = [[*vars(waiver).values()] for waiver in result.waivers]
    table = Table(["id", "image", "object", "reason", "pairs left out"], waivers)
    sections = [
        checks_section(result),
        *gallery_section("What was lost", "The old model is the baseline.", lost),
        *gallery_section("New false detections", "The baseline does not make these.", false),
        *cases_section(result.field_cases),
        *gallery_section("Open field cases", "The candidate's, on untouched images.", open_cases),
        *_comparison_sections(result, by_object),
        *[Section("Waivers", "These are not counted.", tables=[table])] * bool(waivers),
    ]
    title = f"{result.candidate.name} at the gate, against {result.baseline.name}"
    exhibit = Exhibit.of(next(iter(decisive), None), "Lost by the candidate")
    write_page(writer, result, title, sections, _figures(result), exhibit)


def checks_section(result: GateResult) -> Section:
    header, rows = checks_rows(result.checks)
    measures = {one.title: one.measure for one in result.checks if one.title}
    statuses = {one.status for one in result.checks}
    return Section(
        "Checks",
        "A check fails when the interval of its loss lies above the tolerance. It passes when the "
        "interval lies below the limit, or when the candidate is worse on no pair. Either takes "
        f"{result.settings['gate']['fewest_groups']} scenes. "
        + " ".join(said for status, said in _MEANINGS.items() if status in statuses),
        lines=[
            # A case that is only open has a section of its own.
            *(rule.message for rule in result.rules if rule.status != WARNING),
            " ".join(f"{title}: the {measure}." for title, measure in measures.items()),
        ],
        tables=[Table(header, [[Status(s, TONES.get(s, "unknown")), *rest] for s, *rest in rows])],
    )


def _figures(result: GateResult) -> list[Figure]:
    """For each check, the part that went wrong, or else the whole."""
    shown: dict[object, CheckOutcome] = {}
    judged = (one for one in result.checks if one.pairs)
    for one in sorted(judged, key=lambda one: (one.rank > 0, one.check != "clean", one.rank)):
        shown.setdefault(one.scope, one)
    figures = [
        Figure(
            f"{one.baseline:.2f} → {one.candidate:.2f}",
            one.full_title,
            f"on {several(one.images or 0, 'image')}: {one.status.replace('_', ' ')}",
        )
        for one in shown.values()
    ]
    if (clean := result.whole("clean")) and clean.pairs:
        basis = f"of {clean.pairs} on clean images; {clean.better} gained"
        figures.insert(1, Figure(str(clean.worse), "Objects lost", basis))
    return [*figures, Figure(str(result.images), "Held-out images", "that it may use")][:_FIGURES]


def _comparison_sections(result: GateResult, rows: pd.DataFrame) -> Iterator[Section]:
    if len(holds := rows.dropna(subset="fault")):
        faults = [*holds.groupby("fault")["candidate"].mean().sort_values().index]
        what = "The hold rate under random faults. The checks alone decide the verdict."
        yield map_section(holds, ["baseline", "candidate"], faults, what, result.clear_changes)
    if len(rows):
        yield from slices_section(result.slices, "candidate's share of objects right when clean")
