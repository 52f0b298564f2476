"""Choose the images to train and validate on, so that nothing held out is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass

from probe_assets.core.arrays import CLASS
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.cases import Cases
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.leaks import in_unrelated_scenes, unrelated
from probe_assets.datasets.marks import is_marked_held_out
from probe_assets.datasets.splits import set_aside_for_validation, training_images


@dataclass(frozen=True)
class TrainingSet:
    images: list[Sample]
    """The dataset's."""
    cases: list[Sample]
    frames: list[Sample]
    """A new camera's, without labels."""
    notes: list[str]
    split: list[Sample]
    """`training_images`, before the cases took any away."""
    validation: list[Sample]
    """The `val` split or its stand-in, less what is related to a test image or to any case."""


def training_set(
    dataset: Dataset,
    cases: Cases,
    frames: Sequence[Sample] = (),
    *,
    test_sets: Sequence[Sample] = (),
    validates: bool = True,
) -> TrainingSet:
    """A case's labels beat the dataset's. No frame is learnt that gives `test_sets` away."""
    held_out = [case.sample for case in cases.members if case.held_out]
    measured = [*dataset.in_split("val"), *dataset.in_split("test")]
    free = unrelated(cases.samples, held_out)
    learnt = [sample for sample in free if set(sample.truth[:, CLASS]) <= set(dataset.names)]
    usual = training_images(dataset)
    if not (allowed := unrelated(usual, held_out)):
        cause = "has no training image that is unrelated to the held-out cases"
        raise ProbeError(dataset.root, cause, "Hold out photographs of other scenes.")
    validation, set_aside = dataset.in_split("val"), []
    if validates and not validation:
        validation = set_aside = set_aside_for_validation(allowed)
    marked = filter(is_marked_held_out, frames)
    usable = in_unrelated_scenes(frames, [*measured, *held_out, *test_sets, *marked])
    if frames and not usable:
        cause = "every one of the frames shows the same scene as a held-out image"
        raise ProbeError("--frames", cause, "Give frames of other scenes.")
    counts = {
        "Training images that validate instead, as there is no `val` split": len(set_aside),
        "Training images that are left out, as related to a held-out case": (
            len(usual) - len(allowed)
        ),
        "Cases that are left out, as related to a held-out case": (
            len(cases.members) - len(held_out) - len(free)
        ),
        "Cases that are left out, for a class that the dataset lacks": len(free) - len(learnt),
        "Frames that are left out, as related to a held-out image": len(frames) - len(usable),
        "Held-out images that cannot test this model, as it learns from their scenes": (
            len(measured) - len(unrelated(measured, learnt))
        ),
    }
    pictures = {sample.picture for sample in (*learnt, *set_aside)}
    return TrainingSet(
        images=[sample for sample in allowed if sample.picture not in pictures],
        cases=learnt,
        frames=[frame for frame in usable if frame.picture not in pictures],
        notes=[f"{what}: {count}." for what, count in counts.items() if count],
        split=usual,
        validation=unrelated(validation, [*dataset.in_split("test"), *cases.samples]),
    )
