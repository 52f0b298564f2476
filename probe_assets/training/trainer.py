"""Ultralytics' trainer, with our images, loss and validation, and nothing that it does unasked."""

import copy
import gc
import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import seed_for
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.checkpoint import prepare_ultralytics
from probe_assets.execution.worker import keep_freed_memory
from probe_assets.settings.model import ComputeSettings, ModelSettings
from probe_assets.settings.project import TrainingSettings
from probe_assets.storage.results import write_atomically
from probe_assets.training.arguments import inherited_arguments
from probe_assets.training.cropping import window_side
from probe_assets.training.curves import Checkpoint
from probe_assets.training.effort import Effort, Recipe, effort_of
from probe_assets.training.mixture import (
    Shown,
    case_repeats,
    with_cases_repeated,
    with_new_camera,
)
from probe_assets.training.new_camera import NewCamera
from probe_assets.training.threads import training_threads
from probe_assets.training.validation import Validator

prepare_ultralytics()

import torch  # noqa: E402
from ultralytics.models.yolo.detect import DetectionTrainer  # noqa: E402

from probe_assets.detectors.torch_device import has_bfloat16  # noqa: E402
from probe_assets.training.consistency import Batch, ConsistencyLoss, LabelLoss  # noqa: E402
from probe_assets.training.head import Outputs  # noqa: E402
from probe_assets.training.loader import TrainingImages  # noqa: E402
from probe_assets.training.patchers import View, painted  # noqa: E402
from probe_assets.training.precision import in_bfloat16  # noqa: E402
from probe_assets.training.recipe import Retraining  # noqa: E402
from probe_assets.training.resuming import Epochs, reseed_loader  # noqa: E402

_DEFAULT_SIZE = 640
_PAINTED_SHARE = 0.125
"""Of the old camera's images, when adapting. With no clean pass beside it, more costs accuracy."""
_AVERAGE_DECAY = 0.9
"""When adapting. Ultralytics' own running average takes thousands of steps to begin."""
_TIMED_STEPS = 10


@dataclass(frozen=True)
class TrainingJob:
    samples: Sequence[Sample]
    names: dict[int, str]
    settings: TrainingSettings
    start: Path | None = None
    retraining: Retraining | None = None
    compute: ComputeSettings = field(default_factory=ComputeSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    cases: Sequence[Sample] = ()
    validator: Validator | None = None
    """With none, the last epoch is kept."""

    @property
    def new_camera(self) -> NewCamera | None:
        return self.validator.new_camera if self.validator else None

    @property
    def recipe(self) -> Recipe:
        return "adapt" if self.new_camera else "harden" if self.retraining else "plain"

    @property
    def imgsz(self) -> int:
        return self.settings.imgsz or _DEFAULT_SIZE

    @cached_property
    def window(self) -> int:
        """The side of what the network is shown."""
        is_cropped = self.recipe == "harden" and not self.settings.mosaic
        return window_side([*self.samples, *self.cases], self.imgsz) if is_cropped else self.imgsz

    @property
    def effort(self) -> Effort:
        images, cases = len(self.samples), len(self.cases)
        one_pass = images + cases * case_repeats(images, cases, self.settings.case_share)
        return effort_of(self.settings, self.recipe, one_pass, (self.imgsz / self.window) ** 2)

    @property
    def distillation(self) -> float:
        """Adapting is not held to the parent unless the user asks for that."""
        chosen = self.settings.distillation
        return float(self.recipe == "harden") if chosen is None else chosen

    def is_over(self, epochs: Epochs) -> bool:
        is_stuck = epochs.finished and 0 < self.settings.patience <= epochs.finished - epochs.kept
        return bool(is_stuck) or epochs.finished >= self.effort.epochs


class EpochTrainer(DetectionTrainer):
    """Each epoch is validated and kept in `epochs`."""

    def __init__(
        self,
        job: TrainingJob,
        start: Any,
        outputs: Outputs,
        arguments: dict[str, Any],
        epochs: Epochs,
        progress: Progress,
    ) -> None:
        """`start` is the network before its first step, or None to train from scratch."""
        self._job, self._start, self._outputs = job, start, outputs
        self._epochs, self._progress = epochs, progress
        self._step_ends: list[float] = []
        habits = inherited_arguments(job.settings, job.start, start.args if start else {})
        self._passed_on = habits | {"imgsz": job.imgsz}
        super().__init__(overrides=arguments | {"imgsz": job.window})

    def run_callbacks(self, event: str) -> None:
        """Only ours: Ultralytics adds those of any tracking tool that is installed."""
        own: dict[str, Callable[[], None]] = {
            "on_train_start": self._prepare_network,
            "on_train_epoch_start": self._begin_epoch,
            "on_train_batch_end": self._end_batch,
        }
        if event in own:
            own[event]()

    def get_dataset(self) -> dict[str, Any]:
        names = dict(enumerate(self._outputs.names))
        return {"train": "", "val": "", "names": names, "nc": len(names), "channels": 3}

    def setup_model(self) -> None:
        self.model = copy.deepcopy(self._start) or self.get_model(self.args.model, verbose=False)

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        job, of_class = self._job, self._outputs.of_class
        samples, retraining = [*job.samples, *job.cases], job.retraining or Retraining()
        if not job.new_camera:
            retraining = replace(retraining, camera_faults=None)
        return TrainingImages(
            samples, job.effort.images, of_class, retraining, job.imgsz, self.args, self.data
        )

    def preprocess_batch(self, batch: Batch) -> Batch:
        batch = super().preprocess_batch(batch)
        images = batch["img"].contiguous(memory_format=torch.channels_last)
        shown = [self._shown[int(position)] for position in batch["im_file"]]
        side, owners = images.shape[-1], batch["batch_idx"].cpu().numpy()
        long_side = side * self._job.imgsz / self._job.window
        boxes = batch["bboxes"].cpu().double().numpy() * side
        batch["views"] = [
            View(sample, boxes[owners == number], long_side / max(sample.height, sample.width))
            for number, (sample, *_) in enumerate(shown)
        ]
        batch["familiar"] = [number for number, one in enumerate(shown) if not one.is_new]
        if self._job.retraining and (patcher := self._job.retraining.patcher):
            if self._job.new_camera:  # A second pass would treble the time.
                chosen = [n for n in batch["familiar"] if self._rng.random() < _PAINTED_SHARE]
                views = [batch["views"][number] for number in chosen]
                images[chosen] = painted(images[chosen], views, patcher)
            else:
                images.requires_grad_(patcher.needs_gradient)
        return batch | {"img": images}

    def validate(self) -> tuple[dict[str, float], float]:
        """Ultralytics calls this after each epoch. Its own validation knows no faults."""
        trainer: Any = self
        epoch, validator = self.epoch + 1, self._job.validator
        weights = self._epochs.weights(epoch)
        write_atomically(weights, checkpoint_bytes(trainer.ema.ema, self._passed_on))
        box_loss, class_loss, *_ = map(float, trainer.tloss.values())
        # Ultralytics halves the batch if a GPU's memory runs out.
        own = {"batch": self.batch_size, "box_loss": box_loss, "class_loss": class_loss}
        row = validator(weights) if validator else Checkpoint()
        row = row.model_copy(update=own | {"epoch": epoch})
        self._epochs.add(row, self)
        self._progress.note(f"Epoch {epoch} of {self.epochs}: {row.describe()}.")
        self.stop = self._job.is_over(self._epochs)
        return {}, 0.0

    def save_model(self) -> bool:
        return False

    def final_eval(self) -> None:
        return

    def _prepare_network(self) -> None:
        """Only now, so that Ultralytics' running average does not copy the loss and its parent."""
        job = self._job
        network: Any = self.model
        network.to(memory_format=torch.channels_last)  # About a sixth faster on a CPU.
        network.criterion, running = LabelLoss(network, self._outputs), [network]
        if job.retraining:
            running.append(parent := copy.deepcopy(network).eval())
            patcher = None if job.new_camera else job.retraining.patcher
            settings = job.settings.model_copy(update={"distillation": job.distillation})
            network.criterion = ConsistencyLoss(network, parent, self._outputs, patcher, settings)
        for one in running if has_bfloat16(job.compute.device) else ():
            one.predict = in_bfloat16(one.predict)
        if job.new_camera:
            average: Any = self.ema
            average.decay = lambda _: _AVERAGE_DECAY
        if self._epochs.finished:
            self._epochs.restore(self)
        torch.set_num_threads(training_threads(job.compute.workers))
        keep_freed_memory()

    def _begin_epoch(self) -> None:
        seed, retraining = seed_for(self._job.settings.seed, self.epoch), self._job.retraining
        self._rng = np.random.default_rng([seed, 2])
        self._shown = self._draw_images()
        self.train_loader.dataset.show(self._shown, self._rng)
        reseed_loader(self.train_loader, seed)
        if retraining and retraining.patcher:
            retraining.patcher.reseed(seed)
        self._progress.start(f"Epoch {self.epoch + 1} of {self.epochs}", len(self.train_loader))

    def _end_batch(self) -> None:
        self._progress.advance()
        gc.collect(generation=1)
        self._step_ends.append(time.monotonic())
        if len(self._step_ends) == _TIMED_STEPS:
            left = (self.epochs - self.start_epoch) * len(self.train_loader) - _TIMED_STEPS
            seconds = round(left * np.median(np.diff(self._step_ends)))
            self._progress.announce(
                f"{left} steps are left. They take about {timedelta(seconds=seconds)}, "
                "and validation adds to that."
            )

    def _draw_images(self) -> list[Shown]:
        job, count, rng = self._job, self._job.effort.images, self._rng
        if not (job.validator and (camera := job.new_camera)):
            share, is_retrain = job.settings.case_share, bool(job.retraining)
            return with_cases_repeated(
                job.samples, job.cases, share, count, rng, by_group=is_retrain
            )
        frames: list[Sample] = []
        # By halfway, it labels the frames better than its parent did.
        if camera.frames and 2 * self.epoch >= self.epochs:
            teacher = job.validator.load(self._epochs.weights(self.epoch))
            classes, may_mirror = self._outputs.of_class.keys(), self.args.fliplr > 0
            frames = camera.labelled_by(teacher, classes, may_mirror=may_mirror)
        return with_new_camera(job.samples, job.cases, frames, camera.restyler, count, rng)

    def _model_train(self) -> None:
        """Hardening keeps its parent's batch statistics, which perturbed batches would skew."""
        network: Any = self.model
        super()._model_train()  # type: ignore[no-untyped-call]
        for layer in network.modules() if self._job.recipe == "harden" else ():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.eval()


def checkpoint_bytes(trained: Any, arguments: dict[str, Any]) -> bytes:
    """No date, path or git remote: the same run gives the same file, fit to be shared."""
    network = copy.deepcopy(trained).cpu().half().to(memory_format=torch.contiguous_format)
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise ProbeError("training", "diverged", "Lower its `learning_rate`.")
    network.args = {"task": "detect", **arguments}
    network.criterion = None
    network.yaml.pop("yaml_file", None)
    vars(network).pop("pt_path", None)
    content = io.BytesIO()  # PyTorch would report a full disk as a fault of its own.
    torch.save({"model": network, "train_args": network.args}, content)
    return content.getvalue()
