"""DVC as its users expect it, with a real remote."""

import json
import shlex

from probe_assets import archive_version, project_status, remove_version
from probe_assets.pipeline.tools import DVC
from tests.in_process import run_dvc, stages_run, stale_stages
from tests.projects import commit
from tests.support import fenced_blocks, fingerprint, run


def test_a_fresh_clone_pulls_everything_and_reruns_nothing(project, tmp_path):
    run_dvc("remote", "add", "--default", "shelf", tmp_path / "remote", cwd=project)
    commit(project)
    run_dvc("push", cwd=project)
    run("git", "clone", project, clone := tmp_path / "clone")
    run_dvc("pull", cwd=clone)
    assert stages_run(clone) == set()
    assert fingerprint(clone / "results") == fingerprint(project / "results")


def test_an_experiment_shows_in_metrics_and_plots_and_an_old_commit_comes_back(project):
    before = fingerprint(project / "results")
    (block,) = (b for b in fenced_blocks("docs/projects.md", "sh") if b.startswith("dvc exp"))
    for line in block.splitlines():
        run_dvc(*shlex.split(line, comments=True)[1:], cwd=project)
    changes = json.loads(run(*DVC, "metrics", "diff", "--json", cwd=project).stdout)
    assert changes["results/metrics.json"]["v1.robustness"]["diff"] != 0
    plots = json.loads(run(*DVC, "plots", "show", "--json", cwd=project).stdout)["data"]
    (bars,) = plots["results/robustness.csv"]
    assert [row["version"] for row in bars["content"]["data"]["values"]] == ["v1", "v2"]
    assert plots["results/report/hold_curves.svg"][0]["type"] == "image"

    commit(project)
    run("git", "checkout", "HEAD~1", cwd=project)
    run_dvc("checkout", cwd=project)
    assert fingerprint(project / "results") == before


def test_an_archived_version_keeps_its_results_and_leaves_the_matrices(project):
    before = fingerprint(project / "models")
    archive_version("v1", project=project)
    expected = {"drift@v1", "drift@v2", "cases", "transfer", "study", "report"}
    assert set(project_status(project)["stale"]) == expected
    assert stages_run(project) == expected
    assert stale_stages(project) == set()
    cells = json.loads((project / "results/transfer/summary.json").read_text())["cells"]
    assert [(cell["target"], cell["source"]) for cell in cells] == [("v2", "v2")]
    assert fingerprint(project / "models") == before
    assert "search" in project_status(project)["versions"]["v1"]


def test_a_removed_version_leaves_no_orphan_and_loses_nothing(project):
    weights = (project / "models/v2/weights.pt").read_bytes()
    remove_version("v2", project=project)
    assert [*project.glob("results/*/v2"), *project.glob("models/v2")] == []
    assert "@v2" not in (project / "dvc.lock").read_text()
    assert next(project.glob(".probe/removed/v2-*/models/weights.pt")).read_bytes() == weights
    assert stale_stages(project) == {"cases", "transfer", "study", "report"}
