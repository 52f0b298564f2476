"""A tiny but real project, made by the manual's commands: v1 through Dagster, v2 through DVC."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from unittest import mock

from tests.in_process import run_probe, stages_in_process, stages_run
from tests.support import REPOSITORY, STARTER, fenced_blocks, run

GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}
FAULTS = {
    "faults": ["patch", "sticker", "defocus"],
    "fault_limits": {"sticker": 0.4, "defocus": 0.3},
}
TINY = {
    "search": FAULTS | {"images": 2, "evaluations": 24, "draws": 1},
    "stability": {"images": 1, "patches": 6},
    "metamorphic": {"images": 1, "levels": 1},
    "gate": {"images": 2, "evaluations": 16, "draws": 1, "levels": 1, "fewest_groups": 2},
    "study": {
        "enabled": True,
        "images": 1,
        "transfer_images": 1,
        "runs": 1,
        "generations": 2,
        "population": 4,
    },
    "retrain": {"epochs": 1, "imgsz": 64, "images": 1, "evaluations": 8, "faults": ["patch"]},
    "compute": {"workers": 1},
}
# Two validation images would often prefer the parent, and the child would then be a copy.
CHILD = {
    "training": {
        "epochs": 1,
        "imgsz": 256,
        "batch": 4,
        "learning_rate": 0.00001,
        "validation_images": 0,
    },
    "perturbations": FAULTS | {"images": 2, "evaluations": 24, "metamorphic_images": 1},
}


def settings_file(folder, content):
    (folder / "settings.json").write_text(json.dumps(content))
    return folder / "settings.json"


def commit(project):
    run("git", "add", "--all", cwd=project)
    run("git", "commit", "--message", "Run the loop", cwd=project)


def build_project(folder, scenes):
    """In a process of its own, which logs the hosts that it and its children call."""
    shutil.copytree(scenes.parent, folder / "dataset")
    shutil.copy(STARTER, folder / "best.pt")
    path = os.pathsep.join(map(str, (REPOSITORY / "tests/watch", REPOSITORY)))
    with mock.patch.dict(os.environ, PYTHONPATH=path, HOSTS_LOG=str(folder / "hosts")):
        run(sys.executable, "-m", __name__, folder)


def _follow_the_manual(folder):
    from probe_assets.pipeline.orchestration import build_definitions

    lines = fenced_blocks("docs/projects.md", "sh")[0].splitlines()
    init, change_folder, add, repro, status = (shlex.split(line, comments=True) for line in lines)
    assert repro == ["dvc", "repro"] and init[0] == add[0] == status[0] == "probe"
    root = folder / change_folder[1]

    run_probe(*init[1:], "--settings", settings_file(folder, TINY), cwd=folder)
    run_probe(*add[1:], "--settings", settings_file(folder, {"versions": {"v2": CHILD}}), cwd=root)
    with stages_in_process():
        job = build_definitions(root).resolve_job_def("version_v1").execute_in_process()
    log = {"through_dvc": sorted(stages_run(root))}
    log["status"] = run_probe(*status[1:], cwd=root).stdout
    log["checks"] = {
        f"{check.asset_key.path[-1]}/{check.check_name}": check.passed
        for check in job.get_asset_check_evaluations()
    }
    log["assets"] = {
        made.asset_key.to_user_string(): {"tags": made.tags, "metadata": list(made.metadata)}
        for event in job.get_asset_materialization_events()
        for made in [event.step_materialization_data.materialization]
    }
    commit(root)
    (folder / "log.json").write_text(json.dumps(log))


if __name__ == "__main__":
    _follow_the_manual(Path(sys.argv[1]))
