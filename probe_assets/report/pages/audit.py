"""An audit's page."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from probe_assets.analysis import audit
from probe_assets.analysis.audit import BETTER, SIDES, WORSE, finding, one_side
from probe_assets.analysis.envelope import firm_objects, reach_by_fault
from probe_assets.analysis.robustness import hold_curve
from probe_assets.analysis.slices import Slice, compare_slices
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.phrases import listed, several, with_interval
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Dataset
from probe_assets.faults.patch import PATCH
from probe_assets.report import sections, steps
from probe_assets.report.briefing import (
    Briefing,
    Figure,
    Finding,
    Step,
    first_steps,
    interval_basis,
)
from probe_assets.report.cards import Card
from probe_assets.report.commands import commands_after
from probe_assets.report.envelope_sections import change_map_section, envelope_section
from probe_assets.report.fault_sections import audited_faults_section
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import Section, write_page
from probe_assets.report.pages.search import FIRM
from probe_assets.report.pages.stored import Searched, weakest_first
from probe_assets.report.picture import write_picture
from probe_assets.storage.results import ResultWriter

_LOST = "Lost on clean images"


def write_audit_page(result: ResultWriter, dataset: Dataset, out: Path) -> None:
    page = AuditPage(result.summary, result.folder, out, dataset, commands_after(result, out))
    summary, (old, new) = page.summary, page.models
    write_picture(result, page.failures)
    curves = {side: hold_curve(one_side(page.paired, side)) for side in SIDES}
    scores = {side: summary["fresh_search"][side] for side in SIDES} | {
        f"control: {name.replace('_', ' ')}": found["old"]
        for name, found in summary["controls"].items()
    }
    parts = [
        *page.envelope(),
        *sections.slices_section(page.slices, "new model's robustness score"),
        *page.gallery_section("Failures"),
        *audited_faults_section("Faults", summary),
        sections.hold_section(curves, scores),
        *page.lost_section(),
    ]
    briefing = Briefing(page.finding(), page.figures(), page.worst, first_steps(page.steps()))
    write_page(result, f"{new} against {old}", parts, briefing)


class AuditPage(Searched):
    @property
    def models(self) -> tuple[str, str]:
        return self.summary["old"]["name"], self.summary["new"]["name"]

    @cached_property
    def paired(self) -> pd.DataFrame:
        return self.table("objects")

    @cached_property
    def failures(self) -> Gallery:
        rows, objects = self.table("failures"), self.paired.set_index(OBJECT_KEY)
        rows = rows[(rows["origin"] != "trained_on") & (rows["status"] != audit.RETIRED)]
        borderline = (objects["borderline_old"] | objects["borderline_new"]).rename("borderline")
        return self.gallery(rows.join(borderline, on=OBJECT_KEY))

    @cached_property
    def slices(self) -> list[Slice]:
        return compare_slices(self.paired, self.dataset.samples, "robustness_new")

    @property
    def worst(self) -> Card | None:
        return next(iter(self._open), None)

    @property
    def _open(self) -> list[Card]:
        statuses = (audit.NEW, audit.STILL_FAILING)
        return [card for card in self.failures.drawn if card.tags["status"] in statuses]

    @property
    def _faults(self) -> list[str]:
        return [*weakest_first({n: one["new"] for n, one in self.summary["by_fault"].items()})]

    @property
    def _worse(self) -> list[str]:
        faults = self.summary["by_fault"]
        worse = [name for name, one in faults.items() if finding(one["gain_interval"]) == WORSE]
        return sorted(worse, key=lambda name: faults[name]["gain"])

    def envelope(self, names: tuple[str, str] = SIDES) -> list[Section]:
        if not self.has("by_fault"):
            return []
        rows, firm = self.table("by_fault"), firm_objects([one_side(self.paired, s) for s in SIDES])
        reaches = {
            name: reach_by_fault(one_side(rows, side), firm, self._faults)
            for name, side in zip(names, SIDES, strict=True)
        }
        what = "Robustness, from 0 (wrong when clean) to 1 (never broken), on the audit's images."
        return [
            *envelope_section(reaches, self.scale, len(firm), f"{FIRM}, on both models"),
            change_map_section(rows, "robustness_old", "robustness_new", self._faults, what),
        ]

    def gallery_section(self, title: str) -> list[Section]:
        what = (
            "What the new model gets wrong comes first. Reopened means that the old perturbation "
            "no longer works, but the fresh search found one at most twice its budget or severity; "
            "new, that only the new model fails."
        )
        return sections.gallery_section(title, what, self.failures)

    def lost_section(self) -> list[Section]:
        was, now = (self.paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in SIDES)
        lost = self.paired[was & ~now][[*OBJECT_KEY, "true_class", "clean_verdict_new"]]
        how = "Objects that the old model gets right with no fault, and the new one does not."
        return [Section(_LOST, how, tables=[sections.frame_table(lost)])] if len(lost) else []

    def finding(self) -> Finding:
        fresh, clean = self.summary["fresh_search"], self.summary["clean"]
        change = with_interval(fresh["gain"], fresh["gain_interval"], "+.2f")
        said = f"Under a fresh search the new model's score changes by {change}."
        if (found := finding(fresh["gain_interval"])) == WORSE:
            return Finding("bad", "Less robust", said)
        costs = [f"it is worse under {listed(self._worse)}"] if self._worse else []
        if clean["lost"] > clean["gained"]:
            costs.append("it loses more objects on clean images than it gains")
        said += f" But {', and '.join(costs)}." if costs else ""
        if found != BETTER:
            return Finding("unknown", "No clear difference", said)
        return Finding(
            "warning" if costs else "good", "More robust" + ", at a cost" * bool(costs), said
        )

    def gain_figure(self, name: str = "change in score") -> Figure:
        fresh = self.summary["fresh_search"]
        return Figure(f"{fresh['gain']:+.2f}", name, interval_basis(fresh["gain_interval"], "+.2f"))

    def figures(self) -> list[Figure]:
        fresh, clean = self.summary["fresh_search"], self.summary["clean"]
        replayed = self.summary["replay"]["held_out"]
        return [
            Figure(
                " → ".join(f"{fresh[side]['robustness']:.2f}" for side in SIDES),
                "robustness, from 0 to 1",
                f"on {several(self._images, 'searched image')}",
            ),
            self.gain_figure(),
            Figure(
                " → ".join(str(fresh[side]["clean_correct"]) for side in SIDES),
                "right when clean",
                f"of {clean['objects']}: {clean['lost']} lost, {clean['gained']} gained",
            ),
            Figure(
                f"{replayed[audit.FIXED]} of {replayed['failures']}",
                "old failures fixed",
                f"{replayed[audit.REOPENED]} reopened, {replayed[audit.STILL_FAILING]} still fail",
            ),
            Figure(
                str(self.summary["new_failures"]), "new failures", "that the old model withstands"
            ),
        ]

    @property
    def _images(self) -> int:
        return self.paired["image"].nunique()

    def steps(self) -> Iterator[Step | None]:
        (old, new), commands, clean = self.models, self.commands, self.summary["clean"]
        found = finding(self.summary["fresh_search"]["gain_interval"])
        fresh = next((card for card in self._open if card.tags["status"] == audit.NEW), None)
        if found == WORSE:
            yield steps.look_at(fresh, "Keep the old model, and see what the new one broke")
        yield self.confirm_loss() if found != WORSE else None
        yield self._more_images() if found not in (BETTER, WORSE) else None
        evidence = (
            f"On these clean images it lost {several(clean['lost'], 'object')} and gained "
            f"{clean['gained']}. The gate tries all held-out images, and says whether it may ship."
        )
        gate = commands.run("gate", new, old, faults=self.faults_flag)
        yield Step("Put the new model to the gate", evidence, gate, _LOST)
        yield steps.look_at(fresh, "See the worst failure that is new")
        yield self._harden()
        yield steps.strengthen_slice(self.slices, self._open)
        if self._faults == [PATCH]:
            yield steps.try_everyday(commands, new)
        yield steps.try_transformations(commands, new)
        yield steps.check_data(commands)

    def confirm_loss(self) -> Step | None:
        if not self._worse:
            return None
        fault, faults = self._worse[0], self.summary["by_fault"]
        change = with_interval(faults[fault]["gain"], faults[fault]["gain_interval"], "+.2f")
        evidence = (
            f"Its score there changes by {change}. Among {len(faults)} faults one may do so by "
            "chance, so try that one again, with other draws and more images."
        )
        seed, images = self.summary["settings"]["seed"] + 1, 2 * self._images
        command = self.commands.run(
            "audit", *self.models, faults=fault, images=images, seed=seed, out="probe-audit-again"
        )
        return Step(f"Confirm the loss under {steps.words(fault)}", evidence, command)

    def _more_images(self) -> Step | None:
        interval = self.summary["fresh_search"]["gain_interval"]
        if not (needed := steps.images_needed(self._images, interval)):
            return None
        command = self.commands.run(
            "audit", *self.models, faults=self.faults_flag, images=needed, out="probe-audit-more"
        )
        at_hand = steps.images_at_hand(self.dataset, self.settings["split"])
        return steps.more_images(self._images, needed, interval, at_hand, command)

    def _harden(self) -> Step | None:
        fault = min(self._faults, key=lambda name: name == PATCH)
        own, right = self.summary["by_fault"][fault]["new"], self.summary["fresh_search"]["new"]
        if not own["broken"]:
            return None
        evidence = f"{own['broken']} of {right['clean_correct']} objects still break."
        model = self.models[1]
        return steps.harden(self.commands, model, self.dataset, self.faults_flag, fault, evidence)
