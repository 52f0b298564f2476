"""A search's page."""

from collections.abc import Mapping

import pandas as pd

from probe_assets.advice.steps import words
from probe_assets.analysis.robustness import weakest_fault, weakest_first
from probe_assets.analysis.search_result import (
    FALSE_DETECTIONS,
    GRAVE,
    WRONG_WHEN_CLEAN,
    SearchResult,
)
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import several
from probe_assets.faults.patch import PATCH
from probe_assets.report import plots, sections
from probe_assets.report.briefing import Figure, interval_basis
from probe_assets.report.envelope_sections import envelope_section, map_section
from probe_assets.report.gallery import stored_gallery
from probe_assets.report.page import Section, write_failures_page
from probe_assets.storage.results import ResultWriter

FIRM = "objects that are right when clean, and not borderline"
_DOUBT = "A label is in doubt where the model is as sure as it is of its median right object."
_WRONG = f"The model gets these wrong on the untouched image, so they happen today. {_DOUBT}"
_FALSE = f"Confident boxes on untouched images that match no label, or one twice. {_DOUBT}"
_CONJURED = "The model finds these only under a fault."


def write_search_page(writer: ResultWriter, result: SearchResult, stored: Stored) -> None:
    name = result.model.name
    parts = [
        *search_sections(result, stored, "Failures", "Where it breaks"),
        *score_sections({name: result}, {name: stored.table("hold_curve")}),
    ]
    title = f"What breaks {name}"
    write_failures_page(writer, result, title, parts, figures(result), result.worst_failure)


def search_sections(
    result: SearchResult, stored: Stored, failures: str, where: str
) -> list[Section]:
    """`failures` and `where` are titles, in which a project names its version."""
    doubts = {one.id: "label in doubt" for one in result.label_doubts}

    def gallery(table: str, title: str, what: str) -> list[Section]:
        rows = stored.table(table).assign(status=lambda rows: rows["id"].map(doubts))
        return sections.gallery_section(title, what, stored_gallery(result, stored, rows))

    which = FIRM if result.labelled else "objects that it finds, and that are not borderline"
    parts = [
        *gallery(CLEAN_FAILURES, WRONG_WHEN_CLEAN, _WRONG),
        *gallery(CLEAN_SPURIOUS, FALSE_DETECTIONS, _FALSE),
        *envelope_section({result.model.name: result.envelope}, which),
    ]
    if len(faults := [*weakest_first(result.by_fault)]) > 1:
        rows = stored.table("by_fault")
        parts.append(map_section(rows, ["robustness"], faults, f"{sections.ROBUSTNESS}."))
    how = "A borderline object was already close to a threshold with no fault."
    how += " Check its label before you blame the model." * result.labelled
    scores = {"class": result.by_class, "size": result.by_size}
    tables = [sections.scores_table(*by, result.labelled) for by in scores.items()]
    return [
        *parts,
        *sections.slices_section(result.slices, "robustness score"),
        *gallery("failures", failures, sections.WORST_FIRST),
        *gallery("spurious", f"{result.unmatched.capitalize()}s under faults", _CONJURED),
        Section(where, how, [plots.failure_types(result.failures_by_type)], tables),
    ]


def score_sections(
    searches: Mapping[str, SearchResult], curves: Mapping[str, pd.DataFrame]
) -> list[Section]:
    """Of one search, or of several that were run alike."""
    *earlier, last = searches
    by_model = {name: one.by_fault for name, one in searches.items()}
    more = f"The table is of {last}." * bool(earlier)
    return [
        *sections.faults_section(by_model, searches[last].table(), more),
        sections.hold_section(curves, searches, searches[last].labelled),
    ]


def figures(result: SearchResult) -> list[Figure]:
    images, right = several(result.images, "searched image"), result.clean_correct
    clean = Figure(str(result.objects), "objects found", f"on {images}, with no fault")
    if result.labelled:
        clean = Figure(f"{right} of {result.objects}", "right when clean", f"objects on {images}")
    sure = interval_basis(result.robustness_interval)
    breaking = sum(bool(one.broken) for one in result.by_fault.values())
    tried = f"by {breaking} of the {several(len(result.by_fault), 'fault')} tried"
    shown = [
        clean,
        Figure(f"{result.robustness:.2f}", "robustness, from 0 to 1", sure),
        Figure(str(result.broken), "objects broken", tried),
    ]
    if result.false_detections is None:
        grave = sum(result.failures_by_type[verdict] for verdict in GRAVE)
        shown += [Figure(str(result.failures), "failures", f"{grave} missed or of another class")]
    else:
        basis = f"on clean images; {result.spurious} more under faults"
        shown += [Figure(str(result.false_detections), "false detections", basis)]
    if (fault := weakest_fault(result.by_fault)) and fault != PATCH:
        own = result.by_fault[fault]
        basis = interval_basis(own.hold_rate_interval, ".0%")
        shown += [Figure(f"{own.hold_rate:.0%}", f"hold under random {words(fault)}", basis)]
    return shown
