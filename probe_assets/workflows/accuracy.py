"""`probe accuracy`: measure a model on untouched images, explain its errors, choose thresholds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd

from probe_assets.advice.commands import Commands, command_line, commands_after
from probe_assets.advice.steps import first_steps, step
from probe_assets.core.errors import ProbeError
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.leaks import unrelated
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import (
    MEASURES,
    accuracy_change,
    as_the_model_counts,
    measure_accuracy,
    with_faint_detections,
)
from probe_assets.evaluation.agreement import agreement, changed_objects
from probe_assets.evaluation.errors import confusion, error_costs
from probe_assets.evaluation.label_doubts import LABEL_DOUBTS, STRONG, first_doubts, label_doubts
from probe_assets.evaluation.named_sets import NamedTestSet, read_test_sets
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.evaluation.result import (
    AccuracyResult,
    Comparison,
    SetAccuracy,
    conclude,
    thresholds_yaml,
)
from probe_assets.evaluation.thresholds import Promised, Target, choose_thresholds, in_halves
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.report.pages.accuracy import DOUBTS, write_accuracy_page
from probe_assets.settings.files import override
from probe_assets.storage.records import Step
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import Data, Input, Model, NamedTestSets

Split = Annotated[str | None, Input("S", "train, val or test. By default test, or else val.")]
Against = Annotated[str | Path | None, Input("MODEL", "Another model to compare with, box by box.")]
Recall = Annotated[float | None, Input("R", "Choose each class's confidence for this recall.")]
Precision = Annotated[float | None, Input("P", "Or choose it for this precision.")]

_HALVED = (
    "There is no separate validation split, so the thresholds were chosen on half of these "
    "scenes and tested on the other half."
)


def accuracy(
    model: Model,
    data: Data,
    out: Path,
    context: Context,
    split: Split = None,
    against: Against = None,
    recall: Recall = None,
    precision: Precision = None,
    test_sets: NamedTestSets = None,
) -> AccuracyResult:
    settings, progress = context.settings, context.progress
    thresholds, target = settings.verdicts, _target(recall, precision, split)
    split = override(settings, "search.split", split).search.split  # Checks its spelling.
    running = with_faint_detections(settings.model)
    models = [find_model(one, running) for one in (model, against) if one is not None]
    dataset = read_dataset(data, progress, need_labels="even_empty", split=split)
    own = NamedTestSet("", data, dataset, *unseen_images(dataset, split, models, progress))
    named = read_test_sets(test_sets, models, progress, dataset)
    notes = [note for one in (own, *named) for note in one.notes]

    with context.producing(out, "accuracy") as (writer, engine):
        loaded = [engine.load(one, dataset.names) for one in models]
        measured, (predictions, *other) = _measure(engine, loaded, own, thresholds)
        by_test_set = {}
        for one in named:
            matched = [engine.load(found, one.dataset.names) for found in models]
            by_test_set[one.name], _ = _measure(engine, matched, one, thresholds)
        if unknown := sum(len(one.truth) for one in own.samples) - measured.objects:
            notes.append(f"Objects that are left out, of classes that the model lacks: {unknown}.")
        counted, doubts, chosen = as_the_model_counts(predictions), label_doubts(predictions), {}
        if target:
            if validation := _validation_images(own, loaded[0], context):
                parts = as_the_model_counts(predict(engine, loaded[0], validation)), counted
            else:
                parts = in_halves(counted)
                notes.append(_HALVED)
            chosen = choose_thresholds(*parts, target, settings.model.confidence_floor)
        result = AccuracyResult(
            **dict(measured),
            model=loaded[0].record(),
            errors=error_costs(counted, thresholds),
            confusion=confusion(counted, thresholds),
            strong_label_doubts=(doubts["score"] >= STRONG).sum(),
            label_doubts=first_doubts(doubts),
            target=target,
            thresholds=chosen,
            thresholds_yaml=thresholds_yaml(chosen, thresholds),
            by_test_set=by_test_set,
            notes=notes,
            **context.recorded("verdicts", "model"),
        )
        commands = commands_after(writer, out, data, [result.model.name], result.settings)
        concluded = {"finding": conclude(result), "next_steps": _next_steps(result, commands)}
        result = result.model_copy(update=concluded)

        changed = changed_objects(other[0], predictions, thresholds) if other else None
        writer.table("by_class", _by_class(result))
        writer.table(LABEL_DOUBTS, doubts)
        if changed is not None:
            writer.table("changed_objects", changed)
        write_accuracy_page(writer, result, counted, thresholds, doubts, changed)
        return writer.record(result)


def _target(recall: float | None, precision: float | None, split: str | None) -> Target | None:
    asked: dict[Promised, float | None] = {"recall": recall, "precision": precision}
    given = [(measure, share) for measure, share in asked.items() if share is not None]
    if not given:
        return None
    if len(given) > 1:
        cause = "cannot go with --precision, since one threshold trades one for the other"
        raise ProbeError("--recall", cause, "Ask for one, and read what it leaves of the other.")
    ((measure, share),) = given
    if not 0 < share < 1:
        remedy = "Give a share above 0 and below 1, such as 0.95."
        raise ProbeError(f"--{measure}", f"{share:g} cannot be promised", remedy)
    if split == "train":
        cause = "cannot be promised from training images, of which a model is too sure"
        raise ProbeError(f"--{measure}", cause, "Leave out --split.")
    return Target(measure=measure, share=share)


def _measure(
    engine: Engine, models: Sequence[LoadedModel], images: NamedTestSet, thresholds: Thresholds
) -> tuple[SetAccuracy, list[Predictions]]:
    """The first model is measured, against the second if there is one."""
    if any(len(sample.truth) for sample in images.samples):  # Or else they count false alarms.
        with_objects(images.samples, models)
    new, *old = predictions = [predict(engine, model, images.samples) for model in models]
    comparison = None
    if old:
        changes = changed_objects(old[0], new, thresholds)["change"]
        comparison = Comparison(
            model=models[1].record(),
            change=accuracy_change(old[0], new, thresholds),
            gained=(changes == "gained").sum(),
            lost=(changes == "lost").sum(),
            agreement=agreement(old[0], new, thresholds, (models[1].record(), models[0].record())),
        )
    measured = SetAccuracy(
        **dict(measure_accuracy(new, thresholds)),
        images=len(images.samples),
        data=data_record(images.data, images.samples, images.dataset),
        against=comparison,
    )
    return measured, predictions


def _validation_images(tested: NamedTestSet, model: LoadedModel, context: Context) -> list[Sample]:
    """Those that share no scene with the tested images."""
    if not tested.dataset.in_split("val") or tested.samples[0].split == "val":
        return []
    validation, _ = unseen_images(tested.dataset, "val", [model.model], context.progress)
    return unrelated(validation, tested.samples)


def _by_class(result: AccuracyResult) -> pd.DataFrame:
    rows = [{"class_name": name, **dict(one)} for name, one in result.by_class.items()]
    table = pd.DataFrame(rows, columns=["class_name", "objects", *MEASURES, "false_detections"])
    return table.astype(dict.fromkeys(MEASURES, "float64"))


def _next_steps(result: AccuracyResult, commands: Commands) -> list[Step]:
    model, steps = result.model.name, []
    if result.strong_label_doubts:
        evidence = f"The model firmly contradicts {result.strong_label_doubts} labels."
        export = command_line("export", commands.result, "--format", "label-studio")
        steps.append(step("Review the doubtful labels", evidence, export, DOUBTS))
    if result.objects and not result.target:
        evidence = "One confidence seldom suits every class. This chooses one for each."
        command = commands.run("accuracy", model, recall=0.9)
        steps.append(step("Choose the thresholds to ship", evidence, command))
    if result.objects:
        evidence = "These images are untouched. A search finds the mildest faults that break it."
        steps.append(step("Find what breaks it", evidence, commands.run("search", model)))
    return first_steps(steps)


COMMAND = Command(
    accuracy,
    example="probe accuracy best.pt data.yaml --recall 0.95 --out measured",
    settings=("seed", "model", "verdicts"),
    flags=flags.RUNNING,
    stage=Stage("Accuracy on held-out images, with its errors by kind and doubtful labels."),
)
