"""Pin a release: store what it offers, every kind of result that it writes, and a whole project.

    PYTHONPATH=CHECKOUT python tests/released/pin.py CHECKOUT tests/released/format-N

It goes through the command line of the newest release. Files that exist are kept.
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import baseline
import blocks
import pandas as pd
from archives import STARTER, pack
from surface import offered

import probe_assets
from probe_assets.demo.scenes import render_dataset

MODEL, WEAKER, DATA = "blocks:make_detector", "blocks:weaker", "data/data.yaml"
SEARCH = f"search {MODEL} {DATA} --split train"
BRITTLE = f"metamorphic blocks:brittle {DATA} --split train --images 1"
CATALOGUES = ("targeted", "nsga2", "random", "targeted-3", "nsga2-2", "random-2", "metamorphic")
SCENARIOS = ("every-paper", "every-indoor")
COMMANDS = {
    "targeted": SEARCH,
    "nsga2": f"{SEARCH} --method nsga2",
    "random": f"{SEARCH} --method random",
    "targeted-3": f"{SEARCH} --patches 3 --seed 1",
    "nsga2-2": f"{SEARCH} --method nsga2 --patches 2",
    "random-2": f"{SEARCH} --method random --patches 2",
    "warm-start": f"{SEARCH} --warm-start random --evaluations 60",
    "held-out": f"search {WEAKER} {DATA} --images 5 --evaluations 60",
    "metamorphic": f"metamorphic {MODEL} {DATA} --split train",
    "indoor": f"metamorphic {MODEL} data/test/images --images 2 --preset indoor",
    "every-paper": BRITTLE,
    "every-indoor": f"{BRITTLE} --preset indoor",
    "study": f"study {MODEL} {DATA} --also {WEAKER}",
    "audit": f"audit {MODEL} {WEAKER} {DATA} --failures {' --failures '.join(CATALOGUES)}",
    "gate": f"gate {WEAKER} {MODEL} {DATA} --failures held-out --waivers waivers.yaml",
    "export-coco": f"export random {DATA} --format coco",
    **{f"export-{name}": f"export {name} {DATA}" for name in (*CATALOGUES, *SCENARIOS)},
}
"""By the folder that each writes. Replays join them once there are ids."""

EVERYDAY = "--split train --images 1 --faults everyday --evaluations 20"
CASES = "--cases cases/data.yaml"
SINCE_FORMAT_2 = {
    "accuracy": f"accuracy {WEAKER} {DATA}",
    "cases-judged": f"cases --model {MODEL} --model {WEAKER} {CASES}",
    "gate-cases": f"gate {WEAKER} {MODEL} {DATA} {CASES} --faults haze,sticker",
    "audit-everyday": f"audit {WEAKER} {MODEL} {DATA} --faults haze,sticker --evaluations 20",
    **{f"review-{tool}": f"export held-out --format {tool}" for tool in ("cvat", "label-studio")},
    "every-fault": f"search blocks:brittle {DATA} {EVERYDAY}",
    "everyday-unlabelled": f"search {MODEL} data/test/images --images 1 --faults sticker,haze",
    "tiled": f"{SEARCH} --tile 96 --faults patch,sticker --evaluations 40",
    **{f"export-{name}": f"export {name} {DATA}" for name in ("every-fault", "tiled")},
}

RESULT_SETTINGS = {
    "patch": {"radius": [4, 40]},
    "search": {"images": 2, "evaluations": 160, "population": 16},
    "metamorphic": {"levels": 3, "draws": 5},
    "study": {"images": 2, "transfer_images": 1, "runs": 2, "generations": 5, "population": 8},
    "gate": {"images": 5, "levels": 1},
    "compute": {"workers": 1},
}
PROJECT_SETTINGS = {
    "search": {"images": 2, "evaluations": 40},
    "stability": {"images": 2, "patches": 8},
    "metamorphic": {"images": 1, "levels": 1},
    "gate": {"images": 2, "evaluations": 20, "levels": 1, "fewest_groups": 2},
    "study": {
        "enabled": True,
        "images": 1,
        "transfer_images": 1,
        "runs": 1,
        "generations": 2,
        "population": 4,
    },
    "compute": {"workers": 1},
}
RETRAIN = {
    "training": {"epochs": 1, "batch": 4, "learning_rate": 0.0001},
    "perturbations": {"images": 2, "evaluations": 40, "metamorphic_images": 1},
}
WAIVERS = "waivers:\n  - {image: %s, object: 0, reason: The label is loose.}\n"


def run(module, line):
    """What it prints. Status 1 is a gate that found a regression, which is a result too."""
    print(module, line, file=sys.stderr)
    command = [sys.executable, "-m", module, *shlex.split(line)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode > line.startswith("gate"):
        sys.exit(done.stdout or done.returncode)
    return done.stdout


def probe(line):
    return run("probe_assets", line)


def write_json(path, content):
    Path(path).write_text(json.dumps(content, indent=1) + "\n")


def drop_static_files():
    """Great Expectations' own fonts and pictures take 4 MB, and nothing reads them."""
    for folder in list(Path().rglob("data_docs/static")):
        shutil.rmtree(folder)


def drop_pages():
    """No command reads them, and the project keeps a page of every kind."""
    for folder in list(Path().glob("*/data_docs")):
        shutil.rmtree(folder)
    for pattern in ("*/report.html", "*/picture.jpg", "*/*.svg"):
        for page in list(Path().glob(pattern)):
            page.unlink()


def make_results():
    """`commands.json` says how each folder was made, so that tests can make it again."""
    os.environ.update(baseline.ENVIRONMENT)
    shutil.copy(blocks.__file__, "blocks.py")
    blocks.write_dataset(Path("data"), {"train": 2, "test": 6})
    blocks.write_dataset(Path("cases"), {"test": 2}, height=144)
    write_json("settings.json", RESULT_SETTINGS)
    Path("waivers.yaml").write_text(WAIVERS % "test/images/test0.png")
    commands = {}

    def make(name, line):
        commands[name] = line if line.startswith("export") else f"{line} --settings settings.json"
        probe(f"{commands[name]} --out {name}")

    for name, line in (COMMANDS | SINCE_FORMAT_2).items():
        make(name, line)
    for name, (result, failure_id) in _failures_to_replay().items():
        make(f"replay-{name}", f"replay {failure_id} --failures {result} --model {MODEL}")
    drop_pages()
    write_json("commands.json", commands)
    write_json("check.json", json.loads(probe(f"check {DATA} --json")) | {"root": "data"})


def _failures_to_replay():
    """One of each form. Exports hold the pixels of the others, but of none that moves pixels."""
    tables = {
        "patch": ("targeted", "failures"),
        "patches": ("nsga2-2", "failures"),
        "spurious": ("random", "spurious"),
        "unlabelled": ("indoor", "failures"),
        "audited": ("audit", "failures"),
        "gated": ("gate", "failures"),
    }
    tables |= {name: (name, "failures") for name in ("every-fault", "everyday-unlabelled", "tiled")}
    chosen = {
        name: (result, pd.read_parquet(f"{result}/{table}.parquet")["id"].iloc[0])
        for name, (result, table) in tables.items()
    }
    for result in SCENARIOS:
        rows = pd.read_parquet(f"{result}/failures.parquet").drop_duplicates("perturbation")
        for row in rows.itertuples():
            if not Path(f"export-{result}/images/{row.id}.png").exists():
                chosen.setdefault(json.loads(row.perturbation)["name"], (result, row.id))
    return chosen


def make_project():
    """v1 is the starter, and v2 is retrained on its failures. `printed/` is what commands gave."""
    render_dataset(Path("scenes"), {"train": 4, "val": 1, "test": 2}, holders=True, seed=5)
    shutil.copy(STARTER, "best.pt")
    write_json("first.json", PROJECT_SETTINGS)
    write_json("second.json", {"versions": {"v2": RETRAIN}})
    probe("init . --data scenes/data.yaml --weights best.pt --settings first.json")
    render_dataset(Path("line"), {"test": 2}, holders=True, seed=6)
    probe("cases add line/data.yaml --note 'From the line.'")
    probe("add v2 --parent v1 --settings second.json")
    Path("waivers.yaml").write_text(WAIVERS % "test/images/laptop-5-test-0000.jpg")
    run("dvc", "repro")
    drop_static_files()
    run("dvc", "commit --force")
    failure_id = pd.read_parquet("results/search/v1/failures.parquet")["id"].iloc[0]
    probe(f"history {failure_id} --out printed/history")
    write_json("printed/status.json", json.loads(probe("status --json")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    checkout, out = options.checkout.resolve(), options.out.resolve()
    if Path(probe_assets.__file__).resolve().parents[1] != checkout:
        parser.error(f"{probe_assets.__file__} was imported; put {checkout} on PYTHONPATH")
    os.environ["PYTHONPATH"] = str(checkout)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    out.mkdir(exist_ok=True)
    if not (out / "surface.json").exists():
        write_json(out / "surface.json", offered())
    for name, make in (("project", make_project), ("results", make_results)):
        if not (archive := out / f"{name}.tar.xz").exists():
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                make()
                pack(Path(folder), archive, private=(folder, checkout, sys.prefix))


if __name__ == "__main__":
    main()
