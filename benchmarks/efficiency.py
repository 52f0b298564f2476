"""How much less effort `targeted` needs than NSGA-II, object by object."""

import argparse
import math
import statistics
from pathlib import Path

from probe_assets.cli.progress import TerminalProgress
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.search.patch_job import PatchJob
from probe_assets.settings.measuring import MethodName
from probe_assets.settings.root import Settings

DEFAULTS = Settings()


def breaking_budgets(
    engine: Engine,
    model: LoadedModel,
    samples: list[Sample],
    method: MethodName,
    evaluations: int,
    seed: int,
) -> dict[tuple[str, int], float]:
    """For each object that is right on the clean image, the best of all evaluations."""
    job = PatchJob(method, evaluations, seed, DEFAULTS.patch, DEFAULTS.verdicts)
    results = engine.run(model, [Unit(sample, job) for sample in samples], f"{method}, seed {seed}")
    return {
        (sample.name, row["object"]): min(
            (found["budget"] for found in tables["failures"] if found["object"] == row["object"]),
            default=math.inf,
        )
        for sample, tables in zip(samples, results, strict=True)
        for row in tables["objects"]
        if row["clean_verdict"] == "correct"
    }


def table_row(label: object, pairs: list[tuple[float, float]]) -> str:
    ratios = [theirs / ours for ours, theirs in pairs if max(ours, theirs) < math.inf]
    broken = [sum(pair[side] < math.inf for pair in pairs) for side in (0, 1)]
    median = f"{statistics.median(ratios):.2f}× ({len(ratios)})" if ratios else "none in common"
    return f"| {label} | {len(pairs)} | {broken[0]} | {broken[1]} | {median} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--images", type=int, default=6, help="for each seed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--targeted", type=int, default=400, help="evaluations an image")
    parser.add_argument("--nsga2", type=int, default=4000, help="evaluations an image")
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        model = engine.load(find_model(options.model, DEFAULTS.model), dataset.names)
        labelled = [sample for sample in dataset.in_split(options.split) if len(sample.truth)]
        breakable = {name for name, _ in breaking_budgets(engine, model, labelled, "random", 1, 0)}
        usable = [sample for sample in labelled if sample.name in breakable]
        print("| seed | objects | broken: targeted | broken: NSGA-II | median ratio (objects) |")
        print("| --- | --- | --- | --- | --- |")
        every_pair = []
        for seed in range(options.seeds):
            samples = pick(usable, options.images, seed)
            theirs = breaking_budgets(engine, model, samples, "nsga2", options.nsga2, seed)
            ours = breaking_budgets(engine, model, samples, "targeted", options.targeted, seed)
            pairs = [(ours[key], theirs[key]) for key in ours]
            every_pair += pairs
            print(table_row(seed, pairs), flush=True)
        print(table_row("all", every_pair))


if __name__ == "__main__":
    main()
