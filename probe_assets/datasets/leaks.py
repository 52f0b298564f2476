"""Held-out images that the training split gives away."""

from collections.abc import Callable, Sequence

import numpy as np

from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.image_facts import ImageFacts
from probe_assets.datasets.problems import Problems

FATAL_LEAKS = ("leak_same_picture", "leak_sibling")
LEAKS = (*FATAL_LEAKS, "leak_group", "leak_similar")
_SIMILAR_RMS_LEVELS = 2.5
_BLOCK = 256


def find_leaks(samples: Sequence[Sample], facts: Sequence[ImageFacts], problems: Problems) -> None:
    """Each held-out image is reported once, for the worst way in which it leaks."""
    train = [row for row, sample in enumerate(samples) if sample.split == "train"]
    held_out = [row for row, sample in enumerate(samples) if sample.split in ("val", "test")]
    remedy = "Keep the two in one split, or remove one."
    ties: list[tuple[str, str, Callable[[int], str]]] = [
        ("leak_same_picture", "is the same picture as", lambda row: facts[row].picture),
        ("leak_sibling", "is an augmented sibling of", lambda row: samples[row].source),
        ("leak_group", "is in one group with", lambda row: samples[row].group),
    ]
    for code, relation, key in ties:
        trained = {key(row): samples[row].name for row in train}
        report = problems.fail if code in FATAL_LEAKS else problems.warn
        for row in held_out:
            if key(row) in trained:
                cause = f"is held out, but {relation} the training image {trained[key(row)]}"
                report(code, samples[row].path, cause, remedy)
        held_out = [row for row in held_out if key(row) not in trained]

    if not train:
        return
    looks = np.stack([facts[row].thumbnail for row in train]).astype(np.float32) - 128
    energy = (looks**2).sum(axis=1)
    for start in range(0, len(held_out), _BLOCK):
        rows = held_out[start : start + _BLOCK]
        block = np.stack([facts[row].thumbnail for row in rows]).astype(np.float32) - 128
        squared = (block**2).sum(axis=1)[:, None] + energy - 2 * block @ looks.T
        for row, distances in zip(rows, squared / looks.shape[1], strict=True):
            if distances.min() < _SIMILAR_RMS_LEVELS**2:
                twin = samples[train[distances.argmin()]].name
                cause = f"is held out, but looks almost the same as the training image {twin}"
                advice = "If they are frames of one video, put them in one group and one split."
                problems.warn("leak_similar", samples[row].path, cause, advice)
