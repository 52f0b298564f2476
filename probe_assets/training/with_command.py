"""The user's own trainer: it is given a dataset with the failures in it, and returns a model."""

import ctypes
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml

from probe_assets.catalogue.failure import faults_of
from probe_assets.core.arrays import Image, Truth
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import with_shown_paths
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.writing import LabelledImage, write_yolo
from probe_assets.detectors.model import Source
from probe_assets.execution.context import Context
from probe_assets.faults.protocol import render
from probe_assets.settings.command import DATA, OUT, PARENT, named_files, returned_file
from probe_assets.storage.results import ResultWriter
from probe_assets.training.new_camera import NewCamera
from probe_assets.training.run import Outcome, TrainingRun
from probe_assets.training.validation import Validator

NamedImages = Iterator[tuple[str, Image, Truth]]

_PR_SET_PDEATHSIG = 1
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class CommandTrainer:
    context: Context
    command: str

    def __call__(self, run: TrainingRun, validator: Validator, writer: ResultWriter) -> Outcome:
        files = named_files(self.command, Path())
        details = {"command": with_shown_paths(self.command), "command_files": files}
        output, name = (writer.folder / "output").absolute(), returned_file(self.command)
        output.mkdir()
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=output.parent) as scratch:
            data = _write_dataset(run, validator, Path(scratch))
            places = {DATA: str(data), OUT: str(output)}
            if start := run.start:
                places[PARENT] = start.origin if start.source is Source.PYTHON else str(start.path)
            self.context.progress.start(f"Running {self.command}", 1)
            self._run(places)
        if not (output / name).is_file():
            raise ProbeError(self.command, f"wrote no {OUT}/{name}", "Save the model there.")
        weights = (output / name).rename(writer.folder / name)
        if not any(output.iterdir()):
            output.rmdir()  # DVC keeps no empty folder.
        return Outcome(weights, validator(weights), details)

    def _run(self, places: dict[str, str]) -> None:
        """Places are filled after the split, so a path with spaces stays one word."""
        words = [
            re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], word)
            for word in shlex.split(self.command)
        ]
        try:
            # --json must print only JSON.
            done = subprocess.run(words, stdout=_STANDARD_ERROR, preexec_fn=_ending_with_us())
        except OSError as error:
            cause = f"cannot be run ({error.strerror})"
            raise ProbeError(words[0], cause, "Correct the training's `command`.") from error
        if done.returncode:
            cause = f"ended with status {done.returncode}"
            raise ProbeError(self.command, cause, "Mend it and run again; the search is kept.")


def _ending_with_us() -> Callable[[], object] | None:
    """Or a killed stage would leave a training that holds the GPU."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    return (lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)) if prctl else None


def _write_dataset(run: TrainingRun, validator: Validator, folder: Path) -> Path:
    """YOLO's layout, with upright and lossless images. No test image is in it."""
    parts = {
        "train": _untouched(run.learnt.images),
        "cases": _untouched(run.learnt.cases),
        "failures": _perturbed(run),
        "restyled": _restyled(run, validator.new_camera),
        "val": _untouched(validator.samples),
    }
    images = (
        LabelledImage(f"{name}.png", _as_png(image), image.shape[0], image.shape[1], truth, part)
        for part, named in parts.items()
        for name, image, truth in named
    )
    data = write_yolo(folder, images, run.names)
    layout = yaml.safe_load(data.read_bytes())
    train = [layout.pop(part) for part in parts if part in layout and part != "val"]
    layout = {"path": str(folder), "train": train, "val": train[0]} | layout
    data.write_text(yaml.safe_dump(layout), encoding="utf-8")
    return data


def _as_png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def _untouched(samples: Iterable[Sample]) -> NamedImages:
    return ((str(number), one.read_image(), one.truth) for number, one in enumerate(samples))


def _perturbed(run: TrainingRun) -> NamedImages:
    samples = {one.sha256: one for one in (*run.learnt.images, *run.learnt.cases)}
    for row in run.usable_failures.drop_duplicates(["image", "perturbation"]).to_dict("records"):
        sample = samples[row["image_sha256"]]
        yield row["id"], render(sample.read_image(), faults_of(row))[0], sample.truth


def _restyled(run: TrainingRun, camera: NewCamera | None) -> NamedImages:
    if camera:
        rng = np.random.default_rng(run.training.seed)
        for name, image, truth in _untouched(run.learnt.images):
            yield name, *camera.restyler(image, truth, rng)
