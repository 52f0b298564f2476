import json
import shlex
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

from probe_assets import ProbeError, run_gate, run_replay, run_search
from probe_assets.core.paths import shown_path
from probe_assets.demo.scenes import render_dataset
from probe_assets.execution.engine import Engine
from probe_assets.gate.result import GateResult
from probe_assets.report.gate_outputs import junit, markdown
from probe_assets.search.patch_job import PatchJob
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


def test_identical_weights_pass_with_no_search(gate):
    status, statuses, summary, out = gate(STARTER, STARTER)
    assert (status, summary["regressions"], statuses["fixed", None]) == (0, [], "not_applicable")
    assert "the two models are identical" in out and summary["images_searched"] == 0


def test_a_checkpoint_meets_the_same_search_as_an_onnx_file(data, yolo, tmp_path, monkeypatch):
    searches, run = {}, Engine.run

    def watched(engine, loaded, units, *more):
        jobs = {(u.sample.name, u.job) for u in units if isinstance(u.job, PatchJob)}
        searches.setdefault(loaded.has_gradients, set()).update(jobs)
        return run(engine, loaded, units, *more)

    monkeypatch.setattr(Engine, "run", watched)
    export = yolo(shutil.copy(STARTER, tmp_path)).export(format="onnx", simplify=False)
    effort = EFFORT | {"search": {"faults": ["patch", "exposure"]}}
    effort["gate"] = {"images": 2, "evaluations": 4, "levels": 1, "draws": 1}
    summary = run_gate(export, STARTER, data, out=tmp_path / "gated", settings=effort)
    assert searches[True] == searches[False] != set()
    assert not any(job.use_gradients for _, job in searches[True])
    assert summary["method"]["gradients"] is False
    assert summary["agreement"] > 0.99
    # Sixteen scenes could not rule the limit out for a model that was not an export.
    assert summary["checks"][0]["loss_interval"][1] < summary["checks"][0]["limit"]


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
    assert int(suite.get("failures")) == [*statuses.values()].count("failed") + 1
    assert "candidate none" in suite.find("testcase[@name='lost_class: screw']/failure").text
    assert named["replay"] in suite.find("testcase[@name='clean: screw']/failure").text
    text = (tmp_path / "cwd/probe-gate/summary.md").read_text()
    assert text.startswith("### ❌ The gate failed: the candidate has lost a class")
    shown, folded = text.split("<details>")
    assert "(picture.jpg)" in shown and "| passed |" in folded and "| passed |" not in shown


def test_a_candidate_that_lacks_classes_has_lost_them_and_phantoms_count(gate):
    status, statuses, summary, _ = gate("tests.detectors.plugins:constant", STARTER)
    assert (status, statuses["clean", "holder"], statuses["spurious", None]) == (
        1,
        "failed",
        "failed",
    )
    assert "spurious" in {one["verdict"] for one in summary["regressions"]}


def test_stored_failures_must_be_on_this_datasets_held_out_images(data, scenes, tmp_path):
    small = {"search": {"images": 2, "evaluations": 30}, "compute": {"workers": 1}}
    run_search(STARTER, data, out=tmp_path / "found", settings=small | {"model": {"imgsz": 192}})
    with pytest.raises(ProbeError, match="none of its failures is on a held-out image"):
        run_gate(STARTER, STARTER, scenes, out=tmp_path / "other", failures=[tmp_path / "found"])

    # It replays only at the size that it was found at.
    first = pd.read_parquet(tmp_path / "found/failures.parquet").iloc[0]
    replayed = run_replay(first["id"], failures=tmp_path / "found", out=tmp_path / "r")
    assert replayed["by_model"][shown_path(STARTER)]["verdict"] == first["verdict"]


def summary_with(name, check="clean", title="Clean images"):
    both = {"check": check, "class": name}
    outcome = {"status": "warning", "title": title, "tolerance": 0.1, "limit": 0.1}
    outcome |= {"pairs": 1, "groups": 1, "baseline": 1.0, "candidate": 0.0}
    lost = {"id": "1", "image": name, "object": 0, "verdict": "missed", "replay": "r"}
    named = {"name": name, "sha256": "", "classes": [], "preprocessing": {}}
    return GateResult(
        verdict="passed",
        checks=[both | outcome],
        regressions=[both | lost],
        **dict.fromkeys(("baseline", "candidate", "data"), named),
    )


def test_names_stay_text_in_markdown_and_xml():
    summary = summary_with("a|b`<c>&\x01\n@team")
    escaped = "a|b`<c>&\\x01\\n@team"
    assert ElementTree.fromstring(junit(summary))[0].get("name") == f"clean: {escaped}"
    assert f"`` {escaped} `` against" in markdown(summary, has_picture=False)
    assert "| `` Clean images, a\\|b`<c>" in markdown(summary, has_picture=False)


def test_a_warning_is_neither_skipped_nor_good_news():
    summary = summary_with("nut", "fixed", "Earlier failures")
    suite = ElementTree.fromstring(junit(summary))
    assert (suite.get("skipped"), suite.get("failures")) == ("0", "0")
    assert suite.find("testcase/system-err").text.startswith("WARNING: Earlier failures, nut")
    assert "An earlier failure is back: nut is missed" in markdown(summary, has_picture=False)
