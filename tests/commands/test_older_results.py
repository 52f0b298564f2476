"""What an earlier release stored loads as today's types, and keeps its own settings."""

import shutil
from pathlib import Path

import pytest

from probe_assets import load_failures, project_report, run_replay
from probe_assets.analysis.audit_result import AuditResult
from probe_assets.analysis.metamorphic_result import MetamorphicResult
from probe_assets.analysis.replay import ReplayResult
from probe_assets.analysis.search_result import SearchResult
from probe_assets.analysis.stability import StabilityResult
from probe_assets.analysis.study import StudyResult
from probe_assets.analysis.transfer import TransferResult
from probe_assets.overview.result import ProjectResult
from probe_assets.storage.results import load_result, stored_kind
from tests.released.archives import unpack
from tests.released.comparing import assert_holds, summary_of
from tests.report.browsing import assert_fits_every_screen
from tests.support import REPOSITORY, visit

FORMS = (
    *(SearchResult, AuditResult, MetamorphicResult, StabilityResult),
    *(StudyResult, TransferResult, ReplayResult, ProjectResult),
)


@pytest.fixture(scope="module", params=["format-1", "format-2"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for name in ("results", "project"):
        unpack(REPOSITORY / "tests/released" / request.param / f"{name}.tar.xz", folder / name)
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_loads_as_its_type_and_loses_no_key(stored, form):
    folders = [path.parent for path in stored.rglob("summary.json")]
    folders = [folder for folder in folders if stored_kind(folder) == form.stored_kind()]
    results = {folder: load_result(folder, form) for folder in folders}
    assert any(isinstance(result, form) for result in results.values())
    for folder, result in results.items():
        assert result.headline() and result.scores() is not None
        assert_holds(result.dump(), summary_of(folder))


def test_an_older_project_gets_a_page_and_replays_with_its_own_nms(
    stored, page, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(stored / "project", tmp_path / "project"))
    assert project_report(".", out="page")["next_steps"]
    assert visit(page, Path("page/report.html").absolute()) == []
    assert_fits_every_screen(page)
    failure = load_failures("results/search/v1")[0]
    again = run_replay(failure.id, failures="results/search/v1", out="again")
    assert again["settings"]["model"]["nms_iou"] == 0.5
    assert [one["verdict"] for one in again["by_model"].values()] == [failure.verdict]
