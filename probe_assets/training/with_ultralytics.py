"""The built-in trainer: a version and its controls, each validated alike and resumable."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from probe_assets.core.arrays import CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import content_digest
from probe_assets.detectors.checkpoint import load_network, prepare_ultralytics, trained_size
from probe_assets.detectors.class_map import renamed_classes
from probe_assets.execution.context import Context
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.project import CURVES, REJECTED, WEIGHTS, TrainingSettings, control_file
from probe_assets.settings.ultralytics import UltralyticsArguments
from probe_assets.storage.results import ResultWriter, write_atomically
from probe_assets.training.arguments import learning_arguments
from probe_assets.training.averaging import ALWAYS_TRIED, PARENT_SHARES, averaged
from probe_assets.training.curves import Checkpoint, best_of, curves_csv
from probe_assets.training.mixture import case_repeats
from probe_assets.training.run import Outcome, TrainingRun
from probe_assets.training.validation import Validator

prepare_ultralytics()

import torch  # noqa: E402
from ultralytics.nn.modules import Detect, v10Detect  # noqa: E402

from probe_assets.training.head import Outputs, outputs_for, with_outputs  # noqa: E402
from probe_assets.training.recipe import control_for, retraining_on  # noqa: E402
from probe_assets.training.resuming import Epochs  # noqa: E402
from probe_assets.training.separation import with_separation  # noqa: E402
from probe_assets.training.trainer import EpochTrainer, TrainingJob, checkpoint_bytes  # noqa: E402

_OWN_SETTINGS = TrainingSettings.model_fields.keys() - UltralyticsArguments.model_fields


@dataclass(frozen=True)
class UltralyticsTrainer:
    context: Context
    work: Path
    """Outlives a kill, and goes when the result is written."""

    def __call__(self, run: TrainingRun, validator: Validator, writer: ResultWriter) -> Outcome:
        settings, progress = self.context.settings, self.context.progress
        training = with_separation(run.training, run.usable_failures)
        recipe = run.perturbations, settings.patch, training.seed
        job = TrainingJob(
            samples=run.learnt.images,
            names=run.names,
            settings=training,
            start=run.start.path if run.start else None,
            retraining=retraining_on(run.usable_failures, *recipe) if run.is_retrain else None,
            compute=settings.compute,
            model=settings.model,
            cases=run.learnt.cases,
            validator=validator,
        )
        kept, weights = self.work / f"epochs-{self._key(run, validator)}", writer.folder / WEIGHTS
        trained = train(job, weights, progress, kept / WEIGHTS)
        for name in dict.fromkeys(run.controls):
            control = replace(job, retraining=control_for(name, *recipe))
            progress.note(f"The control with {name.replace('_', ' ')} is trained next.")
            train(control, writer.folder / control_file(name), progress, kept / name)

        best, rejected, last = trained.best, None, trained.curves[-1]
        if job.start and not best.is_sound and not trained.outputs.has_new_classes:
            weights.rename(writer.folder / REJECTED)
            shutil.copyfile(job.start, weights)
            best, rejected = trained.curves[0], best
        writer.text(CURVES, curves_csv(trained.curves, best))
        used = {"learning_rate": trained.arguments["lr0"], "epochs": job.effort.epochs}
        used |= {"batch": last.batch, "distillation": job.distillation}
        repeats = case_repeats(len(job.samples), len(job.cases), training.case_share)
        details = {
            "training": training.model_dump(include=_OWN_SETTINGS) | used,
            "ultralytics": trained.arguments | {"batch": last.batch},
            "imgsz": trained.imgsz,
            "steps": trained.steps,
            "epochs_run": last.epoch,
            "kept_epoch": best.epoch,
            "case_repeats": None if job.new_camera else repeats,
            "unlabelled_classes": [trained.outputs.names[n] for n in trained.outputs.untaught],
        }
        return Outcome(weights, best, details, rejected)

    def _key(self, run: TrainingRun, validator: Validator) -> str:
        """Epochs are reused only by the same training."""
        samples = [*run.learnt.images, *run.learnt.cases]
        return digest(
            [version(package) for package in ("probe-assets", "ultralytics")],
            content_digest(samples, run.names),
            [(sample.sha256, sample.group) for sample in samples],
            run.start and run.start.sha256,
            run.is_retrain and run.usable_failures["id"].tolist(),
            validator.key,
            run.training.model_dump(exclude={"controls"}),
            run.perturbations.model_dump(exclude={"controls"}),
            self.context.settings.model_dump(include={"patch", "model"}),
        )[:16]


@dataclass(frozen=True)
class Trained:
    imgsz: int
    steps: int
    arguments: dict[str, Any]
    outputs: Outputs
    curves: list[Checkpoint]
    best: Checkpoint


def train(job: TrainingJob, weights: Path, progress: Progress, kept: Path | None = None) -> Trained:
    """Write the best checkpoint. `kept` is a folder that this job alone resumes from."""
    start, outputs = starting_network(job)
    if start and not job.settings.imgsz:
        job = replace(job, settings=job.settings.model_copy(update={"imgsz": trained_size(start)}))
    effort, stored = job.effort, start.args if start else {}
    learning = learning_arguments(job.settings, job.recipe, effort.epochs, job.start, stored)
    # Beside the weights, where the next run clears it away if this one is killed.
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=weights.absolute().parent) as scratch:
        epochs = Epochs(kept or Path(scratch, "epochs"), job.recipe)
        if epochs.finished:
            progress.note(f"{weights.name}: training resumes after epoch {epochs.finished}.")
        elif job.validator and (row := job.validator.of_start):
            epochs.curves.append(row)
        if not job.is_over(epochs):
            running = {
                "model": f"{job.settings.architecture}.yaml",
                "project": str(Path(scratch, "run")),
                "device": job.compute.device,
                "patience": 0,
                "workers": 0,  # Each loader process would repeat a painter's random numbers.
                "amp": False,  # Its check downloads a model.
                "augmentations": [],  # Or albumentations would take part by being installed.
                "plots": False,
            }
            _run_epochs(job, start, outputs, learning | running, epochs, progress)
        best, file = best_of(epochs.curves, job.recipe), epochs.weights(epochs.kept)
        for row, average in _averages(job, start, outputs, epochs, Path(scratch)):
            progress.note(f"Epoch {row.epoch}, {row.describe()}.")
            if best_of([best, row], job.recipe) is row:
                best, file = row, average
            if best.is_sound and (
                job.recipe != "harden" or (row.parent_share or 0) >= ALWAYS_TRIED
            ):
                break
        shutil.copyfile(file, weights)
    steps = sum(math.ceil(effort.images / row.batch) for row in epochs.curves if row.batch)
    return Trained(job.imgsz, steps, learning, outputs, epochs.curves, best)


def starting_network(job: TrainingJob) -> tuple[Any, Outputs]:
    """The child before its first step, or None where it is trained from scratch."""
    parent = trainable_network(job.start, job.model) if job.start else None
    labelled = {int(one) for s in (*job.samples, *job.cases) for one in s.truth[:, CLASS]}
    names = parent.names if parent else {}
    outputs = outputs_for(names, job.names, labelled, is_retrain=bool(job.retraining))
    return parent and with_outputs(parent, outputs), outputs


def trainable_network(path: Path, settings: ModelSettings) -> Any:
    network = load_network(path, trust=settings.trust, origin=str(path))
    remedy = "Start from a colour YOLOv8, YOLOv10, YOLO11 or YOLO26 detection checkpoint."
    if type(head := network.model[-1]) not in (Detect, v10Detect):
        raise ProbeError(path, f"has a {type(head).__name__} head, which cannot be trained", remedy)
    if network.yaml.get("channels", 3) == 1:
        raise ProbeError(path, "takes grey images, and cannot be trained further", remedy)
    if network.is_fused():
        cause = "was fused for inference, so it lacks the batch-norm layers that training needs"
        raise ProbeError(path, cause, "Give the checkpoint as its training saved it.")
    network.names = renamed_classes(network.names, settings.classes)
    return network


def _run_epochs(*arguments: Any) -> None:
    threads = torch.get_num_threads()
    try:
        EpochTrainer(*arguments).train()  # type: ignore[no-untyped-call]
    except RuntimeError as error:
        if "froze the entire model" not in str(error):
            raise
        raise ProbeError("freeze", "leaves no layer to train", "Freeze fewer.") from error
    finally:
        torch.set_num_threads(threads)


def _averages(
    job: TrainingJob, start: Any, outputs: Outputs, epochs: Epochs, folder: Path
) -> Iterator[tuple[Checkpoint, Path]]:
    """The last epoch, with more and more of the start. A new class has no weights there."""
    is_needed = job.recipe == "harden" or not epochs.curves[-1].is_sound
    if not (is_needed and job.validator and job.validator.objects) or outputs.has_new_classes:
        return
    file = epochs.weights(epochs.finished)
    last = load_network(file, trust=job.model.trust, origin="the new model")
    for share in PARENT_SHARES:
        weights = folder / f"average-{share}.pt"
        write_atomically(weights, checkpoint_bytes(averaged(last, start, share), last.args))
        row = job.validator(weights)
        yield row.model_copy(update={"epoch": epochs.finished, "parent_share": share}), weights
