"""Field cases in a project."""

from pathlib import Path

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
from probe_assets.pipeline.project import Project
from tests.field import field_photographs
from tests.in_process import stages_run
from tests.projects import settings_file
from tests.released.comparing import summary_of


@pytest.fixture
def root(project, probe, monkeypatch):
    monkeypatch.chdir(project)
    return project


def test_field_cases_reach_only_the_next_retrain(root, probe, tmp_path):
    field = field_photographs(tmp_path / "field")
    (field / "cases.csv").write_text("image,note,held_out\nright.jpg,by night,yes\n")
    assert probe("cases", "add", field, "--note", "line 2")[0] == 0
    (field / "cases.csv").unlink()
    stale = {stage.partition("@")[0] for stage in project_status()["stale"]}
    assert stale == {"cases", "audit", "gate", "report"}
    assert len([*root.glob("data/cases/*.dvc")]) == 1

    assert stages_run(root, "cases") == {"cases"}
    listed = summary_of(root / "results/cases")["field_cases"]
    notes = {Path(case["image"]).stem: case["note"] for case in listed}
    assert (notes["missed"], notes["right"]) == ("line 2", "by night")
    missed = pd.read_parquet("results/cases/clean_failures.parquet")["id"][0]
    outcomes = failure_history(missed, out="followed")["by_model"]
    assert {name: one["verdict"] for name, one in outcomes.items()} == {
        "v1": "missed",
        "v2": "missed",
    }

    assert probe("stage", "gate", "v2")[0] == 0
    assert len(summary_of(root / "results/gate/v2")["field_cases"]) == 3

    more = render_dataset(tmp_path / "more", {"train": 2}, holders=True, seed=10)
    effort = {
        "training": {"epochs": 1, "imgsz": 64, "validation_images": 0},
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
