"""A project with 20 versions, and a report of 10,000 failures."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pandas as pd
import torch

from probe_assets import add_version, init_project, project_report
from probe_assets.core.progress import Progress
from probe_assets.detectors.checkpoint import load_network
from probe_assets.execution.pools import LocalPool
from probe_assets.pipeline.stages import run_stage

VERSIONS, FAILURES = 20, 10_000


def seconds(*arguments: object) -> str:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f} s"


def make_versions(model: Path, data: Path) -> None:
    """Each has weights of its own, so that none can reuse another's work."""
    network = load_network(model, trust=False, origin=str(model))
    for number in range(1, VERSIONS + 1):
        network.model[-1].cv3[0][-1].bias.data += 0.01
        torch.save({"model": network, "train_args": network.args}, weights := f"{number}.pt")
        if number == 1:
            init_project(".", data=data, weights=weights)
        else:
            add_version(f"v{number}", weights=weights)
    params = Path("params.yaml")
    params.write_text(params.read_text().replace("images: 40", "images: 1\n  evaluations: 24"))
    run_stage("snapshot", "d1", 1, Progress())
    for number in range(1, VERSIONS + 1):
        for stage in ("model", "search"):
            run_stage(stage, f"v{number}", 1, Progress())


def model_start_ups_in_transfer() -> int:
    """A worker holds one model, so it starts one whenever the work turns to another."""
    shutil.rmtree(".probe/units")
    with mock.patch.object(
        LocalPool, "submit", autospec=True, side_effect=LocalPool.submit
    ) as submit:
        run_stage("transfer", "", 1, Progress())
    keys = [call.args[2].key for call in submit.call_args_list]
    return sum(key != before for key, before in zip(keys, [None, *keys], strict=False))


def report_of_many_failures() -> str:
    catalogue = Path(f"results/search/v{VERSIONS}/failures.parquet")
    failures = pd.read_parquet(catalogue).sample(FAILURES, replace=True, random_state=0)
    failures.assign(id=[f"{n:016x}" for n in range(FAILURES)]).to_parquet(catalogue, index=False)
    start = time.perf_counter()
    project_report(out="page")
    size = Path("page/report.html").stat().st_size / 1e6
    return f"{time.perf_counter() - start:.1f} s, {size:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    model, data = options.model.resolve(), options.data.resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_versions(model, data)
        print(f"Model start-ups for the transfer matrix, a worker: {model_start_ups_in_transfer()}")
        print(f"A report of {FAILURES} failures: {report_of_many_failures()}")
        print(f"probe add: {seconds('-m', 'probe_assets', 'add', 'one-more', '--parent', 'v1')}")
        print(f"probe status: {seconds('-m', 'probe_assets', 'status')}")
        loading = "from probe_assets.pipeline.definitions import defs; defs.get_repository_def()"
        print(f"Loading Dagster's definitions: {seconds('-c', loading)}")


if __name__ == "__main__":
    main()
