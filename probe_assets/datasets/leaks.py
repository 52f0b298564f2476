"""Held-out images that the training split gives away."""

from collections.abc import Sequence

from probe_assets.datasets.appearance import nearest
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.problems import Problems

FATAL_LEAKS = ("leak_same_picture", "leak_sibling")
LEAKS = (*FATAL_LEAKS, "leak_group", "leak_similar")
_SIMILAR_LEVELS = 2.5
_TIES = (
    ("leak_same_picture", "is the same picture as", "picture"),
    ("leak_sibling", "is an augmented sibling of", "source"),
    ("leak_group", "is in one group with", "group"),
)


def find_leaks(samples: Sequence[Sample], problems: Problems) -> None:
    """Each held-out image is reported once, for the worst way in which it leaks."""
    train = [sample for sample in samples if sample.split == "train"]
    held_out = [sample for sample in samples if sample.split in ("val", "test")]
    if not train:
        return
    for code, relation, tie in _TIES:
        trained = {getattr(sample, tie): sample.name for sample in train}
        report = problems.fail if code in FATAL_LEAKS else problems.warn
        for sample in held_out:
            if twin := trained.get(getattr(sample, tie)):
                cause = f"is held out, but {relation} the training image {twin}"
                report(code, sample.path, cause, "Keep the two in one split, or remove one.")
        held_out = [sample for sample in held_out if getattr(sample, tie) not in trained]

    closest = nearest([s.appearance for s in held_out], [s.appearance for s in train])
    for sample, (row, levels) in zip(held_out, closest, strict=True):
        if levels < _SIMILAR_LEVELS:
            cause = (
                f"is held out, but looks almost the same as the training image {train[row].name}"
            )
            advice = "If they are frames of one video, put them in one group and one split."
            problems.warn("leak_similar", sample.path, cause, advice)
