"""How often the gate is wrong, by simulation on the paired tables of two equally good models."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.arrays import Floats, Integers
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import held_out_images
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import data_record
from probe_assets.execution.engine import Engine
from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.pairs import PARTS, Pairs
from probe_assets.gate.records import FAILED, PASSED, CheckOutcome, Scope
from probe_assets.gate.tally import Part, Tally
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.root import Settings

DEFAULTS = Settings()
PLANTED = "clean", "everyday", "search", "metamorphic"
ONE_CHECKS_SHARE = DEFAULTS.gate.model_copy(update={"false_alarms": DEFAULTS.gate.false_alarms / 5})
"""Every check but `fixed` runs."""
VERSIONS = 20
"""In how many ways a loss of objects is planted beforehand."""


def paired_tables(options: argparse.Namespace) -> pd.DataFrame:
    """Every check to its end, which a real gate would stop short of."""
    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        held_out = held_out_images(dataset, options.split, progress).samples
        models = (find_model(twin, DEFAULTS.model) for twin in options.twins)
        old, new = (engine.load(model, dataset.names) for model in models)
        share = median_side_share(dataset.samples)
        plan = SearchPlan(DEFAULTS, DEFAULTS.gate, ChosenFaults(), share).for_models(old, new)
        faults = choose_faults(["everyday"], {}, Path.cwd()).everyday
        no_history = gather([], [], "", FAILURES)
        data = data_record(options.data, held_out, dataset)
        comparison = Comparison(engine, old, new, held_out, data, no_history, plan, faults)
        pairs = Pairs({None: comparison})
        for name, check in CHECKS.items():
            pairs.of(Scope(name), options.images if check.is_sequential else len(held_out))
        return pairs.table()


def swapped(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(baseline=pairs["candidate"], candidate=pairs["baseline"])


def share_to_blind(pairs: pd.DataFrame) -> float:
    """The share of objects or scenes to blind, for a loss as large as the limit."""
    level = pairs.loc[pairs[PARTS].isna().all(axis=1), ["baseline", "candidate"]].mean(axis=None)
    return DEFAULTS.gate.allowance(pairs["check"].iloc[0]).limit / level


def with_objects_lost(pairs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    units = pairs.groupby(["image", "object"], dropna=False).ngroup()
    draws = round(1 / CHECKS[pairs["check"].iloc[0]].one_failure)
    lost = rng.binomial(draws, share_to_blind(pairs), units.max() + 1) / draws
    return pairs.assign(candidate=pairs["candidate"] * (1 - lost[units]))


def with_false_detections(pairs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    limit = DEFAULTS.gate.allowance("spurious").limit
    return pairs.assign(candidate=pairs["candidate"] + rng.poisson(limit * pairs["weight"]))


def with_one_part_lost(pairs: pd.DataFrame, part: str, rng: np.random.Generator) -> pd.DataFrame:
    """The rarest class, or one fault, loses twice the limit, and the whole stays as it is."""
    inside = pairs[part] == pairs[part].value_counts().index[-1]
    share = (
        2
        * DEFAULTS.gate.allowance(pairs["check"].iloc[0]).limit
        / pairs["candidate"][inside].mean()
    )
    return pairs.assign(
        candidate=pairs["candidate"].mask(inside & (rng.random(len(pairs)) < share), 0)
    )


def with_classes(pairs: pd.DataFrame, classes: int, rng: np.random.Generator) -> pd.DataFrame:
    """Deals the objects out among so many classes, some common and most rare."""
    shares = 1 / np.arange(1, classes + 1)
    units = pairs.groupby(["image", "object", "class"], dropna=False).ngroup()
    names = rng.choice(classes, units.max() + 1, p=shares / shares.sum()).astype(str)[units]
    return pairs.assign(**{"class": pairs["class"].where(pairs["class"].isna(), names)})


@dataclass(frozen=True)
class Versions:
    """One check's table in several versions, among which each drawn group chooses."""

    check: str
    parts: list[Part]
    sums: Floats
    """Versions x whether the models are swapped x images x parts x sums."""
    chances: list[float]

    @classmethod
    def of(
        cls, tables: Sequence[Sequence[pd.DataFrame]], chances: list[float], images: pd.Index
    ) -> Self:
        first = tables[0][0]
        rows = pd.Index(first["image"].unique()).get_indexer(images)
        # An image that a check did not measure borrows the rows of one that it did.
        rows[rows < 0] = np.arange((rows < 0).sum()) % (rows.max() + 1)
        sums = np.array([[Tally.of(table).sums[rows] for table in both] for both in tables])
        return cls(first["check"].iloc[0], Tally.of(first).parts, sums, chances)


@dataclass(frozen=True)
class Draw:
    """A held-out set, in the order in which the gate adds images: one of each group first."""

    images: Integers
    groups: Integers

    @classmethod
    def of(cls, groups: list[Integers], size: int, rng: np.random.Generator) -> Self:
        drawn = [groups[one] for one in rng.integers(len(groups), size=size)]
        group = np.repeat(np.arange(size), [*map(len, drawn)])[:size]
        order = np.argsort(np.arange(size) - np.searchsorted(group, group), kind="stable")
        return cls(np.concatenate(drawn)[order], group[order])

    def outcomes(
        self, table: Versions, swaps: Integers, rng: np.random.Generator
    ) -> list[CheckOutcome]:
        """No check affects another's answer, so each is judged once and shared among cases."""
        size = len(self.images)
        versions = rng.choice(len(table.chances), size, p=table.chances)
        sums = table.sums[versions[self.groups], swaps[self.groups], self.images]

        def tally(_: Scope, count: int) -> Tally:
            return Tally(table.parts, self.groups[:count], sums[:count])

        return judge_checks({Scope(table.check): size}, tally, ONE_CHECKS_SHARE)


class Simulation:
    def __init__(self, pairs: pd.DataFrame) -> None:
        self._rng = rng = np.random.default_rng(0)
        group_of = pairs.groupby("image")["group"].first()
        images, self._groups = group_of.index, [*group_of.groupby(group_of).indices.values()]
        tables = {check: (rows, swapped(rows)) for check, rows in pairs.groupby("check")}
        self._twins = [Versions.of([both], [1], images) for both in tables.values()]
        self._worse = {}

        def plant(name: str, check: str, change: Callable[..., pd.DataFrame]) -> None:
            changed = [[change(t, rng=rng) for t in tables[check]] for _ in range(VERSIONS)]
            self._worse[name] = Versions.of(changed, [1 / VERSIONS] * VERSIONS, images)

        plant("`spurious` at its limit", "spurious", with_false_detections)
        for check, part in (("clean", "class"), ("everyday", "fault")):
            name = f"one {part} at twice the limit of `{check}`"
            plant(name, check, partial(with_one_part_lost, part=part))
        for check in PLANTED:
            both, share = tables[check], share_to_blind(tables[check][0])
            blind = [table.assign(candidate=0.0) for table in both]
            name = f"`{check}` at its limit, by"
            plant(f"{name} object", check, with_objects_lost)
            self._worse[f"{name} scene"] = Versions.of([both, blind], [1 - share, share], images)

    def trial(self, size: int) -> dict[str, str]:
        """Each case's verdict on one draw of groups, with replacement."""
        rng = self._rng
        draw = Draw.of(self._groups, size, rng)
        one_way, mixed = np.full(size, rng.integers(2)), rng.integers(2, size=size)
        as_they_are, equal = (
            [one for table in self._twins for one in draw.outcomes(table, swaps, rng)]
            for swaps in (one_way, mixed)
        )
        cases = {"the twins as they are": as_they_are, "the twins, mixed": equal}
        for name, table in self._worse.items():
            others = [one for one in equal if one.check != table.check]
            cases[name] = others + draw.outcomes(table, mixed, rng)
        return {name: verdict_of(outcomes) for name, outcomes in cases.items()}


def print_rates(pairs: pd.DataFrame, columns: dict[str, int], trials: int) -> None:
    simulation, cells = Simulation(pairs), {}
    for title, size in columns.items():
        verdicts = pd.DataFrame(simulation.trial(size) for _ in range(trials))
        passed, failed = (100 * (verdicts == one).mean() for one in (PASSED, FAILED))
        cells[title] = passed.combine(failed, "{:.1f} / {:.1f}".format)
    print(pd.DataFrame(cells).to_string(), flush=True)


def print_error_rates(pairs: pd.DataFrame, fewer: Sequence[int], trials: int) -> None:
    size = pairs["image"].nunique()
    print("Percent of trials that passed / failed. The rest were inconclusive.")
    print_rates(pairs, {f"{count} images": count for count in (size, *fewer)}, trials)
    many = with_classes(pairs, 80, np.random.default_rng(0))
    print_rates(many, {f"{size} images, as 80 classes": size}, trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twins", type=Path, nargs=2, help="retrains that differ only in seed")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", help="choose a design on val")
    parser.add_argument("--images", type=int, default=80, help="for the checks that take turns")
    parser.add_argument("--fewer", type=int, nargs="*", default=[100, 66, 30], help="images")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    parser.add_argument("--tables", type=Path, help="a Parquet file that keeps the paired tables")
    options = parser.parse_args()

    is_kept = options.tables and options.tables.exists()
    pairs = pd.read_parquet(options.tables) if is_kept else paired_tables(options)
    if options.tables:
        pairs.to_parquet(options.tables)
    if options.trials:
        print_error_rates(pairs, options.fewer, options.trials)


if __name__ == "__main__":
    main()
