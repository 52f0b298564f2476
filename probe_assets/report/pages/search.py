"""A search's page."""

import json
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from probe_assets.analysis.envelope import HOLDING, Reach, firm_objects, reach_by_fault
from probe_assets.analysis.slices import Slice, compare_slices
from probe_assets.catalogue.columns import CLEAN_FAILURES
from probe_assets.core.phrases import counted, several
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
from probe_assets.report.envelope_sections import ENVELOPE, envelope_section, map_section
from probe_assets.report.fault_sections import faults_section
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import Section, write_page
from probe_assets.report.pages.stored import Searched, weakest_first
from probe_assets.report.picture import write_picture
from probe_assets.storage.results import ResultWriter

WRONG_WHEN_CLEAN = "Wrong with no fault"
FIRM = "objects that are right when clean, and not borderline"
_LABEL_IN_DOUBT = "label in doubt"
_GRAVE = (Verdict.MISSED, Verdict.MISCLASSIFIED)


def write_search_page(result: ResultWriter, dataset: Dataset, out: Path) -> None:
    page = SearchPage(result.summary, result.folder, out, dataset, commands_after(result, out))
    summary, name = page.summary, page.model
    write_picture(result, Gallery([*page.clean.leading(1), *page.failures.leading(3)]))
    spurious = page.gallery(page.table("spurious"))
    parts = [
        *page.clean_section(),
        *page.envelope(),
        *page.slices_section(),
        *sections.gallery_section("Failures", sections.WORST_FIRST, page.failures),
        *faults_section({name: summary}),
        sections.hold_section({name: page.table("hold_curve")}, {name: summary}),
        sections.where_section(summary),
        *sections.gallery_section(
            "Spurious detections", "A patch makes the model find these.", spurious
        ),
    ]
    briefing = Briefing(page.finding(), page.figures(), page.worst, first_steps(page.steps()))
    write_page(result, f"What breaks {name}", parts, briefing)


class SearchPage(Searched):
    @property
    def model(self) -> str:
        return str(self.summary["model"]["name"])

    @cached_property
    def clean(self) -> Gallery:
        if not self.has(CLEAN_FAILURES):
            return Gallery([])
        wrong, objects = self.table(CLEAN_FAILURES), self.table("objects")
        usual = objects.loc[objects["clean_verdict"] == Verdict.CORRECT, "clean_confidence"]
        sure = usual.median() if len(usual) else math.inf
        statuses = [
            _LABEL_IN_DOUBT if verdict != Verdict.AMBIGUOUS and _surest(found) >= sure else None
            for verdict, found in zip(wrong["verdict"], wrong["detections"], strict=True)
        ]
        return self.gallery(wrong.assign(status=pd.Series(statuses, wrong.index, object)))

    @cached_property
    def failures(self) -> Gallery:
        return self.gallery(self.table("failures"))

    @cached_property
    def slices(self) -> list[Slice]:
        return compare_slices(self.table("objects"), self.dataset.samples, "robustness")

    @property
    def worst(self) -> Card | None:
        """One that happens today, unless that is only a slipped box and a fault does worse."""
        firsts = [*self.clean.cards[:1], *self.failures.cards[:1]]
        return min(firsts, key=lambda card: card.tags["verdict"] not in _GRAVE, default=None)

    @cached_property
    def _reaches(self) -> tuple[dict[str, Reach], int]:
        if not self.has("by_fault"):
            return {}, 0
        firm = firm_objects([self.table("objects")])
        order = weakest_first(self.summary["by_fault"])
        return reach_by_fault(self.table("by_fault"), firm, order), len(firm)

    @property
    def _weakest(self) -> str | None:
        """An everyday fault before the patch, which no line produces."""
        faults = self.summary["by_fault"]
        breaking = [name for name in weakest_first(faults) if faults[name]["broken"]]
        return min(breaking, key=lambda name: name == PATCH, default=None)

    def clean_section(self) -> list[Section]:
        how = (
            "The model gets these wrong on the untouched image, so they happen today. A label is "
            "in doubt where the model is as sure of another class or box as it is of its median "
            "right object."
        )
        return sections.gallery_section(WRONG_WHEN_CLEAN, how, self.clean)

    def envelope(self) -> list[Section]:
        reaches, firm = self._reaches
        parts = envelope_section({self.model: reaches}, self.scale, firm, FIRM)
        if len(faults := weakest_first(self.summary["by_fault"])) > 1:
            what = "Robustness, from 0 (wrong when clean) to 1 (never broken)."
            parts.append(map_section(self.table("by_fault"), "robustness", faults, what))
        return parts

    def slices_section(self) -> list[Section]:
        return sections.slices_section(self.slices, "robustness score")

    def finding(self) -> Finding:
        objects, right, broken = (self.summary[k] for k in ("objects", "clean_correct", "broken"))
        culprit = "a patch" if [*self.summary["by_fault"]] == [PATCH] else "some fault"
        if not right:
            said = f"None of the {objects} objects is right, even with no fault at all."
            return Finding("bad", "Nothing is right", said)
        some = "all" if broken == right else broken
        said = f"{culprit.capitalize()} breaks {some} of the {right} that are right when clean."
        if not broken:
            said = f"No fault broke any of the {right} objects that are right when clean."
        if wrong := objects - right:
            said = (
                f"{wrong} of {objects} objects {'is' if wrong == 1 else 'are'} wrong with no fault "
                f"at all, and {culprit} breaks {some} of the other {right}."
            )
        if right < HOLDING * objects:
            return Finding("bad", "Fails on clean images", said)
        if right - broken < HOLDING * right:
            return Finding("warning", "Breaks under faults", said)
        if self.summary["robustness_interval"] is None:
            return Finding("unknown", "Too few images to tell", said)
        return Finding("good", "Holds", said)

    def figures(self) -> list[Figure]:
        summary, fault = self.summary, self._weakest
        objects, right = summary["objects"], summary["clean_correct"]
        searched = several(summary["images"], "searched image")
        grave = sum(summary["failures_by_type"][verdict] for verdict in _GRAVE)
        figures = [
            Figure(f"{right} of {objects}", "right when clean", f"objects on {searched}"),
            Figure(
                f"{summary['robustness']:.2f}",
                "robustness, from 0 to 1",
                interval_basis(summary["robustness_interval"]),
            ),
            Figure(
                str(summary["broken"]),
                "objects broken",
                f"by {several(len(summary['by_fault']), 'fault')}",
            ),
            Figure(str(summary["failures"]), "failures", f"{grave} missed or of the wrong class"),
        ]
        if not summary["labelled"]:
            figures[0] = Figure(str(objects), "detections as labels", f"on {searched}")
        if fault and fault != PATCH:
            own = summary["by_fault"][fault]
            basis = interval_basis(own["hold_rate_interval"], ".0%")
            figures.append(
                Figure(f"{own['hold_rate']:.0%}", f"right under random {steps.words(fault)}", basis)
            )
        return figures

    def steps(self) -> Iterator[Step | None]:
        summary, commands, model = self.summary, self.commands, self.model
        has_interval = summary["robustness_interval"] is not None
        if not summary["clean_correct"]:
            evidence = (
                "Likely causes are classes in another order than the labels', labels of other "
                "images, a wrong --imgsz, or a model that is not trained yet."
            )
            yield Step("Check that the model and the labels agree", evidence, commands.check())
        yield self._review()
        yield self._harden()
        yield None if has_interval else self._more_images()
        yield steps.strengthen_slice(self.slices, [*self.clean.cards, *self.failures.cards])
        if [*summary["by_fault"]] == [PATCH]:
            yield steps.try_everyday(commands, model)
        yield self._more_images()
        yield steps.look_at(self.worst)
        yield steps.try_transformations(commands, model)
        if PATCH not in summary["by_fault"]:
            evidence = "A faint patch of colour finds weak spots that everyday faults pass over."
            yield steps.try_faults(commands, model, PATCH, evidence)
        yield steps.check_data(commands) if summary["labelled"] else None
        evidence = "A search can only show what it found. Another seed tries other faults."
        again = commands.run(
            "search", model, faults=self.faults_flag, seed=self._next_seed, out="probe-search-again"
        )
        yield Step("Search again, with another seed", evidence, again)

    @property
    def _next_seed(self) -> int:
        return int(self.summary["settings"]["seed"]) + 1

    def _review(self) -> Step | None:
        if not (cards := self.clean.cards):
            return None
        evidence = f"They happen today: {counted(self.summary['clean_failures_by_type'])}."
        if doubts := [card for card in cards if card.tags.get("status") == _LABEL_IN_DOUBT]:
            evidence += (
                f" At {len(doubts)} of them the model is sure of another class or box, so the "
                "label may be what is wrong."
            )
        evidence += " The command draws one in its whole frame."
        title = f"Review {several(len(cards), 'object')} that it gets wrong with no fault"
        return Step(title, evidence, [*doubts, *cards][0].command, WRONG_WHEN_CLEAN)

    def _harden(self) -> Step | None:
        if not (fault := self._weakest) or not self.summary["labelled"]:
            return None
        broken, reach = self.summary["by_fault"][fault]["broken"], self._reaches[0].get(fault)
        evidence = f"{broken} of {self.summary['clean_correct']} objects break"
        if reach and math.isfinite(reach.most):
            evidence += f", and 95% hold only until {self.scale(fault, reach.most)[1]}"
        evidence += "."
        step = steps.harden(
            self.commands, self.model, self.dataset, self.faults_flag, fault, evidence
        )
        return step and step._replace(section=ENVELOPE)

    def _more_images(self) -> Step | None:
        images, interval = self.summary["images"], self.summary["robustness_interval"]
        if not (needed := steps.images_needed(images, interval)):
            return None
        at_hand = None
        if self.summary["labelled"]:
            at_hand = steps.images_at_hand(self.dataset, self.settings["split"])
        command = self.commands.run(
            "search", self.model, faults=self.faults_flag, images=needed, out="probe-search-more"
        )
        return steps.more_images(images, needed, interval, at_hand, command)


def _surest(detections: str) -> float:
    return float(max((one["confidence"] for one in json.loads(detections)), default=0))
