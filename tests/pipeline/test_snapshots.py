"""What DVC makes of a dataset that is frozen again, mended, or not on this machine."""

import os
import shutil
import sys
from unittest import mock

import pandas as pd
import pytest

from probe_assets import add_version, init_project, project_status, remove_version
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.tools import DVC
from tests.in_process import run_probe, stages_run
from tests.projects import commit
from tests.support import STARTER, run


@pytest.fixture(scope="module")
def frozen(scenes, tmp_path_factory):
    """The folder round a project whose one snapshot is made and committed."""
    folder = tmp_path_factory.mktemp("frozen")
    shutil.copytree(scenes.parent, folder / "dataset")
    shutil.copy(STARTER, folder / "best.pt")
    init_project(folder / "p", data=folder / "dataset", weights=folder / "best.pt")
    stages_run(folder / "p", "snapshot@d1")
    commit(folder / "p")
    return folder


@pytest.fixture
def moved(frozen, tmp_path):
    return shutil.copytree(frozen, tmp_path / "US$ $HOME $x") / "p"


def test_nothing_that_is_committed_names_this_machines_folders(frozen):
    run("git", "grep", "--fixed-strings", frozen.name, cwd=frozen / "p", status=1)


def test_a_source_is_found_from_a_project_behind_a_link(frozen, tmp_path):
    (tmp_path / "link").symlink_to(frozen / "p")
    project = Project.open(tmp_path / "link")
    assert project.relative(tmp_path / "link/inbox/a.pt") == "inbox/a.pt"
    assert (project.root / project.relative(STARTER)).samefile(STARTER)


def test_equal_data_gives_an_equal_snapshot_in_any_folder_and_time_zone(moved):
    before = (moved / "dvc.lock").read_text()
    with mock.patch.dict(os.environ, TZ="Asia/Tokyo"):
        said = run(*DVC, "repro", "--force", "--single-item", "snapshot@d1", cwd=moved).stdout
    assert "Running stage 'snapshot@d1'" in said
    assert (moved / "dvc.lock").read_text() == before


def test_a_snapshot_never_comes_back_with_other_labels_than_its_source_has(moved):
    label = min(moved.parent.glob("dataset/train/labels/*"))
    whole, boxes = (
        label.read_text(),
        len(pd.read_parquet(moved / "data/snapshots/d1/boxes.parquet")),
    )

    def boxes_frozen(when_added, when_run):
        label.write_text(when_added)
        add_version("v2", project=moved, parent="v1", data=moved.parent / "dataset")
        label.write_text(when_run)
        stages_run(moved, "snapshot@d2")
        assert "snapshot@d2" not in project_status(moved)["stale"]
        count = len(pd.read_parquet(moved / "data/snapshots/d2/boxes.parquet"))
        remove_version("v2", project=moved)
        return count

    one_short = whole.partition("\n")[2]
    assert boxes_frozen(whole, one_short) == boxes - 1
    assert boxes_frozen(whole, whole) == boxes


def test_a_fresh_clone_is_told_to_pull(frozen, tmp_path):
    assert project_status(frozen / "p")["not_pulled"] == []
    run("git", "clone", frozen / "p", clone := tmp_path / "clone")
    assert "Run `dvc pull`" in run_probe("status", cwd=clone).stdout
    for command in (("search", "v1"), ("export", "v1"), ("stage", "snapshot", "d1")):
        assert "Run `dvc pull`" in run_probe(*command, cwd=clone, status=2).stderr


def test_dagster_finds_its_home_without_a_shell(moved, monkeypatch):
    monkeypatch.delenv("PWD", raising=False)
    run(sys.executable, "-m", "dagster", "run", "list", cwd=moved)
    assert (moved / ".dagster/history/runs.db").exists()
