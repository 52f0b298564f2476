"""Real failures, and field cases with no project."""

import json
import re
import shlex
import shutil
from pathlib import Path

import cv2
import pandas as pd
import pytest

from probe_assets import ProbeError, load_failures, run_replay, run_retrain, run_search
from tests.field import field_photographs
from tests.support import STARTER, fingerprint

SEARCH = {"search": {"evaluations": 8}, "compute": {"workers": 1}}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = field_photographs(tmp_path_factory.mktemp("field"))
    (folder / "cases.csv").write_text("image,note,held_out\nmissed.jpg,<b>,\nright.jpg,,yes\n")
    return folder


def test_an_object_that_is_wrong_when_clean_leads_a_search_and_replays(field, probe):
    flags = ("--evaluations", 8, "--workers", 1, "--out", "found")
    status, out, _ = probe("search", STARTER, field, *flags)
    summary = json.loads(Path("found/summary.json").read_text())
    (failure,) = load_failures("found/clean_failures.parquet")
    assert (status, failure.image_name, failure.verdict) == (0, "images/missed.jpg", "missed")
    assert summary["clean_failures"] == summary["objects"] - summary["clean_correct"] == 1
    assert out.startswith(f"1 object is wrong with no fault at all: 1 missed.\n  {failure.id}:")
    assert Path("found/report.html").read_text().split("<h2>")[1].startswith("Wrong with no fault")
    catalogued = pd.read_parquet("found/failures.parquet")
    assert catalogued.query("image == 'images/missed.jpg' and object == 0").empty

    replayed = run_replay(failure.id, failures="found", out="again", settings=SEARCH)
    assert [one["verdict"] for one in replayed["by_model"].values()] == ["missed"]
    untouched = cv2.imread(str(field / failure.image_name))
    assert (cv2.imread("again/perturbed.png") == untouched).all()


def test_without_labels_nothing_is_called_a_real_failure(field, tmp_path):
    images = shutil.copytree(field / "images", tmp_path / "photos")
    summary = run_search(STARTER, images, out=tmp_path / "out", settings=SEARCH)
    assert summary["clean_failures"] == len(load_failures(tmp_path / "out/clean_failures.parquet"))
    assert summary["clean_failures"] == 0


def test_each_case_is_listed_with_what_is_wrong_and_that_replays(field, probe):
    status, out, _ = probe("cases", "--model", STARTER, "--cases", field)
    cases = json.loads(Path("probe-cases/summary.json").read_text())["field_cases"]
    states = {Path(case["image"]).stem: case["by_model"][str(STARTER)] for case in cases}
    assert (status, states["right"]["right"]) == (0, True)
    assert states["missed"]["wrong"] == "1 screw missed"
    assert states["spurious"]["wrong"].startswith("1 spurious ")
    assert "1 of the 1 held out; 0 of the 2 that it was not trained on" in out
    page = Path("probe-cases/report.html").read_text()
    assert "<td>&lt;b&gt;</td>" in page
    for name in ("missed", "spurious"):
        command = f"probe replay {states[name]['ids'][0]} --failures probe-cases"
        assert command in page
        assert f"weights.pt: {name}\n" in probe(*shlex.split(command)[1:])[1]


def test_a_retrain_learns_from_the_cases_that_are_not_held_out(field, scenes, probe):
    before, file = fingerprint(field), Path("settings.yaml")
    file.write_text("retrain: {imgsz: 64, batch: 4, case_share: 0.5}")
    effort = ("--epochs", 1, "--images", 1, "--evaluations", 8, "--workers", 1, "--settings", file)
    flags = ("--cases", field, "--faults", "patch,glare", "--out", "child")
    status, out, errors = probe("retrain", STARTER, scenes, *flags, *effort)
    assert status == 0, errors
    summary = json.loads(Path("child/summary.json").read_text())
    assert summary["faults"] == ["patch", "glare"]
    assert (summary["images"], summary["case_repeats"], summary["steps"]) == (8, 2, 3)
    learnt = pd.read_parquet("child/training_set.parquet").query("case")
    assert set(learnt["image"]) == {"images/missed.jpg", "images/spurious.jpg"}
    assert re.search(r"child: \d of the 2 that it was trained on; \d of the 1 held out", out)
    assert Path("child/weights.pt").read_bytes() != STARTER.read_bytes()
    assert fingerprint(field) == before

    listed = json.loads(
        probe("cases", "--model", "child/weights.pt", "--cases", field, "--json")[1]
    )
    for case in listed["field_cases"]:
        assert case["by_model"]["child/weights.pt"]["trained_on"] != case["held_out"]
    with pytest.raises(ProbeError, match="would be replaced by its child"):
        run_retrain("child/weights.pt", scenes, out="child")
