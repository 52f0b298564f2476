"""Everyday faults: the search against random draws, and one scene at two resolutions."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import pandas as pd
from pooled import DEFAULTS, Bench, common_options, difference, opened

from probe_assets.core.identity import file_digest
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.registry import choose_faults
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.settings.measuring import MethodName, SearchSettings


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


def searched(bench: Bench, names: list[str], method: MethodName = "guided") -> pd.DataFrame:
    faults, side = choose_faults(names, {}, Path.cwd()), median_side_share(bench.dataset.samples)
    tables = bench.search(SearchPlan(DEFAULTS, SearchSettings(method=method), faults, side))
    print(method, tables.images[["evaluations", "draws", "reference_passes"]].sum().to_dict())
    return tables.by_fault


def main() -> None:
    parser = common_options(__doc__, DEFAULTS.search.images)
    parser.add_argument("--faults", nargs="+", default=["everyday"])
    parser.add_argument("--zoom", type=int, help="compare with larger frames, not with random")
    options = parser.parse_args()

    with opened(options) as bench, tempfile.TemporaryDirectory() as folder:
        ours = searched(bench, options.faults)
        if options.zoom:
            large = [enlarged(sample, options.zoom, Path(folder)) for sample in bench.samples]
            other = searched(replace(bench, samples=large), options.faults)
        else:
            other = searched(bench, options.faults, "random")

    name = f"at {options.zoom} times the resolution" if options.zoom else "by random draws"
    print(f"| fault | hold rate | robustness | its change {name} |\n| --- | --- | --- | --- |")
    for fault, rows in [*ours.groupby("fault", sort=False), ("all", ours)]:
        scores = f"{rows['hold_rate'].mean():.0%} | {rows['robustness'].mean():.2f}"
        print(f"| `{fault}` | {scores} | {difference(rows, other.loc[rows.index])} |")


if __name__ == "__main__":
    main()
