"""How long a user waits for a search and for the gate, with the code of each given checkout.

`fixed` is a search with next to no work. `gate` puts --twin, a model as good as MODEL, to the gate.
Every run starts from an empty cache, once the libraries have been read from disk.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = {
    "fixed": ["--faults", "patch", "--images", "1", "--evaluations", "1"],
    "search": ["--faults", "patch,everyday", "--images", "40"],
    "gate": [],
}


def measure(code: Path, arguments: list[object]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "probe_assets", *map(str, arguments), "--out", "out"]
        environment = os.environ | {"PYTHONPATH": str(code.resolve())}
        before, began, first = os.times(), time.monotonic(), ""
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
            for line in process.stderr:
                if "A first failure" in line:
                    first = f"{time.monotonic() - began:.1f}"
                elif line.startswith("error:"):
                    print(line, end="", file=sys.stderr)
        wall, cpu = time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4])
        summary = json.loads(Path(folder, "out/summary.json").read_bytes())
    if "verdict" in summary:
        used = {check["check"]: check["images"] for check in summary["checks"]}
        result = f"{summary['verdict']}, on {used}"
    else:
        counts = "evaluations", "draws", "reference_passes", "failures", "spurious"
        result = (
            f"score {summary['robustness']:.3f}, with { {key: summary[key] for key in counts} }"
        )
    return f"{cpu:.1f} | {wall:.1f} | {first} | {result}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=lambda name: Path(name).resolve())
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("code", type=Path, nargs="+", help="folders that hold probe_assets")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--nms-iou", type=float, help="for checkouts whose defaults differ")
    parser.add_argument("--twin", type=lambda name: Path(name).resolve(), help="of another seed")
    options = parser.parse_args()
    if "gate" in options.runs and not options.twin:
        parser.error("the gate's run needs --twin")

    print(
        "| run | code | CPU s | wall s | first failure, s | result |", "| --- " * 6 + "|", sep="\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "settings.yaml")
        settings.write_text(f"model: {{nms_iou: {options.nms_iou}}}" if options.nms_iou else "{}")
        for code in options.code:
            measure(code, ["search", options.model, options.data, *RUNS["fixed"]])
        for run in options.runs:
            command = ["gate", options.twin] if run == "gate" else ["search"]
            arguments = [*command, options.model, options.data, *RUNS[run], "--settings", settings]
            for code in options.code:
                print(f"| {run} | {code} | {measure(code, arguments)} |", flush=True)


if __name__ == "__main__":
    main()
