"""Field cases before a model, counted by object."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from probe_assets.core.arrays import CLASS, Mask
from probe_assets.core.paths import shown_path
from probe_assets.core.phrases import several
from probe_assets.core.verdicts import Thresholds, Verdict
from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.detectors.model import Model
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.execution.engine import Engine
from probe_assets.execution.lineage import Lineage, lineage_of
from probe_assets.search.clean_failures import CleanTables, clean_tables
from probe_assets.storage.records import Finding, ModelRecord, Record, Result, TextTable
from probe_assets.storage.results import read_table

REASONS = "case_reasons"
"""A table beside a model's weights: the objects of its cases that an ancestor got wrong."""
_REASON_KEY = ["image_sha256", *BOX_COLUMNS]
_TRAINED_ON, _HELD_OUT, _OTHER = "that it was trained on", "held out", "that it was not trained on"


class CaseState(Record):
    """One case on one model. Results of formats 1 and 2 lack the counts."""

    right: bool
    """Every object is, and there is no false detection."""
    wrong: str
    unknown: int
    """Objects of classes that the model lacks."""
    ids: list[str]
    trained_on: bool
    objects_right: int | None = None
    reasons_right: int | None = None
    false_detections: int | None = None


class FieldCase(Record):
    image: str
    image_sha256: str
    note: str
    held_out: bool
    objects: int | None = None
    reasons: int = 0
    """Its objects that were wrong on the model that a retrain set out to mend."""
    by_model: dict[str, CaseState]


class CasesResult(Result):
    kind: str = "cases"
    field_cases: list[FieldCase]
    models: list[ModelRecord]
    untouched_prelabels: int = 0
    """Frames whose labels are still the model's own boxes."""

    def model_post_init(self, _: Any) -> None:
        if self.field_cases:  # Here, so that a stored result of any format has one.
            vars(self)["finding"] = _finding(self.field_cases)

    def headline(self) -> list[str]:
        cases = self.field_cases
        held_out = sum(case.held_out for case in cases)
        lines = [f"Field cases: {len(cases)}, with {held_out} held out.", *case_counts(cases)]
        if self.untouched_prelabels:
            lines.append(f"Frames whose pre-labels nobody changed: {self.untouched_prelabels}.")
        return lines

    def scores(self) -> dict[str, float | None]:
        """Of the last model."""
        states = [[*case.by_model.values()][-1] for case in self.field_cases]
        objects = sum(case.objects or 0 for case in self.field_cases)
        right = sum(state.objects_right or 0 for state in states)
        return {
            "objects_right": right / objects if objects else None,
            "cases_right": sum(state.right for state in states),
        }

    def table(self) -> TextTable:
        return case_rows(self.field_cases)


@dataclass(frozen=True)
class JudgedCases:
    tables: CleanTables
    """With the `data` that holds each image, and for each object whether it `is_reason`."""
    predictions: Predictions
    trained_on: set[Sample]
    model: ModelRecord

    @property
    def reasons_for_a_child(self) -> pd.DataFrame:
        """What a model that is trained from this one adds to its `REASONS`."""
        objects = self.tables.objects
        return objects[objects["verdict"] != Verdict.CORRECT][_REASON_KEY]


def recorded_reasons(model: Model) -> pd.DataFrame:
    is_recorded = model.is_file and (model.path.parent / f"{REASONS}.parquet").exists()
    return (
        read_table(model.path.parent, REASONS) if is_recorded else pd.DataFrame(columns=_REASON_KEY)
    )


def judge_cases(
    engine: Engine,
    model: Model,
    cases: Cases,
    thresholds: Thresholds,
    lineage: Lineage | None = None,
) -> JudgedCases:
    """`lineage` is for a model whose own record is not written yet."""
    loaded = engine.load(model, cases.names)
    predictions = predict(engine, loaded, cases.samples)
    homes = {case.sample.name: shown_path(case.data) for case in cases.members}
    objects, spurious = (
        rows.assign(data=rows["image"].map(homes).astype("str"))
        for rows in clean_tables(predictions, thresholds)
    )
    unseen = (lineage or lineage_of(model)).unseen(cases.samples)
    return JudgedCases(
        CleanTables(
            objects.assign(is_reason=_are_among(objects, recorded_reasons(model))), spurious
        ),
        predictions,
        set(cases.samples).difference(unseen),
        loaded.record(),
    )


def field_cases(cases: Cases, judged: Mapping[str, JudgedCases]) -> list[FieldCase]:
    """The reasons that any of the models has on record count for them all."""
    objects = pd.concat(one.tables.objects for one in judged.values())
    reasons = objects[objects["is_reason"]].drop_duplicates(["image", "object"])
    return [
        FieldCase(
            image=case.sample.name,
            image_sha256=case.sample.sha256,
            note=case.note,
            held_out=case.held_out,
            objects=len(case.sample.truth),
            reasons=(reasons["image"] == case.sample.name).sum(),
            by_model={name: _state(case.sample, one, reasons) for name, one in judged.items()},
        )
        for case in cases.members
    ]


def case_counts(cases: Sequence[FieldCase]) -> list[str]:
    """A sentence for each model, and one apart for the cases that it was trained on."""
    return [
        f"{model}, on {several(len(some), 'field case')} {role}: {_counts(some, model)}."
        for model in (cases[0].by_model if cases else ())
        for role in (_TRAINED_ON, _HELD_OUT, _OTHER)
        if (some := [case for case in cases if _role(case, model) == role])
    ]


def case_rows(cases: Sequence[FieldCase]) -> TextTable:
    """The held-out cases come last."""
    models = list(cases[0].by_model)
    rows = [
        [case.image, "yes" if case.held_out else "no", *(_said(case, m) for m in models), case.note]
        for case in sorted(cases, key=lambda case: case.held_out)
    ]
    return TextTable(["field case", "held out", *(f"on {name}" for name in models), "note"], rows)


def _finding(cases: Sequence[FieldCase]) -> Finding:
    """Of the last model."""
    model = [*cases[0].by_model][-1]
    if still_open := sum(not case.by_model[model].right for case in cases):
        said = f"{model} errs in {still_open} of {several(len(cases), 'field case')}."
        return Finding(tone="warning", label="Cases are open", sentence=said)
    return Finding(tone="good", label="All right", sentence=f"{model} errs in no field case.")


def _are_among(objects: pd.DataFrame, others: pd.DataFrame) -> Mask:
    """By image and box, since mending one label may renumber the others."""
    own, known = (pd.MultiIndex.from_frame(one[_REASON_KEY].round(1)) for one in (objects, others))
    return own.isin(known)


def _state(sample: Sample, judged: JudgedCases, reasons: pd.DataFrame) -> CaseState:
    own = CleanTables(*(rows[rows["image"] == sample.name] for rows in judged.tables))
    wrong, right = own.wrong, own.objects[own.objects["verdict"] == Verdict.CORRECT]
    classes = judged.predictions.classes
    unknown = sample.truth[~classes.in_scope(sample.truth), CLASS]
    counts = Counter(
        [
            *(wrong["true_class"] + " " + wrong["verdict"]),
            *(f"{classes.names[int(one)]} unknown to the model" for one in unknown),
            *("spurious " + own.spurious["detected_class"]),
        ]
    )
    return CaseState(
        right=not counts,
        wrong=", ".join(f"{count} {what}" for what, count in counts.items()),
        unknown=len(unknown),
        ids=[*wrong["id"], *own.spurious["id"]],
        trained_on=sample in judged.trained_on,
        objects_right=len(right),
        reasons_right=_are_among(right, reasons).sum(),
        false_detections=len(own.spurious),
    )


def _counts(cases: Sequence[FieldCase], model: str) -> str:
    states = [case.by_model[model] for case in cases]
    whole = f"{several(sum(state.right for state in states), 'case')} wholly right"
    if cases[0].objects is None:
        return whole
    right, mended, false = (
        sum(getattr(state, count) for state in states)
        for count in ("objects_right", "reasons_right", "false_detections")
    )
    said = f"{right} of {sum(case.objects or 0 for case in cases)} objects right"
    if reasons := sum(case.reasons for case in cases):
        said += f", with {mended} of the {reasons} that needed mending"
    return f"{said}; {several(false, 'false detection')}; {whole}"


def _said(case: FieldCase, model: str) -> str:
    state = case.by_model[model]
    said = "right" if state.right else state.wrong
    if not state.right and case.objects:
        said = f"{state.objects_right} of {case.objects} right: {said}"
    return f"{said} (trained on)" if state.trained_on else said


def _role(case: FieldCase, model: str) -> str:
    if case.by_model[model].trained_on:
        return _TRAINED_ON
    return _HELD_OUT if case.held_out else _OTHER
