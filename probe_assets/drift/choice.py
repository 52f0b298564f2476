"""Which frames to label: some to train on, and a few to measure the gain with.

Both are drawn at random, scene by scene. Frames with the most errors teach a model no more.
"""

from collections.abc import Sequence

from probe_assets.core.arrays import CLASS
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick
from probe_assets.drift.views import RatedBoxes
from probe_assets.execution.lineage import Lineage

HELD_OUT = 8
"""Five frames, the fewest that give an interval, often fail to prove even a large gain."""


def choose_frames(
    samples: Sequence[Sample],
    rated: Sequence[RatedBoxes],
    count: int,
    seed: int,
    lineage: Lineage | None = None,
) -> tuple[list[int], list[int]]:
    """The positions of those to train on, and of those held out. No scene is in both.

    By the model's `lineage`, scenes that are labelled already are passed over while others are
    left, and a frame that it has learnt from is never held out.
    """
    lineage = lineage or Lineage()
    position = {sample: row for row, sample in enumerate(samples)}
    wanted = lineage.unlabelled(samples) or samples
    distinct = [*{sample.sha256: sample for sample in reversed(wanted)}.values()]
    # These are drawn first, or they would be the frames that the choice had passed over.
    scenes = len({sample.group for sample in distinct})
    held_out = pick(lineage.unseen(distinct), min(HELD_OUT, scenes // 2) if count else 0, seed)
    while len(open_ := _in_other_scenes(distinct, held_out)) < count and held_out:
        held_out.pop()

    left = [*dict.fromkeys(position[one] for one in (*pick(open_, len(open_), seed), *open_))]
    classes, chosen = [set(one.boxes[:, CLASS].tolist()) for one in rated], list[int]()
    while left and len(chosen) < count:
        covered = set[float]().union(*(classes[row] for row in chosen))
        with_a_new_class = (row for row in left if classes[row] - covered)
        chosen.append(next(with_a_new_class, left[0]))
        left.remove(chosen[-1])
    return chosen, [position[sample] for sample in held_out]


def _in_other_scenes(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    groups = {sample.group for sample in others}
    return [sample for sample in samples if sample.group not in groups]
