"""What each part of hardening is worth at a short budget, on the `val` split. It can be resumed.

With --plant, the parent is first taught to overlook one class under one fault.
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pandas as pd
from hardening import Bench, Measures, lead

from probe_assets.catalogue.columns import OBJECT_KEY, gather
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.arrays import CLASS
from probe_assets.core.progress import Progress
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.writing import LabelledImage, write_yolo
from probe_assets.detectors.checkpoint import load_network
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.execution.unit import Unit
from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.files import load_settings
from probe_assets.settings.project import TrainingSettings
from probe_assets.training import balancing, everyday, mixture, patchers
from probe_assets.training.averaging import ALWAYS_TRIED, averaged
from probe_assets.training.perturbation_set import find_training_failures
from probe_assets.training.recipe import Retraining, control_for, retraining_on
from probe_assets.training.separation import with_separation
from probe_assets.training.trainer import checkpoint_bytes
from probe_assets.training.with_ultralytics import TrainingJob, train
from probe_assets.workflows.audit import audit

WHOLE, CATALOGUE, AVERAGING = "nothing", "catalogue", "averaging"
SWITCHES = ["consistency", "distillation", "separation"]
PATCHED = {
    "aim": mock.patch.object(
        patchers.BlobPatcher, "_aimed", lambda self, view, _: self._at_random(view, view.boxes)
    ),
    "balancing": mock.patch.object(mixture, "draw_by_group", balancing.draw_evenly),
    "reshaping": mock.patch.object(everyday, "_RESHAPED_SHARE", 0),
}
PARTS = [CATALOGUE, AVERAGING, *SWITCHES, *PATCHED]
MEASURES = ["mAP50-95", "right when clean", "hold rate", "second painter", "robustness"]


def planted(model: Path, dataset: Dataset, name: str, fault: str, out: Path) -> Path:
    """Half of that class's objects get the fault, and lose their labels."""
    if (weights := out / "planted.pt").exists():
        return weights
    (space,), images = choose_faults([fault], {}, Path()).everyday, []
    rng = np.random.default_rng(0)
    for number, one in enumerate(dataset.in_split("train")):
        image, names = one.read_image(), [dataset.names[int(row)] for row in one.truth[:, CLASS]]
        hidden = (np.array(names, str) == name) & (rng.random(len(names)) < 0.5)
        for box in one.truth[hidden]:
            space.draw(rng, rng.uniform(0.4, 1), box).paint(image)
        content, size = cv2.imencode(".png", image)[1].tobytes(), image.shape[:2]
        images.append(LabelledImage(f"{number}.png", content, *size, one.truth[~hidden], "train"))
    samples = read_dataset(write_yolo(out / "data", images, dataset.names), Progress()).samples
    settings = TrainingSettings(steps=160, epochs=4, distillation=0, learning_rate=0.001)
    train(TrainingJob(samples, dataset.names, settings, model, Retraining()), weights, Progress())
    return weights


def with_parent(child: Path, parent: Path) -> Path:
    networks = [load_network(one, trust=False, origin=str(one)) for one in (child, parent)]
    weights = child.with_stem(f"{child.stem}-averaged")
    weights.write_bytes(checkpoint_bytes(averaged(*networks, ALWAYS_TRIED), networks[0].args))
    return weights


def at_the_weakness(bench: Bench, weights: Path, name: str, fault: str) -> Measures:
    samples, settings = bench.held_out, bench.settings
    faults = choose_faults([fault], {}, Path())
    plan = SearchPlan(settings, settings.search, faults, median_side_share(samples))
    units = [
        Unit(one, replace(plan.everyday_job(one), draws=3, catalogues=False)) for one in samples
    ]
    model = bench.engine.load(find_model(weights, settings.model), bench.names)
    holds = gather(samples, bench.engine.run(model, units, "Random faults"), "holds")
    rates = holds[holds["true_class"] == name].set_index(["group", *OBJECT_KEY])["hold_rate"]
    return {f"hold rate of {name} under {fault}": rates}


def share_fixed(parent: Path, child: Path, data: Path, fault: str, out: Path) -> Measures:
    settings = load_settings(None, {"search.faults": fault, "search.split": "val"})
    result = audit(parent, child, data, out / "audit", Context(settings, Progress(), out))
    statuses = result.replay["held_out"]
    return {"failures that the audit calls fixed": pd.Series([statuses.fixed / statuses.failures])}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path)
    add("--without", nargs="*", choices=PARTS, default=PARTS)
    add("--plant", nargs=2, metavar=("CLASS", "FAULT"))
    add("--steps", type=int, default=120)
    add("--seeds", type=int, nargs="+", default=[0])
    add("--out", type=Path, default=Path(".probe/benchmarks/recipe"), help="one for each parent")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    (out := options.out).mkdir(parents=True, exist_ok=True)
    chosen = {"search.faults": "patch", "search.evaluations": 96}
    settings = load_settings(
        None, chosen | ({"retrain.faults": "everyday"} if options.plant else {})
    )
    with (
        TerminalProgress() as progress,
        Engine(settings.compute, out / "units", progress) as engine,
    ):
        dataset, wanted = read_dataset(options.data, progress), settings.retrain
        images, parent = dataset.in_split("train"), options.model
        bench = Bench(engine, settings, dataset.names, dataset.in_split("val"), 16, turns=4)
        if options.plant:
            parent = planted(parent, dataset, *options.plant, out)
        if not (kept := out / "failures.parquet").exists():
            loaded = engine.load(find_model(parent, settings.model), dataset.names)
            found, _ = find_training_failures(
                engine, loaded, images, wanted, settings, is_adapting=False
            )
            found.to_parquet(kept)
        failures = pd.read_parquet(kept)

        def trained(part: str, seed: int) -> Path:
            if not (weights := out / f"without-{part}-{options.steps}-{seed}.pt").exists():
                own = {"steps": options.steps, "epochs": 6, "seed": seed}
                own |= {part: 0} if part in SWITCHES else {}
                training = with_separation(TrainingSettings(**own), failures)
                recipe = wanted, settings.patch, seed
                shown = (
                    control_for("no_catalogue", *recipe)
                    if part == CATALOGUE
                    else retraining_on(failures, *recipe)
                )
                with PATCHED.get(part, nullcontext()):
                    train(
                        TrainingJob(images, dataset.names, training, parent, shown),
                        weights,
                        progress,
                    )
            return weights

        def measure(weights: Path) -> Measures:
            if options.plant:
                fixed = share_fixed(parent, weights, options.data, options.plant[1], out)
                return at_the_weakness(bench, weights, *options.plant) | fixed
            return {name: one for name, one in bench.measure(weights).items() if name in MEASURES}

        before, whole = [measure(parent)], [measure(trained(WHOLE, one)) for one in options.seeds]
        print_row("", *before[0])
        print_row(*["---"] * (len(before[0]) + 1))
        for name, seeds in (("the parent", before), ("the child", whole)):
            print_row(
                name, *(", ".join(f"{s[one].mean():.3f}" for s in seeds) for one in before[0])
            )
        for part in options.without:
            if part == AVERAGING:  # With no validator, no child here has been averaged yet.
                children = (trained(WHOLE, seed) for seed in options.seeds)
                both = whole, [measure(with_parent(child, parent)) for child in children]
            else:
                both = [measure(trained(part, seed)) for seed in options.seeds], whole
            print_row(f"change without {part}", *(lead(*both, one) for one in before[0]))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
