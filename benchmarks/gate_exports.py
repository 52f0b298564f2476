"""How often an export gets past the gate's checks on clean images, over draws of 30 images."""

import argparse
from collections import Counter
from pathlib import Path

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.core.progress import Progress
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import held_out_images, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import data_record
from probe_assets.execution.engine import Engine
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.comparison import Comparison
from probe_assets.gate.decision import judge_checks, verdict_of
from probe_assets.gate.pairs import Pairs
from probe_assets.gate.records import Scope
from probe_assets.gate.tally import Tally
from probe_assets.search.plan import SearchPlan
from probe_assets.settings.root import Settings

DEFAULTS = Settings()
ON_CLEAN_IMAGES = [Scope(name) for name, check in CHECKS.items() if not check.is_sequential]
THEIR_SHARE = DEFAULTS.gate.model_copy(update={"false_alarms": DEFAULTS.gate.false_alarms * 2 / 5})
"""Two of the five checks that run by default."""


def verdict_on(comparison: Comparison) -> str:
    pairs = Pairs({None: comparison})
    outcomes = judge_checks(
        dict.fromkeys(ON_CLEAN_IMAGES, len(comparison.held_out)),
        lambda scope, images: Tally.of(pairs.of(scope, images)),
        THEIR_SHARE,
        is_export=comparison.is_faithful_export,
    )
    return verdict_of(outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", help="choose a design on val")
    parser.add_argument("--images", type=int, default=30)
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    dataset = read_dataset(options.data, Progress())
    held_out = held_out_images(dataset, options.split, Progress()).samples
    record, plan = data_record(options.data, held_out, dataset), SearchPlan(DEFAULTS, DEFAULTS.gate)
    with Engine(DEFAULTS.compute, options.cache, Progress()) as engine:
        models = (find_model(path, DEFAULTS.model) for path in (options.checkpoint, options.export))
        old, new = (engine.load(model, dataset.names) for model in models)
        draws = [pick_labelled(held_out, options.images, seed) for seed in range(options.draws)]
        whole, *drawn = (
            Comparison(engine, old, new, images, record, gather([], [], "", FAILURES), plan, ())
            for images in (held_out, *draws)
        )
        right = [(tables.objects["verdict"] == "correct").mean() for tables in whole.clean]
        print(f"Objects right on all {len(held_out)} images: {right[0]:.3f}, then {right[1]:.3f}.")
        print(f"Boxes that agree: {whole.agreement:.2f}.", dict(Counter(map(verdict_on, drawn))))


if __name__ == "__main__":
    main()
