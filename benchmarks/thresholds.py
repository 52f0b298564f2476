"""How often a promised recall or precision holds, over random splits of the held-out scenes."""

import argparse
from pathlib import Path

import numpy as np

from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import with_faint_detections
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.evaluation.thresholds import CERTAINTY, Target, choose_thresholds
from probe_assets.execution.engine import Engine
from probe_assets.settings.root import Settings

TARGETS = [
    Target(measure=measure, share=share)
    for measure in ("recall", "precision")
    for share in (0.6, 0.8, 0.9, 0.95)
]


def print_table(predictions: Predictions, splits: int) -> None:
    """A class that falls short of the target is held to the lesser promise that it is given."""
    rng, scenes = np.random.default_rng(0), sorted(set(predictions.groups))
    outcomes: dict[Target, list[tuple[bool, float, float]]] = {target: [] for target in TARGETS}
    for _ in range(splits):
        chosen_on = set(rng.permutation(scenes)[: len(scenes) // 2])
        halves = [
            predictions.on(one for one in predictions.samples if (one.group in chosen_on) == side)
            for side in (True, False)
        ]
        for target, rows in outcomes.items():
            for one in choose_thresholds(*halves, target).values():
                if one.promised and (got := getattr(one, f"test_{target.measure}")) is not None:
                    rows.append((one.status == "promised", min(one.promised, target.share), got))

    print(f"{len(scenes)} scenes, halved {splits} times. A promise claims {CERTAINTY:.0%}.")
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options, settings = parser.parse_args(), Settings()

    with (
        TerminalProgress() as progress,
        Engine(settings.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        model = find_model(options.model, with_faint_detections(settings.model))
        held_out = [*dataset.in_split("val"), *dataset.in_split("test")]
        predictions = predict(engine, engine.load(model, dataset.names), held_out)
    print_table(predictions.confident(Thresholds(confidence=0.05)), options.splits)


if __name__ == "__main__":
    main()
