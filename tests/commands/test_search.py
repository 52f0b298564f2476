import json
import os
import re
import shutil
import subprocess
import threading

import dask
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster, SchedulerPlugin

from probe_assets import ProbeError, run_audit, run_export, run_replay, run_search
from probe_assets.core.paths import shown_path
from probe_assets.core.progress import Progress
from probe_assets.detectors.model import find_model
from probe_assets.execution.pools import DaskPool
from probe_assets.settings.root import Settings
from tests.datasets.building import read
from tests.support import (
    ON_THIS_MACHINE,
    PROBE,
    STARTER,
    assert_replays_in_plain_ultralytics,
    fingerprint,
    is_alive,
    run,
    start_dask_worker,
    wait_until,
)

EFFORT = {"search": {"evaluations": 28, "images": 3, "faults": ["patch"]}}
THREE_WORKERS = threading.Barrier(3)


@pytest.fixture(scope="module")
def found(scenes, tmp_path_factory):
    out, before = tmp_path_factory.mktemp("found"), fingerprint(scenes.parent)
    run_search(STARTER, scenes, out=out, settings=EFFORT | {"compute": {"workers": 2}})
    assert fingerprint(scenes.parent) == before
    return out


def catalogue(folder):
    return pd.read_parquet(folder / "failures.parquet")


def test_every_failure_replays_and_the_summary_adds_up(found, scenes, starter):
    summary, failures = json.loads((found / "summary.json").read_text()), catalogue(found)
    assert_replays_in_plain_ultralytics(failures, starter, scenes.parent, imgsz=256)
    assert summary["evaluations"] == 3 * 28
    assert summary["broken"] == len(failures.groupby(["image", "object"]))
    assert summary["broken"] <= summary["clean_correct"] <= summary["objects"]
    assert failures["image"].str.startswith("test/").all()
    assert failures["id"].is_unique
    assert failures["id"][0] in (found / "report.html").read_text()


def test_a_killed_search_leaves_no_worker_and_resumes_on_one_to_the_same_catalogue(
    found, scenes, tmp_path
):
    flags = "--evaluations 28 --images 3 --faults patch --workers 1"
    command = [*PROBE, "search", STARTER, scenes, "--out", tmp_path / "out", *flags.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(tmp_path.glob(".out.partial/units/*.json"))) >= 2)
        children = psutil.Process(process.pid).children()
        process.kill()

    wait_until(lambda: not any(map(is_alive, children)))
    assert children and not (tmp_path / "out").exists()
    said = run(*command).stderr
    assert "finished units are reused" in said
    (first,) = re.findall(r"A first failure, (\w+): ", said)
    assert first in set(catalogue(found)["id"])
    pd.testing.assert_frame_equal(catalogue(tmp_path / "out"), catalogue(found))
    assert os.listdir(tmp_path) == ["out"]


class KillsTheFirstWorkerGivenAUnit(SchedulerPlugin):
    """It acts inside the scheduler, so the unit cannot finish first."""

    def __init__(self, scheduler, workers, weights):
        self.tasks, self.workers, self.weights, self.killed = scheduler.tasks, workers, weights, []

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing" and key.startswith("run_units") and not self.killed:
            os.remove(self.weights)  # What follows must not need this machine's copy.
            self.killed.append(self.tasks[key].processing_on.name)
            self.workers[self.killed[0]].kill()


def test_dask_gives_the_same_catalogue_though_a_worker_is_killed(found, own_scenes, tmp_path):
    weights = shutil.copy(STARTER, own_scenes.parent)
    with LocalCluster(n_workers=0, **ON_THIS_MACHINE) as cluster:
        workers = {name: start_dask_worker(cluster, name, tmp_path) for name in "ab"}
        killer = KillsTheFirstWorkerGivenAUnit(cluster.scheduler, workers, weights)
        cluster.scheduler.add_plugin(killer)
        try:
            wait_until(lambda: len(cluster.scheduler.running) == 2)
            settings = EFFORT | {"compute": {"scheduler": cluster.scheduler_address}}
            run_search(weights, own_scenes, out=tmp_path / "out", settings=settings)
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
    assert killer.killed
    pd.testing.assert_frame_equal(catalogue(tmp_path / "out"), catalogue(found))


def test_every_dask_worker_is_given_work_though_only_one_holds_the_model():
    model = find_model(STARTER, Settings().model)
    threads = {"processes": False, "protocol": "tcp", "threads_per_worker": 1}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(n_workers=3, **threads, **ON_THIS_MACHINE) as cluster,
    ):
        pool = DaskPool(cluster.scheduler_address, Progress())
        try:
            tasks = [pool.submit(meet_the_other_workers, model) for _ in range(pool.size)]
            assert sorted(task.result() for task in tasks) == [0, 1, 2]
        finally:
            pool.close(abandon_work=False)


def meet_the_other_workers(model):
    return THREE_WORKERS.wait(timeout=60)


def test_a_model_audited_against_itself_has_fixed_nothing(found, scenes, tmp_path):
    settings = {"search": {"faults": ["patch"], "evaluations": 12, "images": 1}}
    summary = run_audit(STARTER, STARTER, scenes, out=tmp_path, settings=settings, failures=[found])
    assert summary["replay"]["given"]["still_failing"] == len(catalogue(found))
    assert set(catalogue(tmp_path)["status"]) == {"still_failing"}
    assert (summary["fresh_search"]["gain"], summary["new_failures"]) == (0, 0)


def test_a_warm_start_is_recorded_and_is_only_for_guided(found, scenes, tmp_path):
    settings = {"search": {"faults": ["patch"], "evaluations": 16, "images": 1}}
    summary = run_search(STARTER, scenes, out=tmp_path, settings=settings, warm_start=found)
    warm = catalogue(tmp_path)
    cold = catalogue(found).query("image in @warm.image")
    assert summary["warm_start"] and warm["budget"].min() <= cold["budget"].min()
    with pytest.raises(ProbeError, match="--method guided"):
        run_search(
            STARTER,
            scenes,
            out=tmp_path,
            settings={"search": {"method": "nsga2"}},
            warm_start=found,
        )


def test_models_that_no_patch_breaks_can_be_audited(scenes, tmp_path):
    model, settings = (
        "tests.detectors.plugins:constant",
        {"search": {"faults": ["patch"], "evaluations": 2}},
    )
    summary = run_audit(model, model, scenes, out=tmp_path, settings=settings)
    assert (summary["replay"]["held_out"]["failures"], len(catalogue(tmp_path))) == (0, 0)


def test_an_export_of_unsplit_data_with_gaps_in_its_class_ids_can_be_trained_on(dataset, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for sample in dataset.samples:
        shutil.copy(sample.path, flat)
        lines = (sample.path.parents[1] / "labels" / f"{sample.path.stem}.txt").read_text()
        gapped = re.sub(r"^\d", lambda found: "125"[int(found[0])], lines, flags=re.M)
        (flat / sample.path.name).with_suffix(".txt").write_text(gapped)
    (flat / "data.yaml").write_text("names: {1: screw, 2: noscrew, 5: holder}")
    settings = {"search": {"faults": ["patch"], "split": "train", "images": 1, "evaluations": 20}}
    run_search(STARTER, flat, out=tmp_path / "found", settings=settings)
    assert run_export(tmp_path / "found", flat, out=tmp_path / "set")["images"]
    assert read(tmp_path / "set").names == dataset.names


def test_a_result_cannot_choose_what_a_replay_imports(found, tmp_path):
    copy = shutil.copytree(found, tmp_path / "copy")
    text = (copy / "summary.json").read_text()
    (copy / "summary.json").write_text(
        text.replace(shown_path(STARTER), "tests.detectors.plugins:constant")
    )
    with pytest.raises(ProbeError, match="Name it with --model"):
        run_replay(catalogue(found)["id"][0], failures=copy, out=tmp_path / "out")
