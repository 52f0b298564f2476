"""A metamorphic test's page."""

from probe_assets.advice.steps import words
from probe_assets.analysis.metamorphic_result import MetamorphicResult, kept_objects
from probe_assets.analysis.stored import Stored
from probe_assets.core.phrases import several, two_places
from probe_assets.report import plots, sections
from probe_assets.report.briefing import Figure, interval_basis
from probe_assets.report.envelope_sections import envelope_section, map_section
from probe_assets.report.gallery import stored_gallery
from probe_assets.report.page import Section, Table, write_failures_page
from probe_assets.storage.results import ResultWriter

_KEPT = "share of levels at which a clean detection is kept"


def write_metamorphic_page(writer: ResultWriter, result: MetamorphicResult, stored: Stored) -> None:
    failures, name = stored_gallery(result, stored, stored.table("failures")), result.model.name
    how = f"The mildest level at which each object fails. {sections.WORST_FIRST}"
    # Levels are steps, so what is known is the first that loses them.
    columns = "over 5% are lost at", "over half are lost at"
    parts = [
        *envelope_section({name: result.envelope}, "detections of the clean images", columns),
        map_section(kept_objects(stored), ["kept"], [*result.envelope.by_fault], f"The {_KEPT}."),
        *sections.slices_section(result.slices, _KEPT),
        *sections.gallery_section("Violations", how, failures),
        scenarios_section(result, stored),
    ]
    title = f"{name} under transformations"
    write_failures_page(writer, result, title, parts, _figures(result), result.worst_failure)


def scenarios_section(result: MetamorphicResult, stored: Stored) -> Section:
    first_lost = stored.table("objects").groupby("transformation")["first_lost_level"].median()
    matching, precision = result.by_transformation, result.map50_by_transformation
    draws = stored.table("draws")["robustness"]
    rows = [
        [name, lost, first_lost.get(name), *map(two_places, (matching[name], precision.get(name)))]
        for name, lost in sorted(result.objects_lost.items(), key=lambda item: -item[1])
    ]
    header = ["transformation", "objects lost", "median first level", "images that match"]
    kept = [[name, two_places(share)] for name, share in result.by_class.items()]
    return Section(
        "Scenarios",
        "An image matches when its detections pair one to one with the clean image's; dark cells "
        "are where they stop doing so.",
        plots=[plots.scenario_grid(result.by_level), plots.robustness_draws(draws.to_numpy())],
        tables=[Table([*header, "mAP50"], rows), Table(["class", _KEPT], kept)],
    )


def _figures(result: MetamorphicResult) -> list[Figure]:
    envelope, images = result.envelope, several(result.images_scored, "image")
    (name, *_), tried = envelope.by_fault, len(envelope.by_fault)
    lost, held = result.objects_lost[name], tried - len(result.breaking)
    sure, among = interval_basis(result.robustness_interval), f"clean detections on {images}"
    shown = [
        Figure(f"{result.robustness:.2f}", "images that match (R̂)", sure),
        Figure(f"{lost} of {envelope.objects}", f"lost under {words(name)}", among),
        Figure(f"{held} of {tried}", "transformations held", "95% of objects, at every level"),
        Figure(str(result.failures), "violations", "each at its mildest level"),
    ]
    if result.rpc is not None:
        precision = f"{result.map50:.2f} → {result.mpc:.2f}"
        shown.append(Figure(precision, "mAP50", "from clean to transformed"))
    return shown
