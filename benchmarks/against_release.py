"""The default `probe search` against an earlier commit's, side by side, start-up included."""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pandas as pd

from probe_assets.analysis.audit import compare_fresh_searches, pair_objects
from probe_assets.core.phrases import with_interval
from probe_assets.storage.results import read_table

REPOSITORY = Path(__file__).parents[1]
FORMAT_1 = "6c59097"


def unpack(commit: str, folder: Path) -> Path:
    command = ["git", "-C", str(REPOSITORY), "archive", commit, "probe_assets"]
    archive = subprocess.run(command, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as content:
        content.extractall(folder, filter="data")
    return folder


def timed_search(source: Path, arguments: list[str], out: Path) -> tuple[float, pd.DataFrame]:
    subprocess.run([sys.executable, "-m", "compileall", "-q", source / "probe_assets"], check=True)
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "probe_assets", "search", *arguments, "--out", out],
        cwd=out.parent,
        env=os.environ | {"PYTHONPATH": str(source)},
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return time.perf_counter() - start, read_table(out, "objects")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--commit", default=FORMAT_1)
    parser.add_argument("--images", default="24")
    options = parser.parse_args()
    arguments = [str(options.model.resolve()), str(options.data.resolve())]
    arguments += ["--images", options.images]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (then, old), (now, new) = (
            timed_search(source, arguments, folder / name)
            for name, source in (
                ("old", unpack(options.commit, folder / "code")),
                ("new", REPOSITORY),
            )
        )
    compared = compare_fresh_searches(pair_objects(old, new))
    print("| objects | seconds: then, now | ratio | score: then, now | difference |")
    print("| --- | --- | --- | --- | --- |")
    print(
        f"| {len(new)} | {then:.0f}, {now:.0f} | {now / then:.2f} "
        f"| {old['robustness'].mean():.3f}, {new['robustness'].mean():.3f} "
        f"| {with_interval(compared['gain'], compared['gain_interval'], '+.3f')} |"
    )


if __name__ == "__main__":
    main()
