"""What `probe retrain` gains over its parent and its controls, with intervals. It can be resumed.

Every model meets the same random faults, and a fresh search of the same images at equal effort.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from hardening import Bench, Measures, lead

from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.identity import digest, file_digest
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.settings.files import load_settings, override
from probe_assets.settings.project import WEIGHTS, control_file
from probe_assets.workflows.retrain import retrain


def trained(parent: Path, data: Path, context: Context, cache: Path) -> dict[str, Path]:
    wanted = context.settings.retrain
    out = cache / digest(file_digest(parent), str(data), wanted.model_dump())[:8]
    if not out.exists():
        began = time.monotonic()
        retrain(parent, data, out, context)
        context.progress.note(f"{out} took {time.monotonic() - began:.0f} s.")
    return {"child": out / WEIGHTS} | {name: out / control_file(name) for name in wanted.controls}


def print_table(models: dict[str, list[Measures]]) -> None:
    """A cell lists the seeds."""
    rivals = [name for name in models if name != "child"]
    rows = [["", *models, *(f"lead over {name}" for name in rivals)]]
    rows.append(["---"] * len(rows[0]))
    for measure in models["child"][0]:
        cells = (", ".join(f"{s[measure].mean():.3f}" for s in seeds) for seeds in models.values())
        rows.append([measure, *cells, *(lead(models["child"], models[n], measure) for n in rivals)])
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path)
    add("--measure-on", type=Path, help="another dataset, such as another camera's")
    add("--split", default="test", help="choose a recipe on val")
    add("--seeds", type=int, nargs="+", default=[0], help="of the training")
    add("--controls", nargs="*", default=[])
    add("--learn", default="patch,everyday", help="the faults to retrain on")
    add("--faults", default="patch", help="the faults to search for")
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
        dataset = read_dataset(data, progress)
        held_out = images_to_test(dataset, options.split, progress)
        with Engine(settings.compute, cache / "units", progress) as engine:
            bench = Bench(engine, settings, dataset.names, held_out, options.search_images)
            models = {name: [*map(bench.measure, files)] for name, files in weights.items()}
    print_table(models)


if __name__ == "__main__":
    main()
