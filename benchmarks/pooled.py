"""How far the default search's score lies above that of all methods together, at more effort."""

import argparse
from pathlib import Path
from typing import get_args

import pandas as pd

from probe_assets.analysis.audit import compare_fresh_searches, pair_objects
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.phrases import with_interval
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import search_images
from probe_assets.settings.measuring import MethodName, SearchSettings
from probe_assets.settings.root import Settings

DEFAULTS = Settings()
ANOTHER_SEED = Settings(seed=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--images", type=int, default=6)
    parser.add_argument("--times", type=int, default=10, help="the default's evaluations, for each")
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        model = engine.load(find_model(options.model, DEFAULTS.model), dataset.names)
        samples = pick_labelled(dataset.in_split(options.split), options.images, seed=0)
        default = search_images(engine, model, samples, SearchPlan(DEFAULTS, DEFAULTS.search))
        effort = options.times * round(default.images["evaluations"].mean())
        found = {}
        for method in get_args(MethodName):
            plan = SearchPlan(ANOTHER_SEED, SearchSettings(method=method, evaluations=effort))
            found[method] = search_images(engine, model, samples, plan).objects

    scores = pd.concat([one["robustness"] for one in (default.objects, *found.values())], axis=1)
    found["pooled"] = default.objects.assign(robustness=scores.min(axis=1))
    ours = default.objects["robustness"]
    print(f"The default scores {ours.mean():.3f} on {len(ours)} objects.")
    print(f"| at {effort} evaluations per image | score | the default lies above it by |")
    print("| --- | --- | --- |")
    for name, objects in found.items():
        gap = compare_fresh_searches(pair_objects(objects, default.objects))
        lead = with_interval(gap["gain"], gap["gain_interval"], "+.3f")
        print(f"| {name} | {objects['robustness'].mean():.3f} | {lead} |")


if __name__ == "__main__":
    main()
