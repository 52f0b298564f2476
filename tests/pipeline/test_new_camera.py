"""Frames and named test sets in a project."""

import shutil

import dagster as dg
import pytest

from probe_assets import ProbeError, add_frames, add_version, init_project, project_status
from probe_assets.demo.scenes import render_dataset
from probe_assets.pipeline.orchestration import build_definitions
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import read_result
from tests.in_process import stages_run, stale_stages
from tests.support import STARTER


@pytest.fixture
def line2(tmp_path):
    return render_dataset(tmp_path / "line2", {"test": 3}, holders=True, seed=8, new_camera=True)


def test_frames_from_the_inbox_are_frozen_measured_and_adapted_to(
    project, line2, in_process, probe, monkeypatch, tmp_path
):
    monkeypatch.chdir(project)
    shutil.copytree(line2.parent / "test/images", "inbox/line 2")
    job = build_definitions(project).resolve_job_def("admit_frames")
    with dg.DagsterInstance.ephemeral() as instance:
        job.execute_in_process({"ops": {"measure": {"config": {"file": "line 2"}}}}, instance)
        key = dg.AssetCheckKey(dg.AssetKey(["v2", "drift"]), "finding")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
    shutil.rmtree("inbox")
    assert stale_stages(project) == {"report"}
    for version in ("v1", "v2"):
        drift = read_result(project / "results/drift" / version / "line-2")
        assert drift["model"]["name"] == f"models/{version}/weights.pt"

    # One of the frames is labelled, and exported under the name that such tools give any split.
    labelled = render_dataset(tmp_path / "labelled", {"train": 1}, holders=True, seed=9).parent
    for file in line2.parent.glob("test/*/*0000.*"):
        shutil.copy(file, labelled / "train" / file.parent.name)
    assert probe("add", "--test-set", f"line2={labelled}")[0] == 0
    stale = {stage.partition("@")[0] for stage in project_status()["stale"]}
    assert stale == {"test_set", "accuracy", "audit", "gate", "report"}
    assert probe("add", "v3", "--parent", "v2", "--frames", "line-2", "--steps", 2)[0] == 0
    model = build_definitions(project).resolve_assets_def(["v3", "model"])
    assert dg.AssetKey(["line-2", "frames"]) in model.dependency_keys
    assert "model@v2" not in stages_run(project, "gate@v3", "accuracy@v3")
    for stage in ("accuracy", "audit", "gate"):
        assert [*read_result(project / "results" / stage / "v3")["by_test_set"]] == ["line2"]
    assert read_result(project / "models/v3")["adaptation"]["frames"] == 2
    assert probe("report", "--out", "site")[0] == 0
    page = (project / "site/report.html").read_text()
    assert "mAP50-95 on line2" in page
    assert "unproven" not in page


def test_a_model_is_not_imported_with_only_its_training_images(tmp_path):
    data = render_dataset(tmp_path / "data", {"train": 3}, holders=True, seed=9)
    with pytest.raises(ProbeError, match="only a training split"):
        init_project(tmp_path / "project", data=data, weights=STARTER)


def test_cases_are_added_with_the_version_that_learns_from_them(project, line2, probe, monkeypatch):
    monkeypatch.chdir(project)
    assert probe("add", "v3", "--parent", "v2", "--cases", line2)[0] == 0
    settings = Project.open(project).settings
    assert settings.versions["v3"].cases == settings.cases != settings.versions["v2"].cases


def test_new_frames_replace_those_of_their_name_unless_a_version_has_learnt_from_them(
    scenes, line2, tmp_path
):
    init_project(root := tmp_path / "p", data=scenes, weights=STARTER)
    frames = line2.parent / "test/images"
    assert add_frames(frames, project=root) == add_frames(frames, project=root) == "images"
    min(frames.iterdir()).unlink()
    add_version("v2", project=root, parent="v1", frames=frames)
    learnt = Project.open(root).settings.frames
    assert [*learnt] == ["images"]

    min(frames.iterdir()).unlink()
    assert add_frames(frames, project=root).startswith("images-")
    assert Project.open(root).settings.frames["images"] == learnt["images"]
