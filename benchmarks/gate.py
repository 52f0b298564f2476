"""How often the gate cries wolf, and how many planted regressions it catches."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from probe_assets.gate.measuring import GateInputs, Measurements, measure

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.cli.progress import TerminalProgress
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.gate.decision import FAILED, judge_checks, verdict_of
from probe_assets.gate.pairs import pair_measurements
from probe_assets.report.gate_sentences import check_name
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import search_images
from probe_assets.settings.root import Settings

DEFAULTS = Settings()
SEEDS = 7


def lower_scores(class_id: int, logits: float, head: Any) -> None:
    for branch in head.cv3:
        branch[-1].bias.data[class_id] -= logits


def move_edges(bins: tuple[int, int, int, int], head: Any) -> None:
    """Left, top, right and bottom, each outwards by whole cells of the finest grid."""
    last = head.cv2[0][-1]
    for tensor in (last.weight.data, last.bias.data):
        for side, step in zip(tensor.chunk(4), bins, strict=True):
            side.copy_(side[(torch.arange(len(side)) - step).clamp(0, len(side) - 1)])


def conjure(level: int, logits: float, head: Any) -> None:
    """One grid's scores for the first class rise, until background passes for objects."""
    head.cv3[level][-1].bias.data[0] += logits


PLANTED: dict[str, Callable[[Any], None]] = {
    "first class forgotten": partial(lower_scores, 0, 30),
    "second class forgotten": partial(lower_scores, 1, 30),
    "first class faded": partial(lower_scores, 0, 2.5),
    "boxes shifted right": partial(move_edges, (-1, 0, 1, 0)),
    "boxes shifted up": partial(move_edges, (0, 1, 0, -1)),
    "boxes stretched": partial(move_edges, (0, 0, 1, 1)),
    "small phantom boxes": partial(conjure, 0, 8),
    "large phantom boxes": partial(conjure, 2, 10),
}


def planted(model: Path, change: Callable[[Any], None], target: Path) -> Path:
    network = load_network(model, trust=False, origin=str(model))
    change(network.model[-1])
    with target.open("wb") as file:
        torch.save({"model": network, "train_args": network.args}, file)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hardened", type=Path, nargs="+", default=[], help="children of MODEL")
    parser.add_argument("--twins", type=Path, nargs="+", default=[], help="differ only in seed")
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
        tempfile.TemporaryDirectory() as folder,
    ):
        dataset = read_dataset(options.data, progress)
        held_out = images_to_test(dataset, None, progress)
        picked = pick_labelled(held_out, DEFAULTS.gate.images, DEFAULTS.seed)
        no_history = gather([], [], "", FAILURES)

        def loaded(weights: Path) -> LoadedModel:
            return engine.load(find_model(weights, DEFAULTS.model), dataset.names)

        def measured(
            weights: Path, seed: int = 0, history: pd.DataFrame = no_history
        ) -> Measurements:
            plan = SearchPlan(Settings(seed=seed), DEFAULTS.gate)
            return measure(engine, loaded(weights), GateInputs(held_out, picked, history, plan))

        def failed(baseline: Measurements, candidate: Measurements) -> list[str]:
            pairs = pair_measurements(baseline, candidate)
            outcomes = judge_checks(pairs, DEFAULTS.gate)
            assert verdict_of(outcomes) != "inconclusive", "Give more images."
            return [check_name(one) for one in outcomes if one["status"] == FAILED]

        def print_row(name: str, baseline: Measurements, candidate: Measurements) -> None:
            right, checks = candidate.clean["verdict"] == "correct", failed(baseline, candidate)
            cells = name, right.sum(), len(candidate.spurious), "; ".join(checks) or "none"
            print(f"| {' | '.join(map(str, cells))} |", flush=True)

        # The gate gives both models one seed, which would make this a test that cannot fail.
        by_seed = [measured(options.model, seed) for seed in range(SEEDS)]
        alarms = [bool(failed(*pair)) for pair in combinations(by_seed, 2)]
        print(f"False alarms: {sum(alarms)} in {len(alarms)} pairs of {SEEDS} seeds.\n")
        print("| candidate | right | spurious | checks that failed |", "| --- " * 4 + "|", sep="\n")
        print_row("unchanged", by_seed[0], by_seed[0])
        for number, (name, change) in enumerate(PLANTED.items()):
            worse = measured(planted(options.model, change, Path(folder, f"{number}.pt")))
            print_row(name, by_seed[0], worse)
        for child in options.hardened:
            print_row(f"the fragile parent after {child.name}", measured(child), by_seed[0])
        if options.twins:
            # As in a project, where the parent's failures must stay fixed.
            searched = pick_labelled(held_out, DEFAULTS.search.images, DEFAULTS.seed)
            parent = loaded(options.model)
            found = search_images(engine, parent, searched, SearchPlan(DEFAULTS, DEFAULTS.search))
            history = found.failures[list(FAILURES)]
            twins = {twin: measured(twin, history=history) for twin in options.twins}
            for old, new in permutations(twins, 2):
                print_row(f"{new.name} after {old.name}", twins[old], twins[new])


if __name__ == "__main__":
    main()
