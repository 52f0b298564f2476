"""The user's own trainer: it is given a dataset with the failures in it, and returns a model."""

import ctypes
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import yaml

from probe_assets.catalogue.failure import faults_of
from probe_assets.core.arrays import Image
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.model import Source, find_model
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.faults.protocol import render
from probe_assets.settings.command import DATA, OUT, PARENT, named_files, returned_file
from probe_assets.storage.results import ResultWriter
from probe_assets.training.run import TrainingRun, record_validation, validator_for
from probe_assets.training.training_set import without_gaps, yolo_label

_PR_SET_PDEATHSIG = 1
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class CommandTrainer:
    context: Context
    engine: Engine
    command: str

    def __call__(self, run: TrainingRun, result: ResultWriter) -> Path:
        validator, files = (
            validator_for(run, self.engine, self.context),
            named_files(self.command, Path()),
        )
        output, name = (result.folder / "output").absolute(), returned_file(self.command)
        output.mkdir()
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=output.parent) as scratch:
            data = _write_dataset(run, validator.samples, Path(scratch))
            places = {DATA: str(data), OUT: str(output)}
            if start := run.start:
                places[PARENT] = start.origin if start.source is Source.PYTHON else str(start.path)
            self.context.progress.start(f"Running {self.command}", 1)
            self._run(places)
        if not (output / name).is_file():
            raise ProbeError(self.command, f"wrote no {OUT}/{name}", "Save the model there.")
        weights = (output / name).rename(result.folder / name)
        if not any(output.iterdir()):
            output.rmdir()  # DVC keeps no empty folder.

        model = find_model(weights, self.context.settings.model)
        self.engine.load(replace(model, origin=f"the command's {name}"), run.names)
        rows = (validator.of_start(), validator(weights)) if validator.objects else None
        record_validation(result, validator, rows)
        result.summarise({"command": self.command, "command_files": files, "case_repeats": 1})
        return weights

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


def _write_dataset(run: TrainingRun, validation: Iterable[Sample], folder: Path) -> Path:
    """YOLO's layout, with upright and lossless images. No test image is in it."""
    parts = {
        "train": _untouched(run.learnt.images),
        "cases": _untouched(run.learnt.cases),
        "failures": _perturbed(run),
        "val": _untouched(validation),
    }
    class_ids = without_gaps(run.names)
    for part, images in parts.items():
        for name, sample, image in images:
            files = {
                f"images/{name}.png": cv2.imencode(".png", image)[1].tobytes(),
                f"labels/{name}.txt": yolo_label(sample, class_ids).encode(),
            }
            for file, content in files.items():
                (folder / part / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / part / file).write_bytes(content)
    *train, _ = (f"{part}/images" for part in parts)
    layout = {
        "path": str(folder),
        "train": [part for part in train if (folder / part).exists()],
        "val": "val/images" if (folder / "val").exists() else train[0],
        "names": list(run.names.values()),
    }
    (folder / "data.yaml").write_text(yaml.safe_dump(layout), encoding="utf-8")
    return folder / "data.yaml"


def _untouched(samples: Iterable[Sample]) -> Iterator[tuple[str, Sample, Image]]:
    return ((str(number), one, one.read_image()) for number, one in enumerate(samples))


def _perturbed(run: TrainingRun) -> Iterator[tuple[str, Sample, Image]]:
    samples = {one.sha256: one for one in (*run.learnt.images, *run.learnt.cases)}
    for row in run.usable_failures.drop_duplicates(["image", "perturbation"]).to_dict("records"):
        sample = samples[row["image_sha256"]]
        yield row["id"], sample, render(sample.read_image(), faults_of(row))[0]
