import json
import shlex
from xml.etree import ElementTree

import pandas as pd
import pytest

from probe_assets import ProbeError, run_gate, run_replay, run_search
from probe_assets.demo.scenes import render_dataset
from probe_assets.report.gate_outputs import junit, markdown
from tests.planting import forget_class
from tests.projects import settings_file
from tests.support import STARTER

EFFORT = {
    "gate": {"images": 6, "evaluations": 12, "levels": 1},
    "metamorphic": {"transformations": ["blur"]},
    "compute": {"workers": 1},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return render_dataset(tmp_path_factory.mktemp("held_out"), {"test": 16}, holders=True, seed=5)


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    return forget_class(STARTER, tmp_path_factory.mktemp("planted") / "forgetful.pt", 0)


@pytest.fixture
def gate(probe, data, tmp_path):
    def call(candidate, baseline, *flags):
        effort = settings_file(tmp_path, EFFORT)
        status, out, _ = probe("gate", candidate, baseline, data, "--settings", effort, *flags)
        summary = json.loads((tmp_path / "cwd/probe-gate/summary.json").read_text())
        statuses = {(one["check"], one["class"]): one["status"] for one in summary["checks"]}
        return status, statuses, summary, out

    return call


def test_a_model_passes_against_itself_but_too_few_images_are_no_pass(gate):
    status, statuses, summary, out = gate(STARTER, STARTER)
    assert (status, summary["regressions"], statuses["fixed", None]) == (0, [], "not_applicable")
    assert "could have seen" in out
    assert gate(STARTER, STARTER, "--images", "2")[0] == 2


def test_a_forgotten_class_fails_and_names_objects_that_replay(gate, probe, forgetful, tmp_path):
    status, statuses, summary, out = gate(forgetful, STARTER)
    assert (status, statuses["clean", "screw"], statuses["clean", "holder"]) == (
        1,
        "failed",
        "passed",
    )
    named = summary["regressions"][0]
    assert named["class"] == "screw" and named["replay"] in out
    replayed = json.loads(probe(*shlex.split(named["replay"])[1:], "--json")[1])
    assert [one["verdict"] for one in replayed["by_model"].values()] == ["correct", "missed"]

    suite = ElementTree.parse(tmp_path / "cwd/probe-gate/junit.xml").getroot()
    assert int(suite.get("failures")) == [*statuses.values()].count("failed")
    assert named["replay"] in suite.find("testcase[@name='clean: screw']/failure").text

    pairs = pd.read_parquet(tmp_path / "cwd/probe-gate/pairs.parquet")
    screws = pairs.query("check == 'clean' and `class` == 'screw'")
    waivers = [
        {"image": s.image, "object": int(s.object), "reason": "r"} for s in screws.itertuples()
    ]
    (tmp_path / "w.yaml").write_text(json.dumps({"waivers": waivers}))
    assert gate(forgetful, STARTER, "--waivers", tmp_path / "w.yaml")[1]["clean", None] == "passed"


def test_a_candidate_that_lacks_classes_has_lost_them_and_phantoms_count(gate):
    status, statuses, summary, _ = gate("tests.detectors.plugins:constant", STARTER)
    assert (status, statuses["clean", "holder"], statuses["spurious", None]) == (
        1,
        "failed",
        "failed",
    )
    assert "spurious" in {one["verdict"] for one in summary["regressions"]}


def test_failures_that_the_baseline_withstands_must_stay_fixed(data, scenes, forgetful, tmp_path):
    small = {"search": {"images": 10, "evaluations": 30}, "compute": {"workers": 1}}
    fragile = small | {"model": {"imgsz": 192}}
    run_search(STARTER, data, out=tmp_path / "found", settings=fragile)
    history = [tmp_path / "found"]
    summary = run_gate(
        forgetful, STARTER, data, out=tmp_path / "g", settings=EFFORT, failures=history
    )
    (fixed,) = (c for c in summary["checks"] if c["check"] == "fixed" and c["class"] is None)
    failures = pd.read_parquet(tmp_path / "found/failures.parquet")
    assert 0 < fixed["pairs"] < len(failures)
    assert fixed["baseline"] == 1 > fixed["candidate"]

    with pytest.raises(ProbeError, match="none of its failures is on a held-out image"):
        run_gate(STARTER, STARTER, scenes, out=tmp_path / "other", failures=history)

    first = failures.iloc[0]  # It replays only at the size that it was found at.
    replayed = run_replay(first["id"], failures=tmp_path / "found", out=tmp_path / "r")
    assert replayed["by_model"][str(STARTER)]["verdict"] == first["verdict"]


def test_names_stay_text_in_markdown_and_xml():
    name = "a|b`<c>&\x01\n@team"
    check = {"check": "clean", "class": name, "status": "warning", "pairs": 1, "groups": 1}
    check |= {"baseline": 1.0, "candidate": 0.0, "loss_interval": None, "tolerance": 0.0}
    one = {"check": "clean", "class": name, "image": name, "object": 0, "verdict": "missed"}
    summary = {"kind": "gate", "verdict": "passed", "checks": [check], "notes": []}
    summary |= {"regressions": [one | {"replay": "r"}], "candidate": {"name": name}}
    summary["baseline"] = summary["candidate"]
    escaped = "a|b`<c>&\\x01\\n@team"
    assert ElementTree.fromstring(junit(summary))[0].get("name") == f"clean: {escaped}"
    assert f"`` {escaped} `` against" in markdown(summary)
    assert "| `` clean: a\\|b`<c>" in markdown(summary)
