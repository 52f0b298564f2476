"""The default patch search, against itself without gradients and every method at more effort."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pandas as pd

from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.phrases import with_interval
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import held_out_images, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.intervals import mean_interval
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import SearchTables, search_images
from probe_assets.settings.measuring import MethodName, SearchSettings
from probe_assets.settings.root import Settings

DEFAULTS = Settings()


@dataclass(frozen=True)
class Bench:
    engine: Engine
    model: LoadedModel
    dataset: Dataset
    samples: Sequence[Sample]

    def search(self, plan: SearchPlan) -> SearchTables:
        return search_images(self.engine, self.model, self.samples, plan)


def common_options(description: str | None, images: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--images", type=int, default=images)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    return parser


@contextmanager
def opened(options: argparse.Namespace) -> Iterator[Bench]:
    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        model = engine.load(find_model(options.model, DEFAULTS.model), dataset.names)
        held_out = held_out_images(dataset, options.split, progress).samples
        yield Bench(engine, model, dataset, pick_labelled(held_out, options.images, DEFAULTS.seed))


def difference(ours: pd.DataFrame, other: pd.DataFrame) -> str:
    """The other's robustness less ours. Their rows are of the same objects."""
    gaps = other["robustness"] - ours["robustness"]
    return with_interval(gaps.mean(), mean_interval(gaps, ours["group"]), "+.3f")


def main() -> None:
    parser = common_options(__doc__, images=6)
    parser.add_argument("--times", type=int, default=10, help="the default's evaluations, for each")
    parser.add_argument("--methods", nargs="*", default=get_args(MethodName))
    options = parser.parse_args()

    with opened(options) as bench:
        default = bench.search(SearchPlan(DEFAULTS, DEFAULTS.search))
        ours, each = default.objects, round(default.images["evaluations"].mean())
        blind = SearchPlan(DEFAULTS, SearchSettings(evaluations=each), use_gradients=False)
        found = {"without gradients": bench.search(blind).objects}
        for method in options.methods:
            effort = SearchSettings(method=method, evaluations=options.times * each)
            plan = SearchPlan(Settings(seed=1), effort)
            found[f"`{method}` × {options.times}"] = bench.search(plan).objects

    every = pd.concat([ours, *found.values()]).groupby(level=0)
    found["pooled"] = every.agg({"robustness": "min", "broken": "any"})
    print(f"The default scores {ours['robustness'].mean():.3f} with {each} evaluations per image.")
    print(f"It breaks {ours['broken'].sum()} of {len(ours)} objects.")
    print("| search | score | less the default's | broken by it alone | by the default alone |")
    print("| --- " * 5 + "|")
    for name, other in found.items():
        alone = (other["broken"] > ours["broken"]).sum(), (ours["broken"] > other["broken"]).sum()
        cells = name, f"{other['robustness'].mean():.3f}", difference(ours, other), *alone
        print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
