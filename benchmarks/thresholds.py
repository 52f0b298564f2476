"""How often a promised recall or precision holds, over random splits of the held-out scenes."""

import numpy as np
from accuracy_inputs import parser_for, predictions_for

from probe_assets.core.verdicts import Thresholds
from probe_assets.evaluation.predictions import Predictions
from probe_assets.evaluation.thresholds import CERTAINTY, Target, choose_thresholds

TARGETS = [
    Target(measure=measure, share=share)
    for measure in ("recall", "precision")
    for share in (0.6, 0.8, 0.9, 0.95)
]


def print_table(predictions: Predictions, halvings: int) -> None:
    """A class that falls short of the target is held to the lesser promise that it is given."""
    rng, scenes = np.random.default_rng(0), sorted(set(predictions.groups))
    outcomes: dict[Target, list[tuple[bool, float, float]]] = {target: [] for target in TARGETS}
    for _ in range(halvings):
        chosen_on = set(rng.permutation(scenes)[: len(scenes) // 2])
        halves = [
            predictions.on(one for one in predictions.samples if (one.group in chosen_on) == side)
            for side in (True, False)
        ]
        for target, rows in outcomes.items():
            for one in choose_thresholds(*halves, target).values():
                if one.promised and (got := getattr(one, f"test_{target.measure}")) is not None:
                    rows.append((one.status == "promised", min(one.promised, target.share), got))

    print(f"{len(scenes)} scenes, halved {halvings} times. A promise claims {CERTAINTY:.0%}.")
    print("| target | promises | held | mean on the test half | lesser promises | held |")
    print("| --- " * 6 + "|")
    for target, rows in outcomes.items():
        is_full, promised, got = np.array(rows).T
        full, held = is_full == 1, got >= promised
        cells = full.sum(), _mean(held[full]), _mean(got[full]), (~full).sum(), _mean(held[~full])
        print(f"| {target.measure} {target.share} | {' | '.join(map(str, cells))} |")


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.3f}" if len(values) else "n/a"


def main() -> None:
    parser = parser_for(__doc__, ["val", "test"])
    parser.add_argument("--halvings", type=int, default=200)
    options = parser.parse_args()
    predictions = predictions_for(options)
    print_table(predictions.confident(Thresholds(confidence=0.05)), options.halvings)


if __name__ == "__main__":
    main()
