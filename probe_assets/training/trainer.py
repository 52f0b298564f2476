"""One Ultralytics training run, offline, that is validated and kept after each epoch."""

import copy
import gc
import io
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from loky import cpu_count

from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import seed_for
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.checkpoint import load_network, prepare_ultralytics, trained_size
from probe_assets.detectors.class_map import is_class_agnostic, renamed_classes
from probe_assets.execution.unit import Row
from probe_assets.execution.worker import keep_freed_memory
from probe_assets.settings.model import ModelSettings
from probe_assets.settings.project import TrainingSettings
from probe_assets.storage.results import write_atomically
from probe_assets.training.arguments import inherited_among, learning_arguments
from probe_assets.training.averaging import PARENT_SHARES, averaged, can_average
from probe_assets.training.balancing import balanced_epoch
from probe_assets.training.curves import describe_epoch, kept_row
from probe_assets.training.training_set import case_repeats, write_scratch_dataset
from probe_assets.training.validation import Validator

prepare_ultralytics()

import torch  # noqa: E402
from ultralytics.models.yolo.detect import DetectionTrainer  # noqa: E402
from ultralytics.nn.modules import Detect, v10Detect  # noqa: E402
from ultralytics.utils import callbacks  # noqa: E402

from probe_assets.detectors.torch_device import has_bfloat16  # noqa: E402
from probe_assets.training.consistency import Batch, ConsistencyLoss  # noqa: E402
from probe_assets.training.patchers import Patcher, View  # noqa: E402
from probe_assets.training.precision import in_bfloat16  # noqa: E402
from probe_assets.training.resuming import Epochs, reseed_loader  # noqa: E402

Painter = Callable[[Sample, Image, np.random.Generator], Image]
"""Given a sample and its image at the training size, the image to learn from this time."""

_DEFAULT_SIZE = 640


@dataclass(frozen=True)
class Retraining:
    """What a child is shown beside its clean images. With neither, it is the no-patch control."""

    patcher: Patcher | None = None
    painter: Painter | None = None


@dataclass(frozen=True)
class TrainingJob:
    samples: Sequence[Sample]
    names: dict[int, str]
    settings: TrainingSettings
    start: Path | None = None
    retraining: Retraining | None = None
    device: str = "cpu"
    model: ModelSettings = field(default_factory=ModelSettings)
    cases: Sequence[Sample] = ()
    validator: Validator | None = None
    """With none, the last epoch is kept."""

    @cached_property
    def epoch(self) -> list[Sample]:
        """Every sample once, and then the cases, each several times."""
        repeats = case_repeats(len(self.samples), len(self.cases), self.settings.case_share)
        return [*self.samples, *list(self.cases) * repeats]


@dataclass(frozen=True)
class Trained:
    imgsz: int
    steps: int
    arguments: dict[str, Any]
    curves: list[Row]
    kept: Row


def train(job: TrainingJob, weights: Path, progress: Progress, kept: Path | None = None) -> Trained:
    """Write the best epoch's weights. `kept` is a folder that this job alone resumes from."""
    start = trainable_network(job.start, job.model) if job.start else None
    imgsz = job.settings.imgsz or (trained_size(start) if start else _DEFAULT_SIZE)
    stored, is_retrain = start.args if start else {}, bool(job.retraining)
    learning = learning_arguments(job.settings, job.start, stored, is_retrain=is_retrain)
    # Beside the weights, where the next run clears it away if this one is killed.
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=weights.absolute().parent) as scratch:
        epochs = Epochs(kept or Path(scratch, "epochs"))
        if epochs.finished:
            progress.note(f"{weights.name}: training resumes after epoch {epochs.finished}.")
        elif job.validator and (row := job.validator.of_start()):
            epochs.curves.append({"epoch": 0} | row)
        if not _is_over(epochs, job.settings):
            data = write_scratch_dataset(job.epoch, job.names, imgsz, Path(scratch, "data"))
            arguments = learning | _running_arguments(job, data, imgsz, Path(scratch, "run"))
            arguments["single_cls"] = bool(start and is_class_agnostic(start.names, job.names))
            with _ultralytics_alone():
                _Trainer(job, start, arguments, epochs, progress).train()  # type: ignore[no-untyped-call]
        candidates = [(kept_row(epochs.curves), epochs.weights(epochs.kept))]
        candidates += _averages(job, start, epochs, Path(scratch), progress)
        best = kept_row([row for row, _ in candidates])
        shutil.copyfile(next(file for row, file in candidates if row is best), weights)
    steps = math.ceil(len(job.epoch) / job.settings.batch) * epochs.finished
    return Trained(imgsz, steps, learning, epochs.curves, best)


def _averages(
    job: TrainingJob, parent: Any, epochs: Epochs, folder: Path, progress: Progress
) -> Iterator[tuple[Row, Path]]:
    """The last epoch of a retrain, averaged with its parent and validated."""
    if not (job.retraining and job.validator):
        return
    last = load_network(epochs.weights(epochs.finished), trust=False, origin="the new model")
    for share in PARENT_SHARES if can_average(last, parent) else ():
        weights = folder / f"average-{share}.pt"
        write_atomically(weights, _checkpoint(averaged(last, parent, share), last.args))
        row = epochs.curves[-1] | job.validator(weights) | {"parent_share": share}
        progress.note(f"Epoch {epochs.finished}, {describe_epoch(row)}.")
        yield row, weights


def _is_over(epochs: Epochs, settings: TrainingSettings) -> bool:
    is_stuck = epochs.finished and 0 < settings.patience <= epochs.finished - epochs.kept
    return bool(is_stuck) or epochs.finished >= settings.epochs


@contextmanager
def _ultralytics_alone() -> Iterator[None]:
    """Either library would change what is learnt, or report it somewhere, by being installed."""
    threads = torch.get_num_threads()
    with (
        mock.patch.object(callbacks, "add_integration_callbacks"),
        mock.patch(
            "ultralytics.data.augment.Albumentations", lambda *_, **__: lambda labels: labels
        ),
    ):
        try:
            yield
        except RuntimeError as error:
            if "froze the entire model" not in str(error):
                raise
            raise ProbeError("freeze", "leaves no layer to train", "Freeze fewer.") from error
        finally:
            torch.set_num_threads(threads)


class _Trainer(DetectionTrainer):
    def __init__(
        self,
        job: TrainingJob,
        start: Any,
        arguments: dict[str, Any],
        epochs: Epochs,
        progress: Progress,
    ) -> None:
        self._job, self._start, self._epochs, self._progress = job, start, epochs, progress
        self._passed_on = inherited_among(arguments) | {"imgsz": arguments["imgsz"]}
        super().__init__(overrides=arguments)
        self.add_callback("on_train_start", _Trainer.prepare_network)
        self.add_callback("on_train_epoch_start", _Trainer.begin_epoch)
        self.add_callback("on_train_batch_end", lambda _: progress.advance())
        self.add_callback("on_train_batch_end", lambda _: gc.collect(generation=1))

    def setup_model(self) -> None:
        start = self._start
        layout = start.yaml if start else f"{self._job.settings.architecture}.yaml"
        self.model = self.get_model(cfg=layout, verbose=False)
        if start:
            _carry_over(start, self.model, self.data["names"])

    def prepare_network(self) -> None:
        """Only now, so that Ultralytics' running average does not copy the loss and its parent."""
        job = self._job
        network: Any = self.model
        network.to(memory_format=torch.channels_last)  # About a sixth faster on a CPU.
        running = [network]
        if job.retraining:
            running.append(parent := copy.deepcopy(network).eval())
            had = {name_key(name) for name in self._start.names.values()}
            known = [i for i, name in self.data["names"].items() if name_key(name) in had]
            network.criterion = ConsistencyLoss(
                network, parent, known, job.retraining.patcher, job.settings
            )
        else:
            network.criterion = network.init_criterion()
        for one in running if has_bfloat16(job.device) else ():
            one.predict = in_bfloat16(one.predict)
        if self._epochs.finished:
            self._epochs.restore(self)
        torch.set_num_threads(cpu_count())  # Ultralytics' set-up leaves a core idle.
        keep_freed_memory()

    def begin_epoch(self) -> None:
        seed = seed_for(self._job.settings.seed, self.epoch)
        reseed_loader(self.train_loader, seed)
        self._rng = np.random.default_rng([seed, 2])
        cases = range(len(self._job.samples), len(self._job.epoch))
        self._shown = [*balanced_epoch(self._job.samples, self._rng), *cases]
        network: Any = self.model
        if self._job.retraining:
            network.criterion.reseed(seed)
        self._progress.start(f"Epoch {self.epoch + 1} of {self.epochs}", len(self.train_loader))

    def _model_train(self) -> None:
        """A retrain keeps its parent's batch statistics, which perturbed batches would skew."""
        network: Any = self.model
        super()._model_train()  # type: ignore[no-untyped-call]
        for layer in network.modules() if self._job.retraining else ():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.eval()

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        dataset = super().build_dataset(img_path, mode, batch)
        retraining, load = self._job.retraining, dataset.load_image
        if mode == "train" and retraining and (painter := retraining.painter):

            def load_painted(index: int, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
                image, *sizes = load(index, *args, **kwargs)
                return painter(self._sample_in(dataset.im_files[index]), image, self._rng), *sizes

            dataset.load_image = load_painted
        if mode == "train" and retraining:
            numbers, get = (
                [int(Path(f).stem) for f in dataset.im_files],
                dataset.get_image_and_label,
            )
            indexes = {number: index for index, number in enumerate(numbers)}
            dataset.get_image_and_label = lambda index: get(indexes[self._shown[numbers[index]]])
        return dataset

    def preprocess_batch(self, batch: Batch) -> Batch:
        batch = super().preprocess_batch(batch)
        images = batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        if self._job.cases:
            samples = map(self._sample_in, batch["im_file"])
            batch["not_cases"] = [n for n, one in enumerate(samples) if one not in self._job.cases]
        if self._job.retraining and (patcher := self._job.retraining.patcher):
            images.requires_grad_(patcher.needs_gradient)
            side, owners = images.shape[-1], batch["batch_idx"].cpu().numpy()
            boxes = batch["bboxes"].cpu().double().numpy() * side
            batch["views"] = [
                View(sample, boxes[owners == number], side / max(sample.height, sample.width))
                for number, sample in enumerate(map(self._sample_in, batch["im_file"]))
            ]
        return batch

    def _sample_in(self, file: str) -> Sample:
        return self._job.epoch[int(Path(file).stem)]

    def validate(self) -> tuple[dict[str, float], float]:
        """Ultralytics calls this after each epoch. Its own validation knows no faults."""
        trainer: Any = self
        epoch, validator = self.epoch + 1, self._job.validator
        weights = self._epochs.weights(epoch)
        write_atomically(weights, _checkpoint(trainer.ema.ema, self._passed_on))
        box_loss, class_loss, *_ = map(float, trainer.tloss.values())
        row = {"epoch": epoch, "box_loss": box_loss, "class_loss": class_loss}
        row |= validator(weights) if validator else {}
        self._epochs.add(row, self)
        self._progress.note(f"Epoch {epoch} of {self.epochs}: {describe_epoch(row)}.")
        self.stop = _is_over(self._epochs, self._job.settings)
        return {}, 0.0

    def save_model(self) -> bool:
        return False

    def final_eval(self) -> None:
        return


def trainable_network(path: Path, settings: ModelSettings) -> Any:
    remedy = "Start from a colour YOLOv8, YOLOv10, YOLO11 or YOLO26 detection checkpoint."
    network = load_network(path, trust=settings.trust, origin=str(path))
    is_grey = network.yaml.get("channels", 3) == 1
    if type(network.model[-1]) not in (Detect, v10Detect) or network.is_fused() or is_grey:
        raise ProbeError(path, "can be searched, but not trained further", remedy)
    network.names = renamed_classes(network.names, settings.classes)
    return network


def _carry_over(parent: Any, child: Any, names: dict[int, str]) -> None:
    """Ultralytics matches classes by name, but takes names that are digits for no names at all."""

    def spelt_out(names: dict[int, str]) -> dict[int, str]:
        last_first = reversed(names.items())  # Of several with one name, it takes the last.
        return {class_id: f"class {name_key(name)}" for class_id, name in last_first}

    source = copy.copy(parent)
    source.names, child.names = spelt_out(parent.names), spelt_out(names)
    child.load(source)
    child.names = names


def _running_arguments(job: TrainingJob, data: Path, imgsz: int, run: Path) -> dict[str, Any]:
    return {
        "model": f"{job.settings.architecture}.yaml",
        "data": str(data),
        "project": str(run),
        "imgsz": imgsz,
        "device": job.device,
        "patience": 0,
        "workers": 0,  # Each loader process would repeat a painter's random numbers.
        "amp": False,  # Its check downloads a model.
        "plots": False,
    }


def _checkpoint(average: Any, arguments: dict[str, Any]) -> bytes:
    """No date, path or git remote: the same run gives the same file, fit to be shared."""
    network = copy.deepcopy(average).cpu().half().to(memory_format=torch.contiguous_format)
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise ProbeError("training", "diverged", "Lower its `learning_rate`.")
    network.args = {"task": "detect", **arguments}
    network.criterion = None
    network.yaml.pop("yaml_file", None)
    vars(network).pop("pt_path", None)
    content = io.BytesIO()  # PyTorch would report a full disk as a fault of its own.
    torch.save({"model": network, "train_args": network.args}, content)
    return content.getvalue()
