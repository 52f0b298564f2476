"""`probe drift`: see without labels whether new frames have drifted, why, and which to label."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from probe_assets.advice.commands import Commands, command_line, commands_after, new_folder
from probe_assets.advice.steps import step
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors import model as models
from probe_assets.drift.assessment import Assessment
from probe_assets.drift.choice import choose_frames
from probe_assets.drift.envelope import measure_envelope
from probe_assets.drift.monitor import FRAMES_BETWEEN_FALSE_ALARMS, MONITOR, too_small
from probe_assets.drift.prelabels import copy_to_label, write_tables
from probe_assets.drift.reference import Reference
from probe_assets.drift.result import DriftResult
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.lineage import lineage_of, unseen_images
from probe_assets.report.pages.drift import write_drift_page
from probe_assets.storage.records import Finding, Step
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import Data, From, Input, Model

_FRAMES = Input("FRAMES", "A folder or a video, with no labels. Without it, only monitor.json.")
_SETTINGS = ("model", "verdicts")
_MOST_IMAGES, _FEW_SCENES = 300, 20
_NO_FRAMES = Finding(
    tone="unknown",
    label="No frames",
    sentence=f"No frames were given, so nothing is compared. {MONITOR} is ready for `Monitor`.",
)


def drift(
    model: Model,
    data: Data,
    frames: Annotated[Path | None, _FRAMES, From.FRAMES],
    out: Path,
    context: Context,
    label: Annotated[
        int, Input("N", "How many frames to choose for training; 10 by default.")
    ] = 10,
) -> DriftResult:
    settings, thresholds = context.settings, context.settings.verdicts
    if label < 0:
        raise ProbeError("--label", f"cannot be {label}", "Give 0 or more.")
    found = models.find_model(model, settings.model)
    dataset = read_dataset(data, context.progress, need_labels="if_any", split=None)
    held_out, notes = _held_out(dataset, found, context.progress)
    new = (
        None if frames is None else read_frames(frames, context.progress, max(_MOST_IMAGES, label))
    )

    with context.producing(out, DriftResult.stored_kind()) as (writer, engine):
        loaded = engine.load(found, dataset.names)
        known = predict(engine, loaded, held_out)
        reference = Reference(known.confident(thresholds))
        reference.envelope = measure_envelope(engine, loaded, known, reference.measurer, thresholds)
        profile = reference.profile(loaded, thresholds)
        writer.text(MONITOR, profile.to_json())
        if frames is None and profile.supported_frames < FRAMES_BETWEEN_FALSE_ALARMS:
            notes.append(too_small(profile, FRAMES_BETWEEN_FALSE_ALARMS))
        result = DriftResult(
            model=loaded.record(),
            data=data_record(data, held_out, dataset),
            classes={one: name for one, name in loaded.classes.names.items() if one >= 0},
            reference_images=len(held_out),
            reference_scenes=len(reference.scenes),
            envelope=reference.envelope,
            finding=_NO_FRAMES,
            notes=notes,
            **context.recorded(*_SETTINGS),
        )
        if frames is None or new is None:
            write_drift_page(writer, result)
            return writer.record(result)

        before = reference.observe(engine, loaded, known, thresholds)
        after = reference.observe(engine, loaded, predict(engine, loaded, new.samples), thresholds)
        assessment = Assessment(before, after, loaded.classes.names)
        lineage = lineage_of(found)
        if learnt := len(new.samples) - len(lineage.unseen(new.samples)):
            notes.append(f"{learnt} of the frames trained {found.name}, and may flatter it.")
        chosen = choose_frames(new.samples, after.rated, label, settings.seed, lineage)
        write_tables(writer, new.samples, after.rated, loaded.classes.names)
        overall = assessment.reliability()
        explanation = reference.explain(after.scenes)._asdict() if assessment.drifted else {}
        result = result.model_copy(
            update={
                "new_data": data_record(frames, new.samples, new),
                "frames": len(new.samples),
                "scenes": len(after.scenes),
                "drifted": assessment.drifted,
                "looks_different": assessment.looks_different,
                "less_reliable": overall.less_reliable,
                "finding": assessment.finding(),
                "notes": notes,
                "shifts": assessment.shifts,
                "overall": overall,
                "by_class": assessment.by_class(),
                **explanation,
                "suspects": sum(int(one.are_suspect.sum()) for one in after.rated),
                "to_label": [
                    copy_to_label(writer, new.samples[row], after.rated[row], held_out=is_held_out)
                    for is_held_out, rows in zip((False, True), chosen, strict=True)
                    for row in rows
                ],
            }
        )
        commands = commands_after(writer, out, data, [found.name], result.settings)
        steps = _next_steps(result, commands, frames, learnt)
        result = result.model_copy(update={"next_steps": steps})
        write_drift_page(writer, result, assessment)
        return writer.record(result)


def _held_out(
    dataset: Dataset, model: models.Model, progress: Progress
) -> tuple[list[Sample], list[str]]:
    """The images that other commands test on. Where those are few, `val` is added."""
    samples, notes = unseen_images(dataset, None, [model], progress)
    is_test = samples[0].split == "test"
    if is_test and len({one.group for one in samples}) < _FEW_SCENES and dataset.in_split("val"):
        with contextlib.suppress(ProbeError):  # The model may have seen all of those.
            samples = [*samples, *unseen_images(dataset, "val", [model], progress)[0]]
    if len(samples) > _MOST_IMAGES:
        picked = set(pick(samples, _MOST_IMAGES, seed=0))
        samples = [one for one in samples if one in picked]
    return samples, notes


def _next_steps(result: DriftResult, commands: Commands, frames: Path, learnt: int) -> list[Step]:
    [model] = commands.models
    to_label = new_folder("to-label")
    export = step(
        f"Correct the boxes on {len(result.to_label)} frames",
        "They go out untouched, with the model's boxes. Corrected, they are cases to retrain on.",
        command_line("export", commands.result, "--format", "label-studio", "--out", to_label),
        "Frames to label",
    )
    adapt = step(
        "Or adapt the model with no labels",
        "It learns from training images that are made to look like these frames.",
        commands.retrain(model, frames=frames),
        "Causes",
    )
    unseen = frames if learnt < result.frames else "FRESH-FRAMES"
    watch = step(
        "Watch the line against its own frames",
        f"The model has learnt this camera, but {MONITOR} here would still alarm on it. This "
        "makes one from frames that it did not learn. More of those give a surer alarm.",
        replace(commands, data=unseen).run("drift", model, out="probe-watch"),
    )
    steps = [export] * bool(result.to_label)
    if result.drifted and learnt:
        steps.append(watch)
    elif result.looks_different and model.lower().endswith(".pt"):
        steps.append(adapt)
    return steps


COMMAND = Command(
    drift,
    example="probe drift best.pt data.yaml frames/ --out drift",
    settings=("seed", *_SETTINGS),
    flags=(flags.SEED, *flags.RUNNING),
    stage=Stage(
        "How the newest frames differ from the held-out images, and which to label.",
        check="Is the model as reliable on the new frames as on the held-out images?",
    ),
)
