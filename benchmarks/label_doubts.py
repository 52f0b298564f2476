"""The share of planted label errors among the first doubts, beside cleanlab's ObjectLab.

`pip install cleanlab` adds its rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pandas as pd
from accuracy_inputs import parser_for, predictions_for

from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.boxes import clip_to_frame, pairwise_iou
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.evaluation.label_doubts import label_doubts
from probe_assets.evaluation.predictions import Predictions

KINDS = ("dropped", "swapped", "shifted")
ENLARGED = (1.3, 1.7)
"""A fourth kind, for --kinds: each side's growth."""
SHARE, LISTED_FOR_EACH = 0.05, 1.5
SHIFTS = (0.25, 0.5)
"""In box sizes, in any direction. That leaves an IoU of 0.6 to 0.26."""


class Planted(NamedTuple):
    image: str
    kind: str
    boxes: Floats
    """Where the label was, and where it is."""


def plant(
    predictions: Predictions, kinds: Sequence[str], seed: int
) -> tuple[Predictions, list[Planted]]:
    rng, samples, planted = np.random.default_rng(seed), [], []
    for sample in predictions.samples:
        truth, dropped = sample.truth.copy(), []
        for row in np.flatnonzero(rng.random(len(truth)) < SHARE):
            kind, box = str(rng.choice(kinds)), truth[row]
            if kind == "dropped":
                dropped.append(row)
            elif kind == "swapped":
                box[CLASS] = rng.choice([c for c in predictions.classes.known if c != box[CLASS]])
            elif kind == "enlarged":
                margin = (rng.uniform(*ENLARGED) - 1) / 2 * (box[2:4] - box[:2])
                moved = box[:4] + np.hstack([-margin, margin])
                box[:4] = clip_to_frame(moved, sample.height, sample.width)
            else:
                angle = rng.uniform(0, 2 * np.pi)
                shift = rng.uniform(*SHIFTS) * np.array([np.cos(angle), np.sin(angle)])
                moved = box[:4] + np.tile(shift * (box[2:4] - box[:2]), 2)
                box[:4] = clip_to_frame(moved, sample.height, sample.width)
            planted.append(Planted(sample.name, kind, np.array([sample.truth[row], box])))
        kept = np.delete(truth, dropped, axis=0)
        samples.append(replace(sample, truth=kept, objects=np.arange(len(kept))))
    return predictions.on(samples), planted


def objectlab(predictions: Predictions) -> pd.DataFrame:
    """Its three scores for each box, as one ranking. A label takes the worse of its two."""
    from cleanlab.object_detection import rank

    given = {
        "labels": [
            {"bboxes": one.truth[:, :4], "labels": one.truth[:, CLASS].astype(int)}
            for one in predictions
        ],
        "predictions": [
            [
                one.clean[one.clean[:, CLASS] == c, : CONFIDENCE + 1]
                for c in predictions.classes.known
            ]
            for one in predictions
        ],
    }
    # Its defaults count only detections above 0.95, of which these models give next to none.
    sure = {"high_probability_threshold": 0.5}
    overlooked = rank.compute_overlooked_box_scores(**given, **sure)
    swapped = rank.compute_swap_box_scores(**given, **sure)
    misplaced = rank.compute_badloc_box_scores(**given, low_probability_threshold=0.5)
    rows = []
    for n, image in enumerate(predictions):
        boxes = np.vstack([*(one[:, :4] for one in given["predictions"][n]), image.truth[:, :4]])
        qualities = np.hstack([overlooked[n], np.fmin(swapped[n], misplaced[n])])
        rows += [(image.sample.name, *box, q) for box, q in zip(boxes, qualities, strict=True)]
    return pd.DataFrame(rows, columns=["image", *BOX_COLUMNS, "quality"]).sort_values("quality")


def found_among(doubts: pd.DataFrame, planted: list[Planted]) -> list[bool]:
    first = doubts.head(round(LISTED_FOR_EACH * len(planted)))
    images, boxes = first["image"].to_numpy(), first[BOX_COLUMNS].to_numpy()
    return [
        bool((pairwise_iou(boxes[images == one.image], one.boxes) >= 0.5).any()) for one in planted
    ]


def shares_found(
    predictions: Predictions,
    rank: Callable[[Predictions], pd.DataFrame],
    kinds: Sequence[str],
    seeds: int,
) -> str:
    rows = []
    for seed in range(seeds):
        spoilt, planted = plant(predictions, kinds, seed)
        found = found_among(rank(spoilt), planted)
        rows += [(seed, one.kind, hit) for one, hit in zip(planted, found, strict=True)]
    table = pd.DataFrame(rows, columns=["seed", "kind", "found"])
    by_seed, by_kind = (table.groupby(key)["found"].mean() for key in ("seed", "kind"))
    cells = [f"{by_seed.mean():.2f} ({by_seed.min():.2f} to {by_seed.max():.2f})"]
    return " | ".join(cells + [f"{by_kind[kind]:.2f}" for kind in kinds])


def main() -> None:
    parser = parser_for(__doc__, ["test"])
    parser.add_argument("--kinds", nargs="+", choices=[*KINDS, "enlarged"], default=KINDS)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()

    # Neither reads fainter detections, and ObjectLab's loops take minutes over them.
    predictions = predictions_for(options).confident(Thresholds(confidence=0.1))
    rankers = {"probe": label_doubts} | ({"ObjectLab": objectlab} if find_spec("cleanlab") else {})
    print(f"| ranking | found (range of the seeds) | {' | '.join(options.kinds)} |")
    print("| --- " * (2 + len(options.kinds)) + "|")
    for name, rank in rankers.items():
        print(f"| {name} | {shares_found(predictions, rank, options.kinds, options.seeds)} |")


if __name__ == "__main__":
    main()
