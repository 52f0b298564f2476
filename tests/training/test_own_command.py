import json
import shlex
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from probe_assets import ProbeError, load_failures, run_check, run_retrain
from probe_assets.demo.scenes import render_dataset
from tests.support import REPOSITORY, STARTER

PYTHON = shlex.quote(sys.executable)
EFFORT = {"faults": "sticker", "fault_limits": {"sticker": 0.4}, "images": 1, "evaluations": 12}
KEEPS_ITS_INPUT = """
import os, shutil, sys
data, parent, weights = sys.argv[1:]
print("training")
shutil.copytree(os.path.dirname(data), os.path.join(os.path.dirname(weights), "given"))
shutil.copy(parent, weights)
"""


def retrain(parent, scenes, out, command, **options):
    settings = {"retrain": EFFORT | {"command": command}, "compute": {"workers": 1}}
    return run_retrain(parent, scenes, out=out, settings=settings, **options)


def test_a_command_gets_the_failures_and_no_test_image(scenes, dataset, probe):
    Path("own.py").write_text(KEEPS_ITS_INPUT)
    Path("effort.json").write_text(json.dumps({"retrain": EFFORT}))
    command, out = f"{PYTHON} own.py {{data}} {{parent}} {{out}}/weights.pt", Path("Bob's child")
    flags = "--out", out, "--settings", "effort.json", "--workers", 1, "--json"
    status, printed, errors = probe("retrain", STARTER, scenes, "--command", command, *flags)
    assert status == 0, errors
    summary, given = json.loads(printed), out / "output/given"
    assert summary["sha256"] == summary["start_sha256"] and [*summary["command_files"]] == [
        "own.py"
    ]
    assert summary["validation"]["kept"] == summary["validation"]["start"]

    for split in ("train", "val"):
        written = {cv2.imread(file).tobytes() for file in given.glob(f"{split}/images/*")}
        assert written == {one.read_image().tobytes() for one in dataset.in_split(split)}
    assert {entry.stem for entry in given.iterdir()} == {"train", "val", "failures", "data"}
    files = {file.stem: file for file in given.glob("failures/images/*")}
    failures = [failure for failure in load_failures(out) if failure.id in files]
    assert 0 < len(files) == len(failures)
    assert all(np.array_equal(cv2.imread(files[one.id]), one.image()) for one in failures)
    assert run_check(given / "data.yaml")["images"] == 10 + len(files)


def test_a_command_gets_the_cases_and_restyled_images_but_no_held_out_case(scenes, dataset, probe):
    Path("own.py").write_text(KEEPS_ITS_INPUT)
    cases = render_dataset(Path("new"), {"train": 3}, holders=True, seed=3, new_camera=True)
    learnt, *held_out = sorted(Path("new/train/images").iterdir())
    rows = "".join(f"{file.name},yes\n" for file in held_out)
    Path("new/cases.csv").write_text(f"image,held_out\n{rows}")
    command = f"{PYTHON} own.py {{data}} {{parent}} {{out}}/weights.pt"
    result = retrain(STARTER, scenes, "child", command, cases=[cases])

    given = Path("child/output/given")
    (case,) = given.glob("cases/images/*")
    assert np.array_equal(cv2.imread(case), cv2.imread(learnt))
    restyled = [cv2.imread(file).mean(axis=(0, 1)) for file in given.glob("restyled/images/*")]
    assert len(restyled) == len(dataset.in_split("train"))
    assert np.abs(restyled - cv2.imread(learnt).mean(axis=(0, 1))).mean() < 10
    assert "restyled/images" in (given / "data.yaml").read_text()
    assert result["adaptation"]["held_out_cases"] == 2
    assert result["adaptation"]["gain"]["map50_95"] == 0
    assert sum(case["reasons"] for case in result["field_cases"]) > 0


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("no-such-trainer", "no-such-trainer: cannot be run"),
        (f"{PYTHON} -c 'exit(3)'", "ended with status 3"),
        (f"{PYTHON} -c pass", "wrote no {out}/weights.pt"),
    ],
)
def test_a_command_that_fails_leaves_no_result(scenes, tmp_path, program, message):
    with pytest.raises(ProbeError, match=message):
        retrain(STARTER, scenes, tmp_path / "child", f"{program} {{data}} {{out}}/weights.pt")
    assert not (tmp_path / "child").exists()


def test_the_torchvision_example_trains_a_model_and_then_its_child(scenes, probe):
    shutil.copy(REPOSITORY / "docs/examples/train_ssdlite.py", ".")
    command = f"{PYTHON} train_ssdlite.py {{data}} {{out}}/weights.onnx --epochs 1"
    first = retrain(STARTER, scenes, "first", command)
    second = retrain("first/weights.onnx", scenes, "second", f"{command} --parent {{parent}}")
    assert first["failures"] and first["finding"]["label"] == "Lost clean accuracy"
    assert first["sha256"] == second["start_sha256"] != second["sha256"]
    assert second["model"]["classes"] == first["model"]["classes"]
