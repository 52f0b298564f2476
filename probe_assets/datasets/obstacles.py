"""Which of a dataset's errors stop a command: only those in what it uses."""

from collections import Counter
from collections.abc import Sequence

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.leaks import LEAKS
from probe_assets.datasets.lost_labels import LOST_LABELS
from probe_assets.datasets.problems import UNSPLIT, Problem
from probe_assets.datasets.splits import images_to_test

EVERY_SPLIT = "all"
NO_SPLIT = "none"
"""For a command that looks up one image, and says so itself if that is gone."""


def obstacles(
    problems: Sequence[Problem], dataset: Dataset, split: str | None, *, need_labels: bool
) -> list[Problem]:
    """A leak is no obstacle to testing, and a damaged image is left out, as Ultralytics does."""
    spared = LEAKS if need_labels else (*LEAKS, *LOST_LABELS)
    errors = [one for one in problems if one.severity == "error" and one.code not in spared]
    present = {sample.split for sample in dataset.samples} | {error.split for error in errors}
    used = {split}
    if split is None:
        labelled = {sample.split for sample in dataset.samples if len(sample.truth)}
        split = "test" if "test" in (labelled or present) else "val"
        used = {split, "test"}  # An error may be why `test` has no labels.
    # A split that the dataset lacks is made up from the others.
    if split in present or split == NO_SPLIT:
        errors = [error for error in errors if error.split in {None, *used}]

    readable = Counter(sample.split or UNSPLIT for sample in dataset.samples)
    damaged = Counter(error.split for error in errors if error.code == "bad_image")
    return [
        error
        for error in errors
        if error.code != "bad_image"
        or (error.split and damaged[error.split] > readable[error.split])
    ]


def refuse_unlabelled_split(dataset: Dataset, split: str | None) -> None:
    samples = images_to_test(dataset, split, Progress())
    if not any(len(sample.truth) for sample in samples):
        cause = f"its `{samples[0].split}` split has no labelled box"
        raise ProbeError(dataset.root, cause, "Add its labels, or choose another --split.")
