"""Real runs of the gate, each from an empty cache: its verdict, and how long it takes."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from probe_assets.detectors.checkpoint import load_network
from probe_assets.gate.result import GateResult


def lower_scores(class_id: int, logits: float, head: Any) -> None:
    for branch in head.cv3:
        branch[-1].bias.data[class_id] -= logits


def move_edges(bins: tuple[int, int, int, int], head: Any) -> None:
    """Left, top, right and bottom, each outwards by whole cells of the finest grid."""
    last = head.cv2[0][-1]
    for tensor in (last.weight.data, last.bias.data):
        for side, step in zip(tensor.chunk(4), bins, strict=True):
            side.copy_(side[(torch.arange(len(side)) - step).clamp(0, len(side) - 1)])


def conjure(level: int, logits: float, head: Any) -> None:
    """One grid's scores for the first class rise, until background passes for objects."""
    head.cv3[level][-1].bias.data[0] += logits


PLANTED: dict[str, Callable[[Any], None]] = {
    "forgotten": partial(lower_scores, 0, 30),
    "faded": partial(lower_scores, 0, 2.5),
    "shifted": partial(move_edges, (-1, 0, 1, 0)),
    "phantoms": partial(conjure, 0, 8),
}
RUNS = "same", *PLANTED, "child", "parent", "twin"


def planted(model: Path, change: Callable[[Any], None], target: Path) -> Path:
    network = load_network(model, trust=False, origin=str(model))
    change(network.model[-1])
    with target.open("wb") as file:
        torch.save({"model": network, "train_args": network.args}, file)
    return target


def print_run(title: str, candidate: Path, baseline: Path, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = [path.resolve() for path in (candidate, baseline, data)]
        command = [sys.executable, "-m", "probe_assets", "gate", *inputs, "--out", "gated"]
        began = time.monotonic()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
        seconds = time.monotonic() - began
        result = GateResult.model_validate_json(Path(folder, "gated/summary.json").read_bytes())
    reasons = [one.name for one in result.having(str(result.verdict))]
    if result.passed:
        reasons = [f"{one.check} on {one.images}" for one in result.checks if one.is_whole]
    print(f"| {title} | {result.verdict} | {'; '.join(reasons)} | {seconds:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--child", type=Path, help="a retrain of MODEL")
    parser.add_argument("--twins", type=Path, nargs=2, help="retrains that differ only in seed")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    options = parser.parse_args()
    model, child = options.model, options.child
    pairs = {"same": (model, model), "twin": options.twins}
    pairs |= {"child": (child, model), "parent": (model, child)} if child else {}

    print("| candidate | verdict | by | seconds |", "| --- " * 4 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for run in options.runs:
            if run in PLANTED:
                pairs[run] = planted(model, PLANTED[run], Path(folder, "planted.pt")), model
            if pair := pairs.get(run):
                print_run(run, *pair, options.data)


if __name__ == "__main__":
    main()
