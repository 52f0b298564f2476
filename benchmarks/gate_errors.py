"""How often the gate is wrong, by simulation on the paired tables of two equally good models."""

import argparse
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.arrays import Floats
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine
from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.outcomes import FAILED, INCONCLUSIVE, PASSED
from probe_assets.gate.pairs import PARTS, Pairs
from probe_assets.gate.tally import Part, Tally
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.root import Settings

DEFAULTS = Settings()
PLANTED = "clean", "everyday", "search", "metamorphic"
VERSIONS = 40
"""How many ways each table is swapped and planted beforehand. A trial draws among them."""


def paired_tables(options: argparse.Namespace) -> pd.DataFrame:
    """Every check on every image, which a real gate would stop short of."""
    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        held_out = images_to_test(dataset, options.split, progress)
        models = (find_model(twin, DEFAULTS.model) for twin in options.twins)
        old, new = (engine.load(model, dataset.names) for model in models)
        share = median_side_share(dataset.samples)
        plan = SearchPlan(DEFAULTS, DEFAULTS.gate, ChosenFaults(), share).for_models(old, new)
        faults = choose_faults(["everyday"], {}, Path.cwd()).everyday
        no_history = gather([], [], "", FAILURES)
        pairs = Pairs(Comparison(engine, old, new, held_out, no_history, plan, faults))
        counts = dict.fromkeys(CHECKS, len(held_out))
        counts |= dict.fromkeys(("search", "metamorphic"), options.images)
        return pd.concat(pairs.of(check, count) for check, count in counts.items())


def swapped(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(baseline=pairs["candidate"], candidate=pairs["baseline"])


def with_loss(pairs: pd.DataFrame, by_scene: bool, rng: np.random.Generator) -> pd.DataFrame:
    """A loss as large as the limit, on objects at random or on whole groups of images."""
    check = pairs["check"].iloc[0]
    level = pairs.loc[pairs[PARTS].isna().all(axis=1), ["baseline", "candidate"]].mean(axis=None)
    units = pairs.groupby(["group"] if by_scene else ["image", "object"], dropna=False).ngroup()
    draws = 1 if by_scene else round(1 / CHECKS[check].one_failure)
    lost = rng.binomial(draws, DEFAULTS.gate.limit(check) / level, units.max() + 1) / draws
    return pairs.assign(candidate=pairs["candidate"] * (1 - lost[units]))


def with_classes(pairs: pd.DataFrame, classes: int, rng: np.random.Generator) -> pd.DataFrame:
    """Deals the objects out among so many classes, some common and most rare."""
    shares = 1 / np.arange(1, classes + 1)
    units = pairs.groupby(["image", "object", "class"], dropna=False).ngroup()
    names = rng.choice(classes, units.max() + 1, p=shares / shares.sum()).astype(str)[units]
    return pairs.assign(**{"class": pairs["class"].where(pairs["class"].isna(), names)})


@dataclass(frozen=True)
class Versions:
    parts: list[Part]
    sums: Floats
    """Versions x images x parts x sums. The odd versions have the two models swapped."""


def make_versions(tables: list[pd.DataFrame], images: pd.Index) -> Versions:
    tallies = [Tally.of(table) for table in tables]
    rows = pd.Index(tables[0]["image"].unique()).get_indexer(images)
    # An image that a check did not measure borrows the rows of one that it did.
    rows[rows < 0] = np.arange((rows < 0).sum()) % (rows.max() + 1)
    return Versions(tallies[0].parts, np.stack([tally.sums[rows] for tally in tallies]))


def trial(
    checks: Mapping[str, Versions],
    groups: list[np.ndarray],
    size: int,
    mixes: bool,
    rng: np.random.Generator,
) -> str:
    """Draws groups with replacement. `mixes` swaps the models in half of them."""
    drawn = [groups[one] for one in rng.integers(len(groups), size=size)]
    images = np.concatenate(drawn)[:size]
    group = np.repeat(np.arange(size), [*map(len, drawn)])[:size]
    versions = rng.integers(VERSIONS, size=size) if mixes else np.full(size, rng.integers(2))
    # As the gate adds them: one of each group first.
    order = np.argsort(np.arange(size) - np.searchsorted(group, group), kind="stable")

    def tally(check: str, count: int) -> Tally:
        own, first = checks[check], order[:count]
        return Tally(own.parts, group[first], own.sums[versions[group[first]], images[first]])

    return verdict_of(judge_checks(dict.fromkeys(checks, size), tally, DEFAULTS.gate))


def print_rows(pairs: pd.DataFrame, title: str, sizes: list[int], trials: int) -> None:
    rng = np.random.default_rng(0)
    group_of = pairs.groupby("image")["group"].first()
    images, groups = group_of.index, [*group_of.groupby(group_of).indices.values()]
    tables = {c: [rows, swapped(rows)] * (VERSIONS // 2) for c, rows in pairs.groupby("check")}
    equal = {check: make_versions(tables[check], images) for check in CHECKS if check in tables}
    cases = {"the twins as they are": (equal, False), "the twins, mixed": (equal, True)}
    for check in PLANTED:
        for by_scene in (False, True):
            worse = make_versions([with_loss(t, by_scene, rng) for t in tables[check]], images)
            name = f"`{check}` at its limit, by {'scene' if by_scene else 'object'}"
            cases[name] = equal | {check: worse}, True
    for name, (checks, mixes) in cases.items():
        cells = []
        for size in sizes:
            counts = Counter(trial(checks, groups, size, mixes, rng) for _ in range(trials))
            shares = (100 * counts[one] / trials for one in (PASSED, FAILED, INCONCLUSIVE))
            cells.append(f"{size} images: " + " / ".join(f"{share:.1f}" for share in shares))
        print(f"| {title} | {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twins", type=Path, nargs=2, help="retrains that differ only in seed")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", help="choose a design on val")
    parser.add_argument("--images", type=int, default=80, help="to search and to transform")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    pairs = paired_tables(options)
    size = pairs["image"].nunique()
    print("Percent of trials that passed / failed / were inconclusive.")
    print_rows(pairs, "its own classes", [size, 30, 12, 6], options.trials)
    many = with_classes(pairs, 80, np.random.default_rng(0))
    print_rows(many, "80 classes", [size], options.trials)


if __name__ == "__main__":
    main()
