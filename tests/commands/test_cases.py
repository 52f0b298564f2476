"""Real failures, and field cases with no project."""

import json
import re
import shlex
import shutil
from pathlib import Path

import cv2
import pandas as pd
import pytest

from probe_assets import ProbeError, load_failures, run_gate, run_replay, run_retrain, run_search
from tests.field import field_photographs
from tests.planting import forget_class
from tests.support import STARTER, fingerprint

SEARCH = {"search": {"evaluations": 8, "faults": "patch"}, "compute": {"workers": 1}}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = field_photographs(tmp_path_factory.mktemp("field"))
    (folder / "cases.csv").write_text("image,note,held_out\nmissed.jpg,<b>,\nright.jpg,,yes\n")
    return folder


def test_an_object_that_is_wrong_when_clean_leads_a_search_and_replays(field, probe):
    flags = ("--faults", "patch", "--evaluations", 8, "--workers", 1, "--out", "found")
    status, out, _ = probe("search", STARTER, field, *flags)
    summary = json.loads(Path("found/summary.json").read_text())
    (failure,) = load_failures("found/clean_failures.parquet")
    assert (status, failure.image_name, failure.verdict) == (0, "images/missed.jpg", "missed")
    assert summary["clean_failures"] == summary["objects"] - summary["clean_correct"] == 1
    assert out.startswith(f"1 object is wrong with no fault at all: 1 missed.\n  {failure.id}:")
    first_screen, first_section = Path("found/report.html").read_text().split("<section")[:2]
    assert "The screw is missed with no fault at all:" in first_screen
    assert "<h2>Wrong with no fault" in first_section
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
    states = {Path(case["image"]).stem: next(iter(case["by_model"].values())) for case in cases}
    assert (status, states["right"]["right"]) == (0, True)
    assert states["missed"]["wrong"] == "1 screw missed"
    first_screen = Path("probe-cases/report.html").read_text().split("<section")[0]
    still_open = sum(not state["right"] for state in states.values())
    assert f"errs in {still_open} of {len(cases)} field cases." in first_screen
    assert states["spurious"]["wrong"].startswith("1 spurious ")
    assert re.search(r"1 field case held out: (\d) of \1 objects right; 0 false .*; 1 case ", out)
    assert re.search(r"2 field cases that it was not trained on: 9 of 10 objects .*; 0 cases", out)
    assert probe("export", "probe-cases", "--format", "label-studio")[0] == 0
    tasks = [task["data"] for task in json.loads(Path("probe-export/tasks.json").read_text())]
    listed = [(task["verdict"], task["for_training"]) for task in tasks]
    assert listed == [("missed", False), *[("spurious", False)] * len(states["spurious"]["ids"])]
    page = Path("probe-cases/report.html").read_text()
    assert ">&lt;b&gt;</td>" in page and str(STARTER.parent) not in page
    for name in ("missed", "spurious"):
        command = f"probe replay {states[name]['ids'][0]} --failures probe-cases"
        assert command in page
        assert f"weights.pt: {name}\n" in probe(*shlex.split(command)[1:])[1]


def test_a_retrain_learns_from_the_cases_that_are_not_held_out(field, scenes, probe):
    before, file = fingerprint(field), Path("settings.yaml")
    file.write_text("retrain: {batch: 2, learning_rate: 1.0e-7}")
    effort = ("--steps", 2, "--images", 1, "--evaluations", 8, "--workers", 1, "--settings", file)
    flags = ("--cases", field, "--faults", "patch", "--out", "child")
    status, out, errors = probe("retrain", STARTER, scenes, *flags, *effort)
    assert status == 0, errors
    learnt = pd.read_parquet("child/training_set.parquet").query("case")
    assert set(learnt["image"]) == {"images/missed.jpg", "images/spurious.jpg"}
    # The missed label marks nothing, so no training can mend it.
    assert re.search(r"child, on 2 field cases that it was trained on: .* 0 of the 1 that", out)
    assert fingerprint(field) == before

    listed = probe("cases", "--model", "child/weights.pt", "--cases", field, "--json")[1]
    for case in json.loads(listed)["field_cases"]:
        assert case["by_model"]["child/weights.pt"]["trained_on"] != case["held_out"]
        assert case["reasons"] == (case["image"] == "images/missed.jpg")
    with pytest.raises(ProbeError, match="would be replaced by its child"):
        run_retrain("child/weights.pt", scenes, out="child")

    # A grandchild that is given no cases still knows them, and their reasons.
    assert (
        probe("retrain", "child/weights.pt", scenes, *flags[2:4], *effort, "--out", "next")[0] == 0
    )
    for table, rows in (("case_reasons", 1), ("known_cases", 3)):
        assert len(pd.read_parquet(f"next/{table}.parquet")) == rows


@pytest.fixture
def gate(field, scenes, tmp_path):
    def call(candidate, waivers="", **settings):
        (tmp_path / "waivers.yaml").write_text(f"waivers: [{waivers}]")
        summary = run_gate(
            candidate,
            STARTER,
            scenes,
            out=tmp_path / "out",
            settings={"gate": settings, "compute": {"workers": 1}},
            waivers=tmp_path / "waivers.yaml",
            cases=[field],
            cache=field.parent / "gate-cache",
        )
        rules = (rule for rule in summary["rules"] if rule["rule"].endswith("_case"))
        return summary, {Path(r["subject"]).stem: (r["rule"], r["status"]) for r in rules}

    return call


def test_the_gate_names_open_cases_and_passes_unless_they_must_pass(gate, tmp_path):
    summary, rules = gate(STARTER)
    assert summary["verdict"] == "passed"
    assert rules == dict.fromkeys(("missed", "spurious"), ("open_case", "warning"))
    text = (tmp_path / "out/summary.md").read_text().partition("<details>")[0]
    assert "images/missed.jpg is open: 1 screw missed. Its note: <b>" in text

    summary, rules = gate(STARTER, cases_must_pass=True)
    assert (summary["verdict"], rules["missed"]) == ("failed", ("open_case", "failed"))
    spurious = [one["id"] for one in summary["regressions"] if one["verdict"] == "spurious"]
    waivers = ["{image: images/missed.jpg, object: 0, reason: a}"]
    waivers += [f"{{id: '{one}', reason: b}}" for one in spurious]
    summary, _ = gate(STARTER, ", ".join(waivers), cases_must_pass=True)
    assert (summary["verdict"], {one["covers"] for one in summary["waivers"]}) == ("passed", {1})


def test_lost_cases_fail_a_gate_that_statistics_could_not_decide(gate, dataset, tmp_path):
    forgetful = forget_class(STARTER, tmp_path / "forgetful.pt", 0)
    whole_split = ", ".join(f"{{image: {s.name}, reason: a}}" for s in dataset.in_split("test"))
    summary, rules = gate(forgetful, whole_split)
    assert (summary["verdict"], rules["right"]) == ("failed", ("lost_case", "failed"))
    failed = [one for one in summary["rules"] + summary["checks"] if one["status"] == "failed"]
    assert [one["rule"] for one in failed] == ["lost_case"] * 3  # The open ones lose screws too.
    named = summary["regressions"][0]
    replayed = run_replay(
        named["id"], failures=tmp_path / "out", out=tmp_path / "again", settings=SEARCH
    )
    assert [one["verdict"] for one in replayed["by_model"].values()] == ["correct", "missed"]
    assert 'name="lost_case: images/right.jpg"' in (tmp_path / "out/junit.xml").read_text()


def test_cases_that_must_pass_cannot_be_forgotten(scenes, tmp_path):
    with pytest.raises(ProbeError, match="there are no field cases"):
        run_gate(
            STARTER, STARTER, scenes, out=tmp_path, settings={"gate": {"cases_must_pass": True}}
        )
