"""What `probe retrain` gains over its parent and its controls, with intervals. It can be resumed.

Every model meets the same random faults, and a fresh search of the same images at equal effort.
"""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY, gather
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.phrases import with_interval
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.intervals import mean_interval
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.faults.registry import choose_faults
from probe_assets.search.clean_failures import clean_tables
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.files import load_settings, override
from probe_assets.settings.project import WEIGHTS, control_file
from probe_assets.workflows.accuracy import accuracy
from probe_assets.workflows.retrain import retrain

Measures = dict[str, pd.Series]
"""Under each measure's name, a value for each object, indexed by its group and its key."""
_INDEX = ["group", *OBJECT_KEY]


@dataclass(frozen=True)
class Bench:
    context: Context
    engine: Engine
    dataset: Dataset
    held_out: list[Sample]
    hold_images: int
    search_images: int

    def measure(self, weights: Path) -> Measures:
        model = self.engine.load(
            find_model(weights, self.context.settings.model), self.dataset.names
        )
        measures = {"right when clean": self._right(model)}
        measures |= self._held(model) if self.hold_images else {}
        return measures | (self._searched(model) if self.search_images else {})

    def _right(self, model: LoadedModel) -> pd.Series:
        predictions = predict(self.engine, model, self.held_out)
        clean = clean_tables(predictions, self.context.settings.verdicts)
        return (clean.objects.set_index(_INDEX)["verdict"] == "correct").astype(float)

    def _held(self, model: LoadedModel) -> Measures:
        plan, samples = self._plan(), self._picked(self.hold_images)
        jobs = (replace(plan.everyday_job(one), catalogues=False) for one in samples)
        results = self.engine.run(model, list(map(Unit, samples, jobs)), "Random faults")
        return _by_fault(gather(samples, results, "holds"), "hold_rate")

    def _searched(self, model: LoadedModel) -> Measures:
        found = search_images(self.engine, model, self._picked(self.search_images), self._plan())
        return _by_fault(found.by_fault, "robustness")

    def _plan(self) -> SearchPlan:
        settings = self.context.settings
        faults = choose_faults(settings.search.faults, settings.search.fault_limits, Path.cwd())
        return SearchPlan(settings, settings.search, faults, median_side_share(self.held_out))

    def _picked(self, count: int) -> list[Sample]:
        return pick_labelled(self.held_out, count, self.context.settings.seed)


def _by_fault(rows: pd.DataFrame, column: str) -> Measures:
    table, name = rows.pivot_table(column, _INDEX, "fault"), column.replace("_", " ")
    return {f"{name}, mean": table.mean(axis=1)} | {f"{name}, {f}": table[f] for f in table}


def trained(parent: Path, data: Path, context: Context, cache: Path) -> dict[str, Path]:
    wanted = context.settings.retrain
    out = cache / digest(file_digest(parent), str(data), wanted.model_dump())[:8]
    if not out.exists():
        began = time.monotonic()
        retrain(parent, data, out, context)
        context.progress.note(f"{out} took {time.monotonic() - began:.0f} s.")
    return {"child": out / WEIGHTS} | {name: out / control_file(name) for name in wanted.controls}


def print_table(models: dict[str, list[Measures]], maps: dict[str, list[float]]) -> None:
    """A cell lists the seeds. A lead is their mean, and its interval resamples only the scenes."""
    rivals = [name for name in models if name != "child"]
    rows = [["", "objects", *models, *(f"lead over {name}" for name in rivals)]]
    rows.append(["---"] * len(rows[0]))
    cells = (", ".join(f"{one:.3f}" for one in seeds) for seeds in maps.values())
    rows.append(["mAP50-95", "", *cells, *[""] * len(rivals)])
    for measure, objects in models["child"][0].items():
        runs = {
            name: pd.concat([s[measure] for s in seeds], axis=1) for name, seeds in models.items()
        }
        cells = (", ".join(f"{one:.3f}" for one in run.mean()) for run in runs.values())
        leads = (_lead(runs["child"], runs[name]) for name in rivals)
        rows.append([measure, str(len(objects)), *cells, *leads])
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)


def _lead(child: pd.DataFrame, rival: pd.DataFrame) -> str:
    gains = (child.mean(axis=1) - rival.mean(axis=1)).dropna()
    interval = mean_interval(gains, gains.index.get_level_values("group"))
    return with_interval(gains.mean(), interval, "+.3f")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path)
    add("--measure-on", type=Path, help="another dataset, such as another camera's")
    add("--split", default="test", help="choose a recipe on val")
    add("--seeds", type=int, nargs="+", default=[0], help="of the training")
    add("--controls", nargs="*", default=["no_catalogue"])
    add("--learn", default="patch,everyday", help="the faults to retrain on")
    add("--faults", default="patch,everyday", help="the faults to measure")
    add("--hold-images", type=int, default=130, help="each meets every everyday fault once")
    add("--search-images", type=int, default=12)
    add("--method", default="guided", help="of the search that measures")
    add("--settings", type=Path)
    add("--cache", type=Path, default=Path(".probe/benchmarks"))
    return parser.parse_args()


def main() -> None:
    options = read_options()
    chosen = {"retrain.faults": options.learn, "retrain.controls": options.controls}
    chosen |= {"search.faults": options.faults, "search.method": options.method, "search.draws": 1}
    settings, cache = load_settings(options.settings, chosen), options.cache
    data = options.measure_on or options.data

    with TerminalProgress() as progress:
        context, weights = Context(settings, progress, cache), {"parent": [options.model]}
        for seed in options.seeds:
            seeded = replace(context, settings=override(settings, "retrain.seed", seed))
            for name, file in trained(options.model, options.data, seeded, cache).items():
                weights.setdefault(name, []).append(file)
        maps = {
            name: [
                accuracy(f, data, cache / "accuracy", context, split=options.split).map50_95
                for f in files
            ]
            for name, files in weights.items()
        }
        dataset = read_dataset(data, progress)
        held_out = images_to_test(dataset, options.split, progress)
        with Engine(settings.compute, cache / "units", progress) as engine:
            sizes = options.hold_images, options.search_images
            bench = Bench(context, engine, dataset, held_out, *sizes)
            models = {name: [*map(bench.measure, files)] for name, files in weights.items()}
    print_table(models, maps)


if __name__ == "__main__":
    main()
