"""Seeded splits and seeded choices of images. Both keep groups together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import COPIES, leaks_between, unrelated
from probe_assets.datasets.marks import is_marked_held_out

_SHARES = {"test": 0.15, "val": 0.15, "train": 0.70}


def with_all_splits(dataset: Dataset, progress: Progress) -> Dataset:
    """Make up the splits that the dataset lacks. The seed is fixed, so that they never move."""
    if _has_no_test_labels(dataset):
        progress.note("The test split has no labels, so its images are not used.")
        dataset = replace(dataset, samples=tuple(s for s in dataset.samples if s.split != "test"))
    present = {sample.split for sample in dataset.samples}
    held_out = present & {"val", "test"}
    if not held_out or not present & {"train", None}:
        progress.note(
            "The dataset lacks splits, so it was split 70:15:15, keeping groups together."
        )
        made = _divide(dataset.samples, _SHARES)
    else:
        made = {}
        if "train" not in present:
            made = {sample.name: "train" for sample in dataset.in_split(None)}
        elif None in present:
            progress.note(
                f"{len(dataset.in_split(None))} images are in no split, and are not used."
            )
        if "test" not in present:
            progress.note("The dataset has no test split, so half of `val` was made one.")
            made |= _divide(dataset.in_split("val"), {"test": 0.5, "val": 0.5})
    made |= {sample.name: "test" for sample in dataset.samples if is_marked_held_out(sample)}
    samples = (replace(s, split=made.get(s.name, s.split)) for s in dataset.samples)
    return replace(dataset, samples=tuple(samples))


def with_some_split(dataset: Dataset, progress: Progress) -> Dataset:
    """For images that join a dataset, so that they may all be of one split."""
    if not any(sample.split for sample in dataset.samples):
        return with_all_splits(dataset, progress) if dataset.samples else dataset
    unused = {None, "test"} if _has_no_test_labels(dataset) else {None}
    samples = tuple(sample for sample in dataset.samples if sample.split not in unused)
    if left_out := len(dataset.samples) - len(samples):
        progress.note(f"{left_out} images are in no labelled split, and are not used.")
    return replace(dataset, samples=samples)


def images_to_test(dataset: Dataset, split: str | None, progress: Progress) -> list[Sample]:
    """The named split; by default a labelled `test`, or else `val`, or else every image."""
    if split is None:
        if _has_no_test_labels(dataset) and dataset.in_split("val"):
            progress.note("The test split has no labels, so `val` is used.")
            return dataset.in_split("val")
        if held_out := dataset.in_split("test") or dataset.in_split("val"):
            return held_out
        if dataset.in_split("train"):
            progress.note("The dataset holds no image out, so training images are used.")
        return list(dataset.samples)
    samples = dataset.in_split(split)
    if not samples and (split == "test" or not dataset.in_split("test")):
        samples = with_all_splits(dataset, progress).in_split(split)
    if not samples:
        raise ProbeError(dataset.root, f"has no images in `{split}`", "Choose another --split.")
    return samples


class HeldOut(NamedTuple):
    samples: list[Sample]
    copies: int = 0
    """How many were left out, as copies, near-copies or siblings of training images."""

    @property
    def notes(self) -> list[str]:
        note = f"Held-out images that are left out, as copies of training images: {self.copies}."
        return [note] if self.copies else []


def held_out_images(dataset: Dataset, split: str | None, progress: Progress) -> HeldOut:
    """`images_to_test`, less what training gives away. `split="train"` is taken at its word."""
    training = dataset.in_split("train")
    if split == "train":
        return HeldOut(images_to_test(dataset, split, progress))
    if training and not dataset.in_split("val") and not dataset.in_split("test"):
        cause = "has only a training split, on which a model looks better than it is"
        remedy = "Add a `val` or `test` split of other images or, to explore, pass --split train."
        raise ProbeError(dataset.root, cause, remedy)
    samples = images_to_test(dataset, split, progress)
    leaks = leaks_between(samples, training)
    kept = [sample for sample in samples if sample not in leaks or leaks[sample].code not in COPIES]
    if not kept:
        example = f"{samples[0].name} of {leaks[samples[0]].other.name}"
        cause = f"every held-out image is a copy or near-copy of a training image, as {example}"
        remedy = "Hold out other scenes or, if these are other scenes, say so in groups.csv."
        raise ProbeError(dataset.root, cause, remedy)
    return HeldOut(kept, len(samples) - len(kept))


def training_images(dataset: Dataset) -> list[Sample]:
    """The training split, less every image that is related to a held-out one."""
    held_out = [*dataset.in_split("val"), *dataset.in_split("test")]
    samples = unrelated(dataset.in_split("train"), held_out)
    if not any(len(sample.truth) for sample in samples):
        cause = "has no labelled training image that is unrelated to the held-out ones"
        raise ProbeError(dataset.root, cause, "Add images, or give finer scenes in groups.csv.")
    return samples


def set_aside_for_validation(training: Sequence[Sample]) -> list[Sample]:
    """Whole scenes, for a dataset with no `val` split: the test images must choose nothing."""
    made = _divide(training, {"val": _SHARES["val"], "train": 1 - _SHARES["val"]})
    return [sample for sample in training if made[sample.name] == "val"]


def pick(samples: Iterable[Sample], count: int, seed: int) -> list[Sample]:
    """A seeded choice: one image a group first, and never two siblings of one photograph."""
    turns: Counter[str] = Counter()
    sources: dict[str, tuple[int, str, Sample]] = {}
    for sample in sorted(samples, key=lambda sample: digest(seed, sample.sha256)):
        if sample.source not in sources:
            sources[sample.source] = (turns[sample.group], digest(seed, sample.group), sample)
            turns[sample.group] += 1
    return [sample for *_, sample in sorted(sources.values(), key=lambda row: row[:2])[:count]]


def _has_no_test_labels(dataset: Dataset) -> bool:
    """Many public datasets keep those back."""
    labelled = {sample.split for sample in dataset.samples if len(sample.truth)}
    return bool(dataset.in_split("test") and labelled) and "test" not in labelled


def _divide(samples: Iterable[Sample], shares: dict[str, float]) -> dict[str, str]:
    """Deal whole groups, largest first, to the split that is furthest below its share."""
    listed = list(samples)
    sizes = Counter(sample.group for sample in listed)
    filled = dict.fromkeys(shares, 0)
    splits = {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], digest("split", group))):
        splits[group] = min(shares, key=lambda s: (filled[s] / shares[s], -shares[s]))
        filled[splits[group]] += sizes[group]
    return {sample.name: splits[sample.group] for sample in listed}


def pick_labelled(samples: Iterable[Sample], count: int, seed: int) -> list[Sample]:
    return pick((sample for sample in samples if len(sample.truth)), count, seed)
