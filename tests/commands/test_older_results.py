"""A project of an earlier release gets today's page, and keeps its own settings."""

from pathlib import Path

import pytest

from probe_assets import load_failures, project_report, run_replay
from tests.released.archives import unpack
from tests.report.browsing import assert_fits_every_screen
from tests.support import REPOSITORY, visit


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_an_older_project_gets_a_page_and_replays_with_its_own_nms(
    release, page, tmp_path, monkeypatch
):
    monkeypatch.chdir(unpack(REPOSITORY / "tests/released" / release / "project.tar.xz", tmp_path))
    assert project_report(".", out="page")["next_steps"]
    assert visit(page, Path("page/report.html").absolute()) == []
    assert_fits_every_screen(page)
    failure = load_failures("results/search/v1")[0]
    again = run_replay(failure.id, failures="results/search/v1", out="again")
    assert again["settings"]["model"]["nms_iou"] == 0.5
    assert [one["verdict"] for one in again["by_model"].values()] == [failure.verdict]
