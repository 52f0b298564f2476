"""A search's page."""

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
from probe_assets.report import plots, sections
from probe_assets.report.briefing import Exhibit, Figure, interval_basis
from probe_assets.report.envelope_sections import envelope_section, map_section
from probe_assets.report.gallery import Gallery, stored_gallery
from probe_assets.report.page import Section, write_page
from probe_assets.report.picture import write_picture
from probe_assets.storage.results import ResultWriter

FIRM = "objects that are right when clean, and not borderline"


def write_search_page(writer: ResultWriter, result: SearchResult, stored: Stored) -> None:
    page, name = SearchPage(result, stored), result.model.name
    write_picture(writer, Gallery([*page.wrong.leading(1), *page.failures.leading(3)]))
    parts = [
        *page.clean_sections(),
        *page.envelope(),
        *page.failure_sections("Failures"),
        *faults_section({name: result}),
        sections.hold_section({name: stored.table("hold_curve")}, {name: result}, result.labelled),
        page.where_section("Where it breaks"),
    ]
    write_page(writer, result, f"What breaks {name}", parts, figures(result), page.exhibit())


class SearchPage:
    """Its parts, which a project's page shows too."""

    def __init__(self, result: SearchResult, stored: Stored) -> None:
        self.result, self.stored = result, stored
        doubts = {one.id: "label in doubt" for one in result.label_doubts}
        self.wrong, self.false, self.failures, self.spurious = (
            stored_gallery(result, stored, rows.assign(status=rows["id"].map(doubts)))
            for rows in map(stored.table, (CLEAN_FAILURES, CLEAN_SPURIOUS, "failures", "spurious"))
        )

    def exhibit(self) -> Exhibit | None:
        galleries = self.wrong, self.false, self.failures, self.spurious
        return Exhibit.named(self.result.worst_failure, galleries)

    def clean_sections(self) -> list[Section]:
        doubt = (
            "A label is in doubt where the model is as sure as it is of its median right object."
        )
        wrong = f"The model gets these wrong on the untouched image, so they happen today. {doubt}"
        false = f"Confident boxes on untouched images that match no label, or one twice. {doubt}"
        return [
            *sections.gallery_section(WRONG_WHEN_CLEAN, wrong, self.wrong),
            *sections.gallery_section(FALSE_DETECTIONS, false, self.false),
        ]

    def envelope(self) -> list[Section]:
        result, rows = self.result, self.stored.table("by_fault")
        which = FIRM if result.labelled else "objects that it finds, and that are not borderline"
        parts = envelope_section({result.model.name: result.envelope}, which)
        if len(faults := [*weakest_first(result.by_fault)]) > 1:
            parts.append(map_section(rows, "robustness", faults, f"{sections.ROBUSTNESS}."))
        return parts

    def failure_sections(self, title: str) -> list[Section]:
        conjured = "The model finds these only under a fault."
        return [
            *sections.slices_section(self.result.slices, "robustness score"),
            *sections.gallery_section(title, sections.WORST_FIRST, self.failures),
            *sections.gallery_section(
                f"{self.result.unmatched.capitalize()}s under faults", conjured, self.spurious
            ),
        ]

    def where_section(self, title: str) -> Section:
        result, how = (
            self.result,
            "A borderline object was already close to a threshold with no fault.",
        )
        return Section(
            title,
            how + " Check its label before you blame the model." * result.labelled,
            plots=[plots.failure_types(result.failures_by_type)],
            tables=[
                sections.scores_table("class", result.by_class, result.labelled),
                sections.scores_table("size", result.by_size, result.labelled),
            ],
        )


def faults_section(searches: dict[str, SearchResult]) -> list[Section]:
    """The plot has every model's search, and the table the last one's."""
    *earlier, last = searches
    more = f"The table is of {last}." * bool(earlier)
    by_model = {name: one.by_fault for name, one in searches.items()}
    return sections.faults_section("Faults", by_model, searches[last].table(), more)


def figures(result: SearchResult) -> list[Figure]:
    images = several(result.images, "searched image")
    breaking = sum(bool(one.broken) for one in result.by_fault.values())
    tried = f"by {breaking} of the {several(len(result.by_fault), 'fault')} tried"
    shown = [
        Figure(
            f"{result.clean_correct} of {result.objects}",
            "right when clean",
            f"objects on {images}",
        )
        if result.labelled
        else Figure(str(result.objects), "objects found", f"on {images}, with no fault"),
        Figure(
            f"{result.robustness:.2f}",
            "robustness, from 0 to 1",
            interval_basis(result.robustness_interval),
        ),
        Figure(str(result.broken), "objects broken", tried),
    ]
    if result.false_detections is None:
        grave = sum(result.failures_by_type[verdict] for verdict in GRAVE)
        shown.append(
            Figure(str(result.failures), "failures", f"{grave} missed or of another class")
        )
    else:
        basis = f"on clean images; {result.spurious} more under faults"
        shown.append(Figure(str(result.false_detections), "false detections", basis))
    if (fault := weakest_fault(result.by_fault)) and (
        own := result.by_fault[fault]
    ).hold_rate is not None:
        basis = interval_basis(own.hold_rate_interval, ".0%")
        shown.append(Figure(f"{own.hold_rate:.0%}", f"hold under random {words(fault)}", basis))
    return shown
