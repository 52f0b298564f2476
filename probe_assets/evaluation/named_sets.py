"""`--test-set NAME=DATA`: further labelled sets, such as one a camera, that are judged apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import unrelated
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import Model
from probe_assets.execution.lineage import UNKNOWN_TRAINING, unseen_images


class NamedTestSet(NamedTuple):
    name: str
    data: Path
    dataset: Dataset
    samples: list[Sample]
    """Its held-out images that none of the models was trained on."""
    notes: list[str]


def parse_test_sets(texts: Iterable[str]) -> dict[str, Path]:
    paths = {}
    for text in texts:
        name, _, data = (part.strip() for part in text.partition("="))
        if not name or not data:
            remedy = "Write NAME=DATA, as in `--test-set line2=line2/data.yaml`."
            raise ProbeError("--test-set", f"{text!r} lacks a name or a dataset", remedy)
        if name in paths:
            raise ProbeError("--test-set", f"names {name!r} twice", "Give each its own name.")
        paths[name] = Path(data).expanduser()  # No shell expands a tilde after the sign.
    return paths


def read_test_sets(
    given: Mapping[str, Path] | None,
    models: Sequence[Model],
    progress: Progress,
    beside: Dataset | None = None,
) -> list[NamedTestSet]:
    """Each has class ids of its own, so load a model with its `dataset.names`.

    What the training images of `beside` give away is left out.
    """
    training = beside.in_split("train") if beside else []
    sets = []
    for name, data in (given or {}).items():
        dataset = read_test_set(data, progress)
        held_out, notes = unseen_images(dataset, None, models, progress)
        if not (samples := unrelated(held_out, training)):
            cause = "has only copies or neighbours of training images"
            raise ProbeError(data, cause, "Give --test-set images of other scenes.")
        if copies := len(held_out) - len(samples):
            notes.append(f"Images that are left out, as related to training images: {copies}.")
        own = [f"{name}: {note}" for note in notes if note != UNKNOWN_TRAINING]
        sets.append(NamedTestSet(name, data, dataset, samples, own))
    return sets


def read_test_set(data: Path, progress: Progress) -> Dataset:
    """Labelling tools call a set of one split `train`, whatever it is for."""
    dataset = read_dataset(data, progress, need_labels="even_empty", split=None)
    if {sample.split for sample in dataset.samples} != {"train"}:
        return dataset
    return replace(dataset, samples=tuple(replace(one, split="test") for one in dataset.samples))
