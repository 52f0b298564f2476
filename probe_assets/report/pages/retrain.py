"""A retrain's page. Its figures are of validation images, so it leaves the verdict to the audit."""

from probe_assets.core.phrases import several
from probe_assets.report import sections
from probe_assets.report.briefing import Exhibit, Figure, interval_basis
from probe_assets.report.case_sections import cases_section
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import write_page
from probe_assets.report.training_sections import curves_section
from probe_assets.storage.results import ResultWriter
from probe_assets.training.result import VersionResult

_VALIDATED = {
    "right": ("d", "right when clean"),
    "hold_rate": (".0%", "right under random faults"),
    "map50_95": (".2f", "mAP50-95"),
}


def write_retrain_page(writer: ResultWriter, result: VersionResult, failures: Gallery) -> None:
    parts = [
        *curves_section(writer.folder, "Training"),
        *cases_section(result.field_cases),
        *sections.gallery_section("The parent's failures", sections.WORST_FIRST, failures),
    ]
    exhibit = Exhibit.of(next(iter(failures.cards), None), "The parent's worst failure")
    write_page(writer, result, f"{result.parent}, retrained", parts, _figures(result), exhibit)


def _figures(result: VersionResult) -> list[Figure]:
    figures = []
    if result.adaptation and (gain := result.adaptation.gain) and gain.map50_95 is not None:
        basis = interval_basis(gain.map50_95_interval, "+.2f")
        figures.append(Figure(f"{gain.map50_95:+.2f}", "mAP50-95 on held-out cases", basis))
    if validation := result.validation:
        shown = filter(None, (validation.start, result.rejected or validation.kept))
        rows = [checkpoint.model_dump() for checkpoint in shown]
        basis = f"of {several(validation.objects, 'validation object')}"
        figures += [
            Figure(" → ".join(format(row[key], form) for row in rows), name, basis)
            for key, (form, name) in _VALIDATED.items()
            if all(row[key] is not None for row in rows)
        ]
    faults = several(len(result.failures_by_fault), "fault")
    cases = several(result.cases_trained_on, "field case")
    return [
        *figures,
        Figure(str(result.failures), "failures learnt from", f"under {faults}"),
        Figure(str(result.images), "training images", f"and {cases}"),
    ]
