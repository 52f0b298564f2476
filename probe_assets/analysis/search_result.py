"""What a search found, what that comes to, and what to do next."""

import json
import math
from collections.abc import Iterator

import pandas as pd

from probe_assets.advice import steps
from probe_assets.advice.commands import command_line, faults_flag
from probe_assets.analysis.envelope import (
    ENVELOPE,
    HOLDING,
    Envelope,
    firm_objects,
    search_envelope,
)
from probe_assets.analysis.ranking import NamedFailure, one_a_place, worst_first, worst_of
from probe_assets.analysis.robustness import (
    FaultScores,
    Scores,
    SearchMethod,
    weakest_fault,
    weakest_first,
)
from probe_assets.analysis.slices import Slice, compare_slices, strengthen_slice
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import counted, several, with_interval
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.quality import RuleOutcome
from probe_assets.faults.patch import PATCH
from probe_assets.storage.records import (
    DataRecord,
    Finding,
    ModelRecord,
    Result,
    Step,
    TextTable,
)

WRONG_WHEN_CLEAN, FALSE_DETECTIONS = "Wrong with no fault", "False detections"
GRAVE = (Verdict.MISSED, Verdict.MISCLASSIFIED)
MOST_NAMED = 3


class SearchResult(Scores, Result):
    """A figure is None where an earlier release did not measure it, or there were no labels."""

    kind: str = "search"
    model: ModelRecord
    data: DataRecord
    method: SearchMethod | None = None
    labelled: bool
    warm_start: bool
    images: int
    evaluations: int
    draws: int
    reference_passes: int
    out_of_scope: int
    clean_failures: int | None = None
    clean_failures_by_type: dict[str, int] = {}
    first_clean_failures: list[NamedFailure] = []
    false_detections: int | None = None
    """On the clean images: the searched ones, and the `backgrounds`."""
    backgrounds: int = 0
    """Images with no object, which only the clean pass sees."""
    failures: int
    failures_by_type: dict[str, int]
    spurious: int
    """False detections that a fault caused, each at one place."""
    spurious_by_fault: dict[str, int] = {}
    most_broken_at_once: int
    by_fault: dict[str, FaultScores]
    by_class: dict[str, Scores]
    by_size: dict[str, Scores]
    quality: list[RuleOutcome] = []
    envelope: Envelope = Envelope()
    slices: list[Slice] = []
    weak_slices: list[Slice] = []
    label_doubts: list[NamedFailure] = []
    """Where the model is as sure of something else as it is of its median right object."""
    worst_failure: NamedFailure | None = None

    @property
    def culprit(self) -> str:
        return "a patch" if [*self.by_fault] == [PATCH] else "some fault"

    @property
    def unmatched(self) -> str:
        """Without labels, nothing shows that a box is false."""
        return "false detection" if self.labelled else "extra detection"

    def headline(self) -> list[str]:
        return [*self._on_clean_images(), *self._under_faults()]

    def _on_clean_images(self) -> Iterator[str]:
        if count := self.clean_failures:
            wrong = f"{several(count, 'object')} {'is' if count == 1 else 'are'} wrong"
            yield f"{wrong} with no fault at all: {counted(self.clean_failures_by_type)}."
        for one in self.first_clean_failures:
            yield f"  {one.id}: {one.class_name} is {one.verdict} in {one.image}."
        if self.false_detections is not None:
            images = several(self.images + self.backgrounds, "clean image")
            yield f"It makes {several(self.false_detections, 'false detection')} on {images}."
        if self.label_doubts:
            yield f"The labels are in doubt at {several(len(self.label_doubts), 'place')}."

    def _under_faults(self) -> Iterator[str]:
        start = f"The model finds {self.objects} objects on {self.images} untouched images"
        if self.labelled:
            start = f"{self.clean_correct} of {self.objects} objects on {self.images} images are "
            start += "right when clean"
        yield f"{start}; {self.culprit} broke {self.broken} of those."
        mean = f", the mean of {len(self.by_fault)} faults" * (len(self.by_fault) > 1)
        yield f"Robustness score {with_interval(self.robustness, self.robustness_interval)}{mean}."
        if self.failures:
            yield f"{self.failures} failures: {counted(self.failures_by_type)}."
        if (patch := self.by_fault.get(PATCH)) and patch.median_failure:
            yield f"The median object that a patch broke took {patch.median_failure}."
        drawn = [item for item in weakest_first(self.by_fault).items() if item[0] != PATCH]
        for name, one in (item for item in drawn[:MOST_NAMED] if item[1].broken):
            holding = f"Under {name}, {one.hold_rate:.0%} of objects hold"
            yield f"{holding}; the median failure is {one.median_failure}."
        yield from (one.sentence for one in self.weak_slices[:MOST_NAMED])
        if self.spurious:
            shared = ", counting each place once" * (len(self.by_fault) > 1)
            yield f"Faults also caused {several(self.spurious, self.unmatched)}{shared}."
        if self.out_of_scope:
            yield f"{self.out_of_scope} objects are of classes that the model lacks."

    def scores(self) -> dict[str, float | None]:
        scores: dict[str, float | None] = {
            "robustness": self.robustness,
            "clean_accuracy": self.clean_correct / self.objects,
            "false_detections": self.false_detections,
            "broken": self.broken,
        }
        by_fault = {f"robustness_{name}": one.robustness for name, one in self.by_fault.items()}
        return scores | (by_fault if len(by_fault) > 1 else {})

    def table(self) -> TextTable | None:
        """None where there is only the patch, for the totals then say it all."""
        rows = [
            [
                name,
                f"{one.robustness:.2f}",
                "n/a" if one.hold_rate is None else f"{one.hold_rate:.0%}",
                str(one.broken),
                str(self.spurious_by_fault.get(name, "n/a")),
                one.median_failure or "",
            ]
            for name, one in weakest_first(self.by_fault).items()
        ]
        header = ["fault", "robustness", "hold rate", "broken", f"{self.unmatched}s"]
        return None if [*self.by_fault] == [PATCH] else TextTable([*header, "median failure"], rows)


def conclude_search(result: SearchResult, stored: Stored) -> SearchResult:
    objects, dataset = stored.table("objects"), stored.dataset
    firm, faults = firm_objects([objects]), weakest_first(result.by_fault)
    slices = compare_slices(objects, dataset.samples, "robustness")
    concluded = {
        "finding": _finding(result),
        "envelope": search_envelope(
            stored.table("by_fault"), firm, faults, result.settings["search"], dataset
        ),
        "slices": slices,
        "weak_slices": [one for one in slices if one.is_weak],
        "label_doubts": _label_doubts(stored),
        "worst_failure": _worst(result, stored),
    }
    result = result.model_copy(update=concluded)
    return result.model_copy(update={"next_steps": steps.first_steps(_steps(result, stored))})


def _is_common(count: int | None, objects: int) -> bool:
    return objects - (count or 0) < HOLDING * objects


def _finding(result: SearchResult) -> Finding:
    objects, right, false = result.objects, result.clean_correct, result.false_detections
    if not right:
        said = f"None of the {objects} objects is right, even with no fault at all."
        return Finding(tone="bad", label="Nothing is right", sentence=said)
    some = "all" if result.broken == right else result.broken or "none"
    which = "objects that are right when clean" if result.labelled else "objects that it finds"
    said = f"{result.culprit.capitalize()} breaks {some} of the {right} {which}."
    if not result.broken:
        said = f"No fault broke any of the {right} {which}."
    if wrong := objects - right:
        verb = "is" if wrong == 1 else "are"
        said = f"{wrong} of {objects} objects {verb} wrong with no fault at all. {said}"
    if false or result.spurious:
        parts = [f"{false} on clean images"] * bool(false)
        parts += [f"{result.spurious} under faults"] * bool(result.spurious)
        said += f" {result.unmatched.capitalize()}s: {', and '.join(parts)}."
    if _is_common(wrong, objects):
        return Finding(tone="bad", label="Fails on clean images", sentence=said)
    if _is_common(false, objects + result.backgrounds):
        return Finding(tone="bad", label="Sees what is not there", sentence=said)
    if _is_common(result.broken, right) or _is_common(result.spurious, objects):
        return Finding(tone="warning", label="Breaks under faults", sentence=said)
    if result.robustness_interval is None:
        return Finding(tone="unknown", label="Too few images to tell", sentence=said)
    return Finding(tone="good", label="Holds", sentence=said)


def _label_doubts(stored: Stored) -> list[NamedFailure]:
    objects = stored.table("objects")
    usual = objects.loc[objects["clean_verdict"] == Verdict.CORRECT, "clean_confidence"]
    sure = usual.median() if len(usual) else math.inf
    wrong, false = stored.table(CLEAN_FAILURES), stored.table(CLEAN_SPURIOUS)
    surest = wrong["detections"].map(
        lambda seen: max((one["confidence"] for one in json.loads(seen)), default=0)
    )
    wrong = wrong[(wrong["verdict"] != Verdict.AMBIGUOUS) & (surest >= sure)]
    tables = [
        worst_first(rows) for rows in (wrong, false[false["confidence"] >= sure]) if len(rows)
    ]
    if not tables:
        return []
    # A box of another class is also a false detection, but only one label is in doubt.
    places = pd.concat(tables, ignore_index=True).assign(true_class="")
    rows = [row for table in tables for row in table.to_dict("records")]
    return [NamedFailure.of(rows[position]) for position in one_a_place(places).index]


def _worst(result: SearchResult, stored: Stored) -> NamedFailure | None:
    """One that happens today, unless that is only a slipped box and a fault does worse."""
    wrong, broken, false, conjured = (
        worst_of(stored.table(name))
        for name in (CLEAN_FAILURES, "failures", CLEAN_SPURIOUS, "spurious")
    )
    if _is_common(result.false_detections, result.objects + result.backgrounds):
        return wrong if wrong and wrong.verdict in GRAVE else false
    firsts = filter(None, (wrong, broken, false, conjured))
    return min(firsts, key=lambda one: one.verdict not in GRAVE, default=None)


def _steps(result: SearchResult, stored: Stored) -> Iterator[Step | None]:
    commands, model, faults = stored.commands, result.model.name, faults_flag([*result.by_fault])
    if not result.clean_correct:
        evidence = (
            "Likely causes are classes in another order than the labels', labels of other "
            "images, a wrong --imgsz, or a model that is not trained yet."
        )
        yield steps.step("Check that the model and the labels agree", evidence, commands.check())
    if not result.labelled:
        evidence = (
            "This score cannot tell whether these frames suit the model. For that, compare them "
            "with the dataset that it was trained on, in place of DATASET."
        )
        command = command_line("drift", model, "DATASET", commands.data, "--out", "probe-drift")
        yield steps.step("Compare these frames with the model's own", evidence, command)
    yield from _reviews(result, stored)
    if (fault := weakest_fault(result.by_fault)) and result.labelled:
        evidence = f"{result.by_fault[fault].broken} of {result.clean_correct} objects break"
        if (reach := result.envelope.by_fault.get(fault)) and reach.most.size is not None:
            evidence += f", and 95% hold only until {reach.most.description}"
        yield steps.harden(commands, model, stored.dataset, faults, fault, f"{evidence}.", ENVELOPE)
    dataset, split = stored.dataset if result.labelled else None, result.settings["search"]["split"]
    more = steps.more_images(
        commands, "search", result.images, result.robustness_interval, dataset, split, faults=faults
    )
    yield None if result.robustness_interval else more
    failures = pd.concat([stored.table(CLEAN_FAILURES), stored.table("failures")])
    yield strengthen_slice(result.slices, failures, stored)
    yield steps.try_everyday(commands, model) if faults == PATCH else None
    yield more
    yield stored.look_at(result.worst_failure)
    yield steps.try_transformations(commands, model)
    yield steps.check_data(commands) if result.labelled else None
    seed = result.settings["seed"] + 1
    again = commands.run("search", model, faults=faults, seed=seed, out="probe-search-again")
    evidence = "A search can only show what it found. Another seed tries other faults."
    yield steps.step("Search again, with another seed", evidence, again)


def _reviews(result: SearchResult, stored: Stored) -> Iterator[Step]:
    reviews = {
        CLEAN_FAILURES: ("object", " that it gets wrong with no fault", WRONG_WHEN_CLEAN),
        CLEAN_SPURIOUS: ("false detection", " on clean images", FALSE_DETECTIONS),
    }
    for table, (noun, which, section) in reviews.items():
        if worst := worst_of(rows := stored.table(table)):
            ids = set(rows["id"])
            doubts = [one for one in result.label_doubts if one.id in ids]
            evidence = "They happen today."
            if doubts:
                evidence += f" At {len(doubts)} of them the model is sure, so check the labels."
            yield steps.step(
                f"Review {several(len(rows), noun)}{which}",
                f"{evidence} The command draws one in its whole frame.",
                stored.commands.replay([*doubts, worst][0].id),
                section,
            )
