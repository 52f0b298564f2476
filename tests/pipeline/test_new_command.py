"""The manual's recipe for a new command: `count.py` is put among the workflows, and that is all."""

import json
import shutil
import sys
from pathlib import Path

from probe_assets import init_project
from tests.released import blocks
from tests.support import PROBE, REPOSITORY, run

USE_IT = """
import json, pathlib, dagster, probe_assets
from probe_assets.pipeline.orchestration import build_definitions

probe_assets.upgrade_project()
done = dagster.materialize([build_definitions(pathlib.Path()).resolve_assets_def(["v1", "count"])])
(made,) = done.asset_materializations_for_node("v1__count")
(check,) = done.get_asset_check_evaluations()
called = probe_assets.run_count("blocks:make_detector", "../data", out="../called")
stale = probe_assets.project_status()["stale"]
print(json.dumps([called["detections"], made.metadata["detections"].value, check.passed, stale]))
"""


def test_one_file_gives_a_command_a_function_a_stage_and_an_asset(tmp_path, monkeypatch):
    blocks.write_dataset(tmp_path / "data", {"train": 4, "val": 1, "test": 2})
    (root := tmp_path / "project").mkdir()
    shutil.copy(blocks.__file__, root)
    init_project(root, data=tmp_path / "data", weights="blocks:make_detector")
    package = shutil.copytree(REPOSITORY / "probe_assets", tmp_path / "source/probe_assets")
    shutil.copy(Path(__file__).with_name("count.py"), package / "workflows")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    printed = run(sys.executable, "-c", USE_IT, cwd=root).stdout.splitlines()[-1]
    called, shown, has_passed, stale = json.loads(printed)
    assert (called, shown, has_passed) == (6, 6, True)
    assert "search@v1" in stale and "count@v1" not in stale
    assert "Count a model's detections" in run(*PROBE, "--help", cwd=root).stdout
    typed = run(*PROBE, "count", "v1", "--workers", 1, "--json", cwd=root).stdout
    assert json.loads(typed)["detections"] == 6
