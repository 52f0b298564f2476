"""Which frames to label: some to train on, and a few drawn at random to measure the gain with."""

from collections.abc import Sequence

import numpy as np

from probe_assets.core.arrays import CLASS, Floats
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick
from probe_assets.drift.measures import LOOKS, known_mean
from probe_assets.drift.views import RatedBoxes
from probe_assets.settings.gate import FEWEST_GROUPS


def choose_frames(
    samples: Sequence[Sample], rated: Sequence[RatedBoxes], values: Floats, count: int, seed: int
) -> tuple[list[int], list[int]]:
    """The positions of those to train on, and of those held out. No scene is in both."""
    position = {sample: row for row, sample in enumerate(samples)}
    distinct = [*{sample.sha256: sample for sample in reversed(samples)}.values()]
    # These are drawn first, or they would be the frames that the choice had passed over.
    scenes = len({sample.group for sample in distinct})
    held_out = pick(distinct, min(FEWEST_GROUPS, scenes // 2) if count else 0, seed)
    while len(open_ := _in_other_scenes(distinct, held_out)) < count and held_out:
        held_out.pop()

    looks = values[:, : len(LOOKS)] - known_mean(values[:, : len(LOOKS)])
    looks = np.nan_to_num(looks) / (np.nan_to_num(looks).std(axis=0) + 1e-9)
    risks = np.array([one.risk.sum() for one in rated]) + 1e-3
    classes = [set(one.boxes[:, CLASS].tolist()) for one in rated]
    left, chosen = sorted(position[sample] for sample in open_), list[int]()
    # Likeness to a held-out frame counts against one too, or it would flatter the gain.
    measuring = [position[sample] for sample in held_out]
    distances = np.linalg.norm(looks[:, None] - looks[measuring], axis=2).min(
        axis=1, initial=np.inf
    )
    while left and len(chosen) < count:
        covered = set[float]().union(*(classes[row] for row in chosen))
        taken = {samples[row].group for row in chosen}
        # A frame that is merely odd gains nothing over one that is as different as usual.
        worth = risks * np.minimum(distances / np.sqrt(len(LOOKS)), 1)
        ranks = [
            (bool(classes[row] - covered), samples[row].group not in taken, worth[row])
            for row in left
        ]
        chosen.append(left.pop(ranks.index(max(ranks))))
        distances = np.minimum(distances, np.linalg.norm(looks - looks[chosen[-1]], axis=1))
    return chosen, measuring


def _in_other_scenes(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    groups = {sample.group for sample in others}
    return [sample for sample in samples if sample.group not in groups]
