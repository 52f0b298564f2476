"""Everyday faults: the search against random draws, and one scene at two resolutions."""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import pandas as pd

from probe_assets.analysis.audit import pair_objects
from probe_assets.analysis.intervals import mean_interval
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.identity import file_digest
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine
from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.measuring import MethodName, SearchSettings
from probe_assets.settings.root import Settings

DEFAULTS = Settings()


def enlarged(sample: Sample, zoom: int, folder: Path) -> Sample:
    path = folder / f"{sample.sha256}.png"
    pixels = cv2.resize(sample.read_image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    cv2.imwrite(str(path), pixels)
    return replace(
        sample,
        path=path,
        sha256=file_digest(path),
        height=zoom * sample.height,
        width=zoom * sample.width,
        truth=sample.truth * [zoom, zoom, zoom, zoom, 1],
    )


def print_comparison(ours: pd.DataFrame, other: pd.DataFrame, name: str) -> None:
    paired = pair_objects(ours, other)
    print(f"| fault | hold rate | robustness | {name} | difference (95% interval) |")
    print("| --- " * 5 + "|")
    for fault, rows in [*paired.groupby("fault", sort=False), ("all", paired)]:
        gaps = rows["robustness_new"] - rows["robustness_old"]
        low, high = mean_interval(gaps, rows["group"]) or (float("nan"),) * 2
        print(
            f"| `{fault}` | {rows['hold_rate_old'].mean():.0%} "
            f"| {rows['robustness_old'].mean():.2f} | {rows['robustness_new'].mean():.2f} "
            f"| {gaps.mean():+.3f} ({low:.3f} to {high:.3f}) |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split")
    parser.add_argument("--images", type=int, default=DEFAULTS.search.images)
    parser.add_argument("--faults", nargs="+", default=["everyday"])
    parser.add_argument("--zoom", type=int, help="compare with larger frames, not with random")
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()

    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
        tempfile.TemporaryDirectory() as folder,
    ):
        dataset = read_dataset(options.data, progress)
        model = engine.load(find_model(options.model, DEFAULTS.model), dataset.names)
        held_out = images_to_test(dataset, options.split, progress)
        picked = pick_labelled(held_out, options.images, DEFAULTS.seed)
        faults = choose_faults(options.faults, {}, Path.cwd())

        def searched(samples: list[Sample], method: MethodName = "targeted") -> pd.DataFrame:
            effort, began = SearchSettings(method=method), time.monotonic()
            plan = SearchPlan(DEFAULTS, effort, faults, median_side_share(dataset.samples))
            tables = search_images(engine, model, samples, plan)
            spent = tables.images[["evaluations", "draws", "reference_passes"]].sum().to_dict()
            print(f"{method}: {spent}, in {time.monotonic() - began:.0f} s", flush=True)
            return tables.by_fault

        ours = searched(picked)
        if options.zoom:
            large = [enlarged(sample, options.zoom, Path(folder)) for sample in picked]
            print_comparison(ours, searched(large), f"at {options.zoom} times the resolution")
        else:
            print_comparison(ours, searched(picked, "random"), "by random draws")


if __name__ == "__main__":
    main()
