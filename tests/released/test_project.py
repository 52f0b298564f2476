"""A project that a release made is fresh under today's code, and its loop carries on.

`pin.py` made each `project.tar.xz`: v1 is the starter, and v2 is retrained on its failures.
"""

import json
import shutil
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from probe_assets import (
    add_cases,
    add_version,
    failure_history,
    project_cases,
    project_status,
    remove_cases,
)
from probe_assets.core.progress import Progress
from probe_assets.datasets.cases import read_cases
from probe_assets.demo.scenes import render_dataset
from probe_assets.pipeline.orchestration import build_definitions
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.tools import DVC
from tests.field import field_photographs
from tests.projects import settings_file, stages_run, stale_stages
from tests.released.archives import unpack
from tests.released.comparing import (
    assert_holds,
    assert_same_form,
    assert_same_result,
    pixels_of,
    summary_of,
)
from tests.support import run

ANOTHER_CPU = 1e-3
"""A real network's sums are ordered by the processor's instructions."""


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name
)
def stored(request, tmp_path_factory):
    """With DVC's cache filled again. An unchanged lock file shows that this hid no change."""
    root = unpack(request.param / "project.tar.xz", tmp_path_factory.mktemp("project"))
    lock = (root / "dvc.lock").read_text()
    run("git", "init", cwd=root)
    run(*DVC, "commit", "--force", cwd=root)
    assert (root / "dvc.lock").read_text() == lock
    return root


@pytest.fixture
def root(stored, probe, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "old project"))
    return Path.cwd()


def test_it_reads_as_it_did_and_no_stage_is_stale(root):
    status = project_status()
    assert status["stale"] == []
    assert_holds(status, json.loads((root / "printed/status.json").read_text()))


def test_dagster_warns_of_a_retrain_that_was_never_validated(root):
    done = dg.materialize([build_definitions(root).resolve_assets_def(["v2", "model"])])
    unmet = [(c.check_name, c.severity) for c in done.get_asset_check_evaluations() if not c.passed]
    assert unmet == [("keeps_clean_accuracy", dg.AssetCheckSeverity.WARN)]


def test_its_results_go_on_one_page(root, probe):
    status, _, errors = probe("report")
    assert status == 0, errors
    assert_same_form(root / "probe-report", root / "results/report")


def test_a_failure_is_followed_across_its_versions_as_it_was(root):
    new, old = root / "probe-history", root / "printed/history"
    failure_history(summary_of(old)["id"], out=new)
    assert_same_result(new, old, ANOTHER_CPU)
    assert pixels_of(new / "perturbed.png") == pixels_of(old / "perturbed.png")


def test_stability_is_the_releases(stored, root, probe):
    shutil.rmtree(".probe/units")
    assert probe("stage", "stability", "v1", "--revision", 1)[0] == 0
    assert_same_result(root / "results/stability/v1", stored / "results/stability/v1", ANOTHER_CPU)


def test_dvc_runs_a_stage_again_and_leaves_the_others_fresh(stored, root):
    assert stages_run(root, "--force", "--single-item", "report") == {"report"}
    assert_same_form(root / "results/report", stored / "results/report")
    assert stale_stages(root) == set()


def test_an_audit_keeps_the_ids_of_the_old_history(stored, root, probe):
    assert probe("stage", "audit", "v2", "--revision", 1)[0] == 0
    new, old = root / "results/audit/v2", stored / "results/audit/v2"
    assert_same_form(new, old)
    before, after = (set(pd.read_parquet(one / "history.parquet")["id"]) for one in (old, new))
    assert before and before == after


@pytest.mark.parametrize(
    ("stage", "out"),
    [
        ("snapshot d1", "data/snapshots/d1"),
        ("perturbations v2", "results/perturbations/v2"),
        ("model v2", "models/v2"),
        ("gate v2", "results/gate/v2"),
        ("transfer", "results/transfer"),
    ],
)
def test_a_stage_takes_the_old_results_and_keeps_its_form(stored, root, probe, stage, out):
    status, _, errors = probe("stage", *stage.split(), "--revision", 1)
    assert status == 0, errors
    assert_same_form(root / out, stored / out)


def test_field_cases_join_it_and_reach_only_the_next_retrain(root, probe, tmp_path):
    field = field_photographs(tmp_path / "field")
    (field / "cases.csv").write_text("image,note,held_out\nright.jpg,by night,yes\n")
    assert probe("cases", "add", field, "--note", "line 2")[0] == 0
    (field / "cases.csv").unlink()
    assert set(project_status()["stale"]) == {"cases", "gate@v1", "gate@v2", "report"}
    assert len([*root.glob("data/cases/*.dvc")]) == 1

    asset = build_definitions(root).resolve_assets_def("cases")
    (made,) = dg.materialize([asset]).asset_materializations_for_node("cases")
    rows = {row.data["field case"]: row.data for row in made.metadata["table"].records}
    assert rows["images/missed.jpg"]["on v1"] == "open: 1 screw missed"
    assert [rows[f"images/{n}.jpg"]["note"] for n in ("missed", "right")] == ["line 2", "by night"]
    missed = pd.read_parquet("results/cases/clean_failures.parquet")["id"][0]
    outcomes = failure_history(missed, out="followed")["by_model"]
    assert {name: one["verdict"] for name, one in outcomes.items()} == {
        "v1": "missed",
        "v2": "missed",
    }

    assert probe("stage", "gate", "v2")[0] == 0
    named = {rule["tested"] for rule in summary_of(root / "results/gate/v2")["rules"]}
    assert named == {"images/missed.jpg", "images/spurious.jpg"}

    more = render_dataset(tmp_path / "more", {"train": 2}, holders=True, seed=10)
    effort = {
        "training": {"epochs": 1, "imgsz": 64},
        "perturbations": {"images": 1, "evaluations": 8},
    }
    file = settings_file(tmp_path, {"versions": {"v3": effort}})
    assert probe("add", "v3", "--parent", "v2", "--append", more, "--settings", file)[0] == 0
    assert stages_run(root, "model@v3") == {"snapshot@d2", "perturbations@v3", "model@v3"}
    parent, child = (summary_of(root / "models" / name) for name in ("v2", "v3"))
    assert (child["images"], child["cases_trained_on"]) == (parent["images"] + 2, 2)
    trained_on = {
        (Path(case["image"]).stem, name)
        for case in project_cases(out="listed")["field_cases"]
        for name, state in case["by_model"].items()
        if state["trained_on"]
    }
    assert trained_on == {("missed", "v3"), ("spurious", "v3")}

    add_version("v4", parent="v3")
    add_cases(field, held_out=True)
    versions = Project.open().settings.versions
    assert [len(versions[name].cases) for name in ("v2", "v3", "v4")] == [0, 1, 2]
    assert "model@v3" not in project_status()["stale"]


def test_a_removed_case_leaves_every_set_and_the_others_keep_their_marks(root, probe, tmp_path):
    def listed():
        project = Project.open()
        cases = read_cases(project.case_sets(project.settings.cases), None, Progress())
        return {case.sample.name: (case.note, case.held_out) for case in cases.members}

    field = field_photographs(tmp_path / "field")
    add_cases(field, note="line 2")
    add_cases(field, held_out=True)
    add_version("v3", parent="v2")
    before = Project.open().settings.cases
    status, _, errors = probe("cases", "remove", "missed.jpg", "nothing.jpg")
    assert status == 2 and "names none of the field cases" in errors
    assert Project.open().settings.cases == before

    assert probe("cases", "remove", "Missed.JPG")[0] == 0
    assert listed() == dict.fromkeys(["images/right.jpg", "images/spurious.jpg"], ("line 2", True))
    settings = Project.open().settings
    assert (settings.versions["v2"].cases, settings.versions["v3"].cases) == ([], settings.cases)
    assert Project.open().case_sets(before)

    remove_cases(*listed())
    assert Project.open().settings.cases == []
