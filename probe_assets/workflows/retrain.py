"""`probe retrain`: harden a checkpoint on its own failures, or adapt it to a new camera."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from probe_assets.advice.commands import Commands, command_line, commands_after, faults_flag
from probe_assets.advice.steps import first_steps, step
from probe_assets.catalogue.columns import count_by_fault
from probe_assets.core.errors import ProbeError
from probe_assets.core.phrases import several
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.frames import read_frames
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import with_all_splits
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, data_record
from probe_assets.faults.registry import choose_faults
from probe_assets.report.gallery import make_gallery
from probe_assets.report.pages.retrain import write_retrain_page
from probe_assets.settings.command import RETURNED, returned_file
from probe_assets.settings.project import REJECTED, WEIGHTS
from probe_assets.storage.records import Step
from probe_assets.training.choice import choose_trainer
from probe_assets.training.perturbation_set import find_training_failures
from probe_assets.training.result import TO_LABEL, VersionResult
from probe_assets.training.run import TrainingRun, is_adapting, run_training
from probe_assets.training.training_set import training_set
from probe_assets.workflows.command import Command, flags
from probe_assets.workflows.command.flags import Flag
from probe_assets.workflows.command.inputs import Cases, Data, Input, Model

Frames = Annotated[
    Path | None, Input("FRAMES", "A folder or a video from a new camera, without labels.")
]


def retrain(
    model: Model, data: Data, out: Path, context: Context, cases: Cases = (), frames: Frames = None
) -> VersionResult:
    settings, wanted, progress = context.settings, context.settings.retrain, context.progress
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    parent = find_model(model, settings.model)
    is_checkpoint = parent.is_file and parent.path.suffix.lower() == ".pt"
    if not (is_checkpoint or wanted.command):
        remedy = "Give the .pt checkpoint that it was made from, or train it with --command."
        raise ProbeError(model, "can be searched, but not trained further", remedy)
    if parent.path.resolve() in {(out / name).resolve() for name in (*RETURNED, REJECTED)}:
        raise ProbeError(model, "would be replaced by its child", "Choose another --out.")
    as_read = read_dataset(data, progress)
    dataset = with_all_splits(as_read, progress)
    given = read_cases(cases, dataset, progress)
    unlabelled = read_frames(frames, progress).samples if frames else ()
    learnt = training_set(dataset, given, unlabelled, validates=wanted.validation_images > 0)
    with context.producing(out, "version") as (writer, engine):
        trainer = choose_trainer(wanted.command, parent, out, context)
        old = engine.load(parent, dataset.names)
        failures, _ = find_training_failures(
            engine, old, learnt.split, wanted, settings, is_adapting=is_adapting(parent, learnt)
        )
        writer.table("failures", failures)
        run = TrainingRun(
            parent, learnt, given, dataset.names, wanted, failures, wanted, wanted.controls
        )
        result = run_training(run, trainer, writer, engine, context)

        carried_on = result.settings | {"search": {"fault_limits": wanted.fault_limits}}
        commands = commands_after(writer, out, data, [parent.name], carried_on)
        child = out / (returned_file(wanted.command) if wanted.command else WEIGHTS)
        split = None if as_read.in_split("test") else "test"
        steps = _steps(result, commands, child, faults_flag(faults.names), cases, frames, split)
        own: dict[str, Any] = {
            "parent": parent.name,
            "faults": faults.names,
            "failures_by_fault": count_by_fault(failures),
            "model": old.record(),
            "data": data_record(data, learnt.images, dataset),
            "next_steps": first_steps(steps),
            **context.recorded("retrain", "patch", "verdicts", "model"),
        }
        if wanted.command:
            own["settings"]["retrain"]["command"] = result.command
        result = result.model_copy(update=own)
        gallery = make_gallery(failures, dataset, settings.verdicts, commands.replay)
        write_retrain_page(writer, result, gallery)
        return writer.record(result)


def _steps(
    result: VersionResult,
    commands: Commands,
    weights: Path,
    faults: str,
    cases: Sequence[Path],
    frames: Path | None,
    made_up_split: str | None,
) -> Iterator[Step]:
    (parent,), child, run = commands.models, str(weights), commands.run
    if best := result.rejected:
        if best.collapse and frames:
            evidence = "The frames alone did not mend it. This chooses ten to label as --cases."
            command = command_line("drift", parent, commands.data, frames)
            yield step("Label a few frames", evidence, command)
        evidence = (
            "A few validation images can mislead, and the gate tries all the test images. If it "
            "fails there too, retrain with a lower `learning_rate` or more --steps."
        )
        # It has no record of its training images, so the split must keep them out.
        rejected = str(weights.with_name(REJECTED))
        command = run("gate", rejected, parent, faults=faults, split=made_up_split, cases=[*cases])
        yield step("Put the rejected checkpoint to the gate", evidence, command)
        return
    if result.adaptation and (to_label := result.adaptation.to_label):
        evidence = (
            f"{several(len(to_label), 'frame')} in {TO_LABEL}/ were drawn at random and not "
            "learnt from. Label them there, and this measures the gain."
        )
        command = run(
            "accuracy", child, against=parent, test_set=f"new={weights.parent / TO_LABEL}"
        )
        yield step("Prove the gain", evidence, command)
    yield step(
        "See whether it helped",
        "An audit searches both models afresh, on test images, and shows what was fixed and "
        "what is new.",
        run("audit", parent, child, faults=faults, cases=[*cases]),
    )
    yield step(
        "Put it to the gate",
        "The gate tries all held-out images, and says whether it may replace its parent.",
        run("gate", child, parent, faults=faults, cases=[*cases]),
    )
    yield step(
        "See what still breaks it",
        "A search of the new model gives its operating envelope, and starts the next turn.",
        run("search", child, faults=faults),
    )


COMMAND = Command(
    retrain,
    example="probe retrain best.pt data.yaml --frames line-2/ --out retrained",
    settings=("seed", "retrain", "model", "patch", "verdicts"),
    flags=(
        flags.faults("retrain"),
        Flag("--steps", ["retrain.steps"], int, "N", "100 to adapt, and at most 800 to harden."),
        Flag("--epochs", ["retrain.epochs"], int, "N", "Passes over the images, in their place."),
        flags.images("retrain", "Training images to search."),
        flags.evaluations("retrain"),
        Flag(
            "--control",
            ["retrain.controls"],
            list[str],
            "NAME",
            "Also train no_patches, random_patches or no_catalogue; repeatable.",
        ),
        Flag(
            "--command",
            ["retrain.command"],
            str,
            "CMD",
            "Your own trainer, with {data}, {parent} and {out}/weights.EXT.",
        ),
        flags.SEED._replace(keys=["seed", "retrain.seed"]),
        flags.WORKERS,
        flags.DEVICE,
        flags.TRUST,
    ),
)
