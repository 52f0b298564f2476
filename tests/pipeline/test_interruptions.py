"""Nothing finished is lost, nothing partial is taken for complete, and the next run carries on."""

import os
import resource
import shutil
import subprocess
from unittest import mock

import dagster as dg
import pandas as pd
import psutil
import pytest

from probe_assets.pipeline.orchestration.liveness import live_runs, sign_run
from probe_assets.pipeline.tools import DVC, tool_environment
from tests.in_process import run_probe, stages_run, stale_stages
from tests.projects import CHILD, settings_file
from tests.support import PROBE, fingerprint, is_alive, run, wait_until

KILLED = ("data/snapshots/d2", "results/perturbations/v3", "models/v3", "results/search/v3")
"""Every other stage writes its result as the search does."""


def start_repro(project, *stages):
    options = {"cwd": project, "env": tool_environment(), "stdout": subprocess.DEVNULL}
    return subprocess.Popen([*DVC, "repro", *stages], **options)


def is_being_written(out):
    return (out.parent / f".{out.name}.partial" / "result").exists()


def test_a_kill_during_each_kind_of_stage_changes_no_result(project, finished, tmp_path):
    shutil.rmtree(project / ".probe")
    twin = settings_file(tmp_path, {"versions": {"v3": CHILD}})
    data = finished / "dataset"
    run_probe("add", "v3", "--parent", "v1", "--data", data, "--settings", twin, cwd=project)
    earlier = fingerprint(project / "models"), fingerprint(project / "results/search")

    waiting = {project / out for out in KILLED}
    while waiting:
        with start_repro(project, "search@v3") as dvc:
            wait_until(lambda: any(map(is_being_written, waiting)) or dvc.poll() is not None)
            (out,) = filter(is_being_written, waiting)
            children = psutil.Process(dvc.pid).children(recursive=True)
            children[0].kill() if len(waiting) % 2 else dvc.kill()
        wait_until(lambda children=children: not any(map(is_alive, children)), seconds=30)
        assert not out.exists() or (out / "summary.json").exists()
        waiting.remove(out)

    assert stages_run(project, "search@v3") == {"search@v3"}
    assert not [*project.rglob("*.partial")]
    assert earlier[0].items() <= fingerprint(project / "models").items()
    assert earlier[1].items() <= fingerprint(project / "results/search").items()
    assert len({(project / f"models/{v}/weights.pt").read_bytes() for v in ("v2", "v3")}) == 1
    catalogues = (project / f"results/search/{v}/failures.parquet" for v in ("v2", "v3"))
    pd.testing.assert_frame_equal(*map(pd.read_parquet, catalogues))


@pytest.mark.parametrize(
    ("stage", "out"), [("snapshot", "data/snapshots/d1"), ("model", "models/v1")]
)
def test_a_disk_that_takes_no_more_gets_one_line_and_spoils_nothing(project, finished, stage, out):
    (project.parent / "dataset").symlink_to(finished / "dataset")

    def cramp():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    command = *PROBE, "stage", stage, out.rpartition("/")[2]
    refusal = run(*command, cwd=project, status=2, preexec_fn=cramp).stderr
    assert "free space" in refusal and "Traceback" not in refusal
    assert stale_stages(project) == set()


def test_a_second_run_at_once_is_refused_and_status_still_answers(project):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("patches: 6", "patches: 7"))
    with start_repro(project, "stability@v1") as first:
        wait_until(lambda: is_being_written(project / "results/stability/v1"))
        (stage,) = psutil.Process(first.pid).children()
        stage.suspend()
        try:
            assert "is busy" in run(*DVC, "repro", "stability@v1", cwd=project, status=255).stderr
            assert "stability@v1" in run_probe("status", cwd=project).stdout
        finally:
            stage.resume()
    assert first.returncode == 0
    assert "stability@v1" not in stale_stages(project)


def test_a_run_that_died_with_dagster_stops_holding_up_the_queue():
    with dg.DagsterInstance.ephemeral() as instance, subprocess.Popen(["sleep", "600"]) as worker:
        started = dg.DagsterRunStatus.STARTED
        alive, dead = (instance.add_run(dg.DagsterRun("job", status=started)) for _ in range(2))
        sign_run(instance, alive.run_id)
        with mock.patch.object(os, "getpid", return_value=worker.pid):
            sign_run(instance, dead.run_id)
        worker.kill()
        worker.wait()
        assert [one.run_id for one in live_runs(instance)] == [alive.run_id]
        assert instance.get_run_by_id(dead.run_id).is_failure
