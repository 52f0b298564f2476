"""A retrain's page. Its figures are of validation images, so it leaves the verdict to the audit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from probe_assets.core.phrases import several
from probe_assets.datasets.dataset import Dataset
from probe_assets.report import sections
from probe_assets.report.briefing import Briefing, Figure, Finding, Step, first_steps
from probe_assets.report.case_sections import cases_section
from probe_assets.report.commands import commands_after, faults_flag
from probe_assets.report.page import write_page
from probe_assets.report.pages.stored import Stored
from probe_assets.report.training_sections import curves_section
from probe_assets.report.training_sentences import validation_lines
from probe_assets.storage.results import ResultWriter

_VALIDATED = {
    "right": ("d", "right when clean"),
    "hold_rate": (".0%", "right under random faults"),
    "map50_95": (".2f", "mAP50-95"),
}


def write_retrain_page(
    result: ResultWriter, dataset: Dataset, weights: Path, case_data: Sequence[Path]
) -> None:
    limits = result.summary["settings"]["retrain"]["fault_limits"]
    commands = commands_after(result, weights.parent, {"search": {"fault_limits": limits}})
    page = RetrainPage(result.summary, result.folder, weights.parent, dataset, commands)
    failures = page.gallery(page.table("failures"))
    parts = [
        *curves_section(result.folder, "Training"),
        *cases_section(page.summary.get("field_cases", ())),
        *sections.gallery_section("The parent's failures", sections.WORST_FIRST, failures),
    ]
    briefing = Briefing(
        page.finding(),
        page.figures(),
        next(iter(failures.cards), None),
        first_steps(page.steps(str(weights), case_data)),
        worst_title="The parent's worst failure",
    )
    write_page(result, f"{page.summary['parent']}, retrained", parts, briefing)


class RetrainPage(Stored):
    def finding(self) -> Finding:
        said = " ".join(validation_lines(self.summary))
        if not (validation := self.summary["validation"]):
            return Finding("unknown", "Not validated", said or "There were no validation images.")
        if validation["loses_clean_accuracy"]:
            return Finding("warning", "Lost clean accuracy", said)
        return Finding("good", "Ready for its audit", said)

    def figures(self) -> list[Figure]:
        summary, figures = self.summary, []
        if validation := summary["validation"]:
            rows = [*filter(None, (validation["start"], validation["kept"]))]
            basis = f"of {several(validation['objects'], 'validation object')}"
            figures = [
                Figure(" → ".join(format(row[key], form) for row in rows), name, basis)
                for key, (form, name) in _VALIDATED.items()
                if all(row.get(key) is not None for row in rows)
            ]
        faults = several(len(summary["failures_by_fault"]), "fault")
        cases = several(summary["cases_trained_on"], "field case")
        return [
            *figures,
            Figure(str(summary["failures"]), "failures learnt from", f"under {faults}"),
            Figure(str(summary["images"]), "training images", f"and {cases}"),
        ]

    def steps(self, child: str, case_data: Sequence[Path]) -> Iterator[Step]:
        parent, run = self.summary["parent"], self.commands.run
        faults = faults_flag(self.summary["faults"])
        yield Step(
            "See whether it helped",
            "Validation tries only random faults. An audit searches both models afresh, on test "
            "images, and shows what was fixed and what is new.",
            run("audit", parent, child, faults=faults),
        )
        yield Step(
            "Put it to the gate",
            "The gate tries all held-out images, and says whether it may replace its parent.",
            run("gate", child, parent, faults=faults, cases=[*case_data]),
        )
        yield Step(
            "See what still breaks it",
            "A search of the new model gives its operating envelope, and starts the next turn.",
            run("search", child, faults=faults),
        )
