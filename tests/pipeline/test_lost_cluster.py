"""A real Dask cluster goes away in the middle of a search."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from probe_assets import ProbeError, run_search
from probe_assets.execution import pools
from tests.support import ON_THIS_MACHINE, start_dask_worker, wait_until

HELD_ONCE_A_UNIT_IS_KEPT = """
import pathlib, time

def load():
    def detect(images):
        while pathlib.Path({hold!r}).exists() and list(pathlib.Path({units!r}).glob("*.json")):
            time.sleep(0.05)
        return [[] for _ in images]

    detect.names = ["screw"]
    return detect

load.digest = "1"
"""


@pytest.mark.parametrize(
    ("lost", "message"), [("workers", "none came in 1 s"), ("all", "was lost")]
)
def test_it_stops_with_the_finished_work_kept(scenes, tmp_path, monkeypatch, caplog, lost, message):
    hold, units = tmp_path / "hold", tmp_path / ".out.partial/units"
    source = HELD_ONCE_A_UNIT_IS_KEPT.format(hold=str(hold), units=str(units))
    (tmp_path / f"held_{lost}.py").write_text(source)
    hold.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pools, "_WORKER_WAIT_SECONDS", 1)
    caplog.set_level(logging.INFO, "probe_assets")

    def search(**compute):
        settings = {"search": {"split": "train", "evaluations": 8}, "compute": compute}
        return run_search(f"held_{lost}:load", scenes, out="out", settings=settings)

    with (
        LocalCluster(n_workers=0, **ON_THIS_MACHINE) as cluster,
        ThreadPoolExecutor() as background,
    ):
        worker = start_dask_worker(cluster, "a", tmp_path)
        try:
            wait_until(lambda: cluster.scheduler.workers)
            searching = background.submit(search, scheduler=cluster.scheduler_address)
            wait_until(lambda: searching.done() or len([*units.glob("*.json")]) > 1)
            worker.kill() if lost == "workers" else cluster.close()
            with pytest.raises(ProbeError, match=message):
                searching.result(timeout=120)
        finally:
            worker.kill()
            worker.wait()

    hold.unlink()
    assert search(workers=1)["images"] == 8
    assert "finished units are reused" in caplog.text
