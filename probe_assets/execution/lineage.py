"""What a model was trained on, where that is known, so that it is tested on something else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import in_unrelated_scenes
from probe_assets.datasets.splits import held_out_images
from probe_assets.detectors.model import Model
from probe_assets.execution.engine import LoadedModel
from probe_assets.storage.results import ResultWriter, read_summary, read_table, stored_kind

SEEN_COLUMNS = ["sha256", "source", "group"]
LIKENESS_COLUMNS = ["height", "width", "appearance", "is_group_given"]
"""Of `seen`, for the unlabelled frames, by which their near-copies are known."""
_CASES = "known_cases"
UNKNOWN_TRAINING = (
    "An imported model has no record of its training images, so these results assume that it "
    "was not trained on the images that it is tested on."
)


def _no_images() -> pd.DataFrame:
    return pd.DataFrame(columns=SEEN_COLUMNS, dtype="str")


@dataclass(frozen=True)
class Lineage:
    seen: pd.DataFrame = field(default_factory=_no_images)
    """The images that the model or an ancestor was trained on."""
    is_complete: bool = False
    cases: pd.DataFrame = field(default_factory=_no_images)
    """The field cases that their trainings were given, the held-out ones too."""

    def unseen(self, samples: Sequence[Sample], among: Sequence[Sample] = ()) -> list[Sample]:
        """A seen image also gives away the group that it has today, here or `among` the others."""
        return _in_other_scenes(in_unrelated_scenes(samples, self._thumbnails), self.seen, among)

    def unlabelled(self, frames: Sequence[Sample]) -> list[Sample]:
        """Those of scenes in which nobody has labelled a case yet."""
        return _in_other_scenes(frames, self.cases)

    def write(self, writer: ResultWriter) -> None:
        writer.table("seen", self.seen)
        if len(self.cases):
            writer.table(_CASES, self.cases)

    @cached_property
    def _thumbnails(self) -> list[Sample]:
        """A new camera's frames may come back saved anew, as a test set."""
        frames = self.seen.reindex(columns=[*SEEN_COLUMNS, *LIKENESS_COLUMNS]).dropna()
        rows: list[Any] = frames.to_dict("records")
        truth, objects = np.empty((0, 5)), np.empty(0, np.int64)
        return [Sample("", Path(), None, truth=truth, objects=objects, **row) for row in rows]


def _in_other_scenes(
    samples: Sequence[Sample], images: pd.DataFrame, among: Sequence[Sample] = ()
) -> list[Sample]:
    ties = set(images[SEEN_COLUMNS].to_numpy().ravel())
    ties |= {s.group for s in (*samples, *among) if not ties.isdisjoint(s.ties)}
    return [s for s in samples if ties.isdisjoint(s.ties)]


def lineage_of(model: Model) -> Lineage:
    folder = model.path.parent
    if model.is_file and stored_kind(folder) == "version":
        summary = read_summary(folder, "version")
        if summary["sha256"] == model.sha256:
            has_cases = (folder / f"{_CASES}.parquet").exists()
            cases = read_table(folder, _CASES) if has_cases else _no_images()
            return Lineage(read_table(folder, "seen"), summary["training_images_known"], cases)
    return Lineage()


def unseen_images(
    dataset: Dataset, split: str | None, models: Sequence[Model], progress: Progress
) -> tuple[list[Sample], list[str]]:
    """The images to test on, and what a reader of the results should know about them."""
    held_out = held_out_images(dataset, split, progress)
    samples, notes = held_out.samples, held_out.notes
    if split == "train":
        return samples, ["These are training images, on which a model looks better than it is."]
    lineages = {model.name: lineage_of(model) for model in models}
    for name, lineage in lineages.items():
        before, samples = len(samples), lineage.unseen(samples, among=dataset.samples)
        if seen := before - len(samples):
            notes.append(f"{seen} images are left out: {name} was trained on their groups.")
    for model in models:
        if chose := len(_validated_on(model).intersection(s.sha256 for s in samples)):
            notes.append(
                f"{chose} images validated the training of {model.name}, and may flatter it."
            )
    if not all(lineage.is_complete for lineage in lineages.values()):
        notes.append(UNKNOWN_TRAINING)
    if not samples:
        raise ProbeError(dataset.root, "has no image that the model never saw", "Add new images.")
    return samples, notes


def _validated_on(model: Model) -> set[str]:
    folder = model.path.parent
    if not model.is_file or not (folder / "validation_set.parquet").exists():
        return set()
    return set(read_table(folder, "validation_set")["sha256"])


def with_objects(samples: Sequence[Sample], models: Sequence[LoadedModel]) -> list[Sample]:
    """Those with something to break: an object of a class that each model knows."""
    usable = [s for s in samples if all(model.classes.in_scope(s.truth).any() for model in models)]
    if not usable:
        cause = "none of the chosen images has a labelled object of a class that it knows"
        raise ProbeError(models[0].model.origin, cause, "Choose another --split or more --images.")
    return usable
