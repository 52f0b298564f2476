"""A training from end to end: the weights, and the record of what they saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.core.identity import file_digest
from probe_assets.datasets.cases import CHOSEN_BY_HAND, Cases
from probe_assets.datasets.dataset import Sample, content_digest
from probe_assets.datasets.marks import is_marked_held_out
from probe_assets.datasets.snapshot import images_table
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import Model, find_model
from probe_assets.evaluation.accuracy import AccuracyChange, accuracy_change
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.execution.lineage import LIKENESS_COLUMNS, SEEN_COLUMNS, Lineage, lineage_of
from probe_assets.faults.registry import choose_faults
from probe_assets.search.field_cases import (
    REASONS,
    FieldCase,
    field_cases,
    judge_cases,
    recorded_reasons,
)
from probe_assets.settings.project import Control, PerturbationSettings, TrainingSettings
from probe_assets.storage.results import ResultWriter
from probe_assets.training.curves import Checkpoint
from probe_assets.training.new_camera import NewCamera, look_at_new_camera
from probe_assets.training.result import Adaptation, Validation, VersionResult
from probe_assets.training.training_set import TrainingSet
from probe_assets.training.validation import Validator, load_faintly

_UNLABELLED = "unlabelled"
"""A column of `seen`: true for a frame, and otherwise empty."""
_FOR_HARDENING = ("consistency", "case_share")


@dataclass(frozen=True)
class TrainingRun:
    start: Model | None
    learnt: TrainingSet
    cases: Cases
    """The held-out ones too."""
    names: dict[int, str]
    training: TrainingSettings
    failures: pd.DataFrame | None
    """With none, it is a plain training."""
    perturbations: PerturbationSettings
    controls: tuple[Control, ...] = ()

    @property
    def is_retrain(self) -> bool:
        return self.failures is not None

    @cached_property
    def usable_failures(self) -> pd.DataFrame:
        failures = pd.DataFrame(columns=list(FAILURES)) if self.failures is None else self.failures
        hashes = [sample.sha256 for sample in (*self.learnt.images, *self.learnt.cases)]
        return failures[failures["image_sha256"].isin(hashes)]

    @cached_property
    def earlier(self) -> Lineage:
        return lineage_of(self.start) if self.start else Lineage(is_complete=True)


class Outcome(NamedTuple):
    weights: Path
    kept: Checkpoint
    details: dict[str, Any]
    """Fields of the result that only this trainer knows."""
    rejected: Checkpoint | None = None
    """The best checkpoint, where `weights` are the start's after all."""


class Trainer(Protocol):
    def __call__(self, run: TrainingRun, validator: Validator, writer: ResultWriter) -> Outcome:
        """Write a model into the result's folder."""


def is_adapting(parent: Model, learnt: TrainingSet) -> bool:
    """A retrain adapts when it has frames, or cases that are new to its parent. Else it hardens."""
    seen = lineage_of(parent).seen
    labelled = set(seen["sha256"][seen.reindex(columns=[_UNLABELLED])[_UNLABELLED].isna()])
    return bool(learnt.frames) or any(case.sha256 not in labelled for case in learnt.cases)


def run_training(
    run: TrainingRun, trainer: Trainer, writer: ResultWriter, engine: Engine, context: Context
) -> VersionResult:
    images, cases = run.learnt.images, run.learnt.cases
    validator = _validator(run, engine, context)
    camera, outcome = validator.new_camera, trainer(run, validator, writer)
    table = images_table([*images, *cases]).assign(case=[False] * len(images) + [True] * len(cases))
    writer.table("training_set", table.drop(columns="appearance"))
    lineage = run.earlier if outcome.rejected else _lineage(run, camera.frames if camera else ())
    lineage.write(writer)

    validation, child = None, find_model(outcome.weights, context.settings.model)
    if validator.objects:
        writer.table("validation_set", images_table(validator.samples)[["image", *SEEN_COLUMNS]])
        validation = Validation(
            images=len(validator.samples),
            objects=validator.objects,
            start=validator.of_start,
            kept=outcome.kept,
            loses_clean_accuracy=outcome.kept.clean_loss > 0,
        )
    return VersionResult(
        origin="retrained" if run.is_retrain else "trained",
        start=run.start.path.name if run.start else None,
        start_sha256=run.start.sha256 if run.start else None,
        sha256=file_digest(outcome.weights),
        training_images_known=lineage.is_complete,
        data_sha256=content_digest([*images, *cases], run.names),
        images=len(images),
        failures=len(run.usable_failures),
        cases_trained_on=len(cases),
        untouched_prelabels=run.cases.untouched,
        validation=validation,
        rejected=outcome.rejected,
        collapse=outcome.kept.collapse,
        adaptation=_adaptation(run, camera, validator, outcome, writer) if camera else None,
        field_cases=_field_cases(run, child, lineage, writer, engine, context),
        notes=[*run.learnt.notes, *_notes_on_adapting(run)] if camera else run.learnt.notes,
        **outcome.details,
        **context.recorded("patch", "verdicts", "model"),
    )


def _lineage(run: TrainingRun, frames: Sequence[Sample]) -> Lineage:
    of_frames = images_table(frames, ["is_group_given"])[[*SEEN_COLUMNS, *LIKENESS_COLUMNS]]
    labelled = images_table([*run.learnt.images, *run.learnt.cases])[SEEN_COLUMNS]
    seen = _together(labelled, of_frames.assign(**{_UNLABELLED: True}), run.earlier.seen)
    cases = _together(images_table(run.cases.samples)[SEEN_COLUMNS], run.earlier.cases)
    return Lineage(seen, run.earlier.is_complete, cases)


def _together(*tables: pd.DataFrame) -> pd.DataFrame:
    """Each row once. An empty table would spoil the types of the others' columns."""
    return pd.concat([*filter(len, tables)] or tables[-1:]).drop_duplicates()


def _validator(run: TrainingRun, engine: Engine, context: Context) -> Validator:
    wanted, training, settings = run.perturbations, run.training, context.settings
    unseen = run.earlier.unseen(run.learnt.validation)
    samples, camera, faults = pick(unseen, training.validation_images, training.seed), None, None
    if run.start and run.is_retrain and is_adapting(run.start, run.learnt):
        parent = load_faintly(engine, run.start.origin, settings, run.names)
        has_test = any(case.held_out for case in run.cases.members)
        camera = look_at_new_camera(engine, parent, run.learnt, settings, sets_aside=not has_test)
    elif run.is_retrain:
        faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    return Validator(
        engine, settings, run.names, samples, faults, run.learnt.cases, run.start, camera
    )


def _adaptation(
    run: TrainingRun,
    camera: NewCamera,
    validator: Validator,
    outcome: Outcome,
    writer: ResultWriter,
) -> Adaptation:
    gain: AccuracyChange | None = None
    held_out = run.earlier.unseen([case.sample for case in run.cases.members if case.held_out])
    if any(len(sample.truth) for sample in held_out):
        models = camera.parent, validator.load(outcome.weights)
        before, after = (predict(camera.engine, model, held_out) for model in models)
        gain = accuracy_change(before, after, camera.thresholds)
    return Adaptation(
        frames=len(camera.frames),
        causes=[*camera.restyler.causes],
        held_out_cases=len(held_out),
        gain=gain,
        to_label=camera.copy_frames_to_label(writer.folder),
    )


def _field_cases(
    run: TrainingRun,
    child: Model,
    lineage: Lineage,
    writer: ResultWriter,
    engine: Engine,
    context: Context,
) -> list[FieldCase]:
    if not (run.start and run.is_retrain):
        return []
    inherited = recorded_reasons(run.start)
    if not run.cases.members:
        if len(inherited):
            writer.table(REASONS, inherited)
        return []
    parent = judge_cases(engine, run.start, run.cases, context.settings.verdicts)
    writer.table(REASONS, _together(inherited, parent.reasons_for_a_child))
    judged = judge_cases(engine, child, run.cases, context.settings.verdicts, lineage)
    return field_cases(run.cases, {"the parent": parent, "the child": judged})


def _notes_on_adapting(run: TrainingRun) -> list[str]:
    changed = run.training.model_dump(include=set(_FOR_HARDENING), exclude_defaults=True)
    notes = [f"`{key}` has no effect on a retrain that adapts." for key in changed]
    are_drawn = all(is_marked_held_out(one.sample) for one in run.cases.members if one.held_out)
    return notes + [CHOSEN_BY_HAND] * (not are_drawn)
