"""What `probe retrain` gains on a new camera, and loses on the old one. It can be resumed.

POOL has the new camera's frames in `images/`. Their files in `labels/` stand in for a person, and
are read only for the frames that become cases. NEW is a dataset whose test split is that camera's.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.phrases import with_interval
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.drift.choice import HELD_OUT
from probe_assets.evaluation.accuracy import (
    accuracy_change,
    measure_accuracy,
    with_faint_detections,
)
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.engine import Engine
from probe_assets.settings.project import WEIGHTS
from probe_assets.settings.root import Settings
from probe_assets.storage.results import load_result, read_summary
from probe_assets.training.result import VersionResult

DEFAULTS = Settings()
_CHANGE = "its change", f"a gain on {HELD_OUT} frames"
COLUMNS = ["run", "verdict", "new camera", *_CHANGE, "old camera", *_CHANGE]
COLUMNS += ["wrong objects of the cases, mended", "CPU seconds", "seconds"]


def probe(*words: object, out: Path) -> list[float]:
    """The CPU time and the time that the command took, whenever it was run."""
    if not (record := out.with_suffix(".json")).exists():
        before = os.times()
        command = [sys.executable, "-m", "probe_assets", *map(str, words), "--out", str(out)]
        if subprocess.run(command, stdout=sys.stderr).returncode > 1:
            sys.exit(2)
        *_, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))
        record.write_text(json.dumps([user + system, wall]))
    seconds: list[float] = json.loads(record.read_text())
    return seconds


def label(options: argparse.Namespace, count: int, seed: int, names: list[str]) -> Path:
    """A folder of cases."""
    frames = options.pool / "images"
    if options.random:
        folder = options.out / f"random-{count}-{seed}"
        chosen = random.Random(seed).sample(sorted(os.listdir(frames)), count)
    else:
        folder, drift = options.out / f"chosen-{count}", options.out / f"drift-{count}"
        probe("drift", options.model, options.data, frames, "--label", count, out=drift)
        listed = read_summary(drift, "drift")["to_label"]
        chosen = [frame["image"] for frame in listed if not frame["held_out"]]
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name in chosen:
        for file in (Path("images", name), Path("labels", name).with_suffix(".txt")):
            shutil.copyfile(options.pool / file, folder / file)
    (folder / "data.yaml").write_text(yaml.safe_dump({"train": "images", "names": names}))
    return Path(folder)


def on_test_split(engine: Engine, parent: Path, child: Path, dataset: Dataset) -> list[str]:
    """mAP50-95 of both, the paired change, and how often a few random frames prove a gain."""
    models = (find_model(one, with_faint_detections(DEFAULTS.model)) for one in (parent, child))
    both = [
        predict(engine, engine.load(m, dataset.names), dataset.in_split("test")) for m in models
    ]
    maps = (measure_accuracy(one, DEFAULTS.verdicts, intervals=False).map50_95 for one in both)
    change = accuracy_change(both[0], both[1], DEFAULTS.verdicts)
    draws = (pick(both[0].samples, HELD_OUT, seed) for seed in range(100))
    few = (accuracy_change(both[0].on(one), both[1].on(one), DEFAULTS.verdicts) for one in draws)
    return [
        " to ".join(f"{one:.3f}" for one in maps),
        with_interval(change.map50_95 or 0, change.map50_95_interval, "+.3f"),
        f"{sum(one.direction == 'better' for one in few)}%",
    ]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "data", "new", "pool"):
        parser.add_argument(name, type=Path)
    add = parser.add_argument
    add("--cases", type=int, nargs="+", default=[0], help="how many frames are labelled")
    add("--random", action="store_true", help="label random frames, and not those that drift chose")
    add("--no-frames", action="store_true", help="give the cases alone")
    add("--seeds", type=int, nargs="+", default=[0])
    add("--out", type=Path, default=Path(".probe/benchmarks/adapting"), help="one for each POOL")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    options.out.mkdir(parents=True, exist_ok=True)
    print(f"| {' | '.join(COLUMNS)} |", "| --- " * len(COLUMNS) + "|", sep="\n")
    with TerminalProgress() as progress:
        new, old = (read_dataset(data, progress) for data in (options.new, options.data))
        for count, seed in ((count, seed) for count in options.cases for seed in options.seeds):
            given = {} if options.no_frames else {"--frames": options.pool / "images"}
            parts = ["frames"] * len(given)
            if count:
                given["--cases"] = label(options, count, seed, [*old.names.values()])
                parts.append(f"{count} {'random' if options.random else 'chosen'} cases")
            name = ", ".join([*parts, f"seed {seed}"])
            out = options.out / name.replace(",", "").replace(" ", "-")
            words = [word for pair in given.items() for word in pair]
            seconds = probe("retrain", options.model, options.data, *words, "--seed", seed, out=out)

            result = load_result(out, VersionResult)
            assert isinstance(result, VersionResult) and result.finding
            cells = [name, result.finding.label]
            with Engine(DEFAULTS.compute, options.out / "units", progress) as engine:
                for dataset in (new, old):
                    cells += on_test_split(engine, options.model, out / WEIGHTS, dataset)
            cases = result.field_cases
            mended = sum(case.by_model["the child"].reasons_right or 0 for case in cases)
            cells.append(f"{mended} of {sum(case.reasons for case in cases)}" if cases else "")
            print(f"| {' | '.join([*cells, *(f'{one:.0f}' for one in seconds)])} |", flush=True)


if __name__ == "__main__":
    main()
