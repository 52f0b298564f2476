"""A project that a release made can be read, and once it is upgraded its loop carries on.

`pin.py` made each `project.tar.xz`: v1 is the starter, and v2 is retrained on its failures.
"""

import shutil
from pathlib import Path

import pytest

from probe_assets import failure_history, project_status, upgrade_project
from probe_assets.pipeline.dvc_file import new_dvc_file
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.yaml_edits import load, merged
from tests.in_process import run_dvc, stages_run, stale_stages
from tests.released.archives import unpack
from tests.released.comparing import pixels_of, summary_of
from tests.support import fingerprint, run

FROZEN = ("snapshot", "perturbations", "model")
LESS_EFFORT = {
    "search": {"faults": ["patch", "haze"], "images": 1, "evaluations": 8, "draws": 1},
    "gate": {"evaluations": 4, "draws": 1},
    "metamorphic": {"transformations": ["blur"]},
    "stability": {"images": 1, "patches": 2},
    "study": {"generations": 1},
}
OWN_STAGE = """\
  # Ours, for the line's dashboard.
  publish:
    cmd: echo published  # for now
    deps: [results/metrics.json]
"""


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda one: one.name
)
def stored(request, tmp_path_factory):
    """With DVC's cache filled again. An unchanged lock file shows that this hid no change."""
    root = unpack(request.param / "project.tar.xz", tmp_path_factory.mktemp("project"))
    lock = (root / "dvc.lock").read_text()
    run("git", "init", cwd=root)
    run_dvc("commit", "--force", cwd=root)
    assert (root / "dvc.lock").read_text() == lock
    return root


@pytest.fixture
def root(stored, probe, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "old project"))
    return Path.cwd()


def kinds(stages):
    return {stage.partition("@")[0] for stage in stages}


def test_it_is_read_as_it_is_and_whatever_would_change_it_asks_for_the_upgrade(root, probe):
    before = fingerprint(root / "results"), Path("params.yaml").read_text()
    status, printed, notes = probe("status")
    assert status == 0 and "v2" in printed and "probe upgrade" in notes
    assert probe("report")[0] == 0
    for words in ("add v3 --parent v2", "promote v1", "loop v2", "stage search v1 --revision 1"):
        status, _, error = probe(*words.split())
        assert status == 2 and "Run `probe upgrade`" in error, words
    assert before == (fingerprint(root / "results"), Path("params.yaml").read_text())


def test_the_upgrade_gives_todays_stages_and_keeps_the_users_own(root, probe):
    stages = Path("dvc.yaml").read_text().replace("  report:\n", f"{OWN_STAGE}\n  report:\n")
    stages = stages.replace("- waivers.yaml\n", "- waivers.yaml  # QA signs it\n        - .env\n")
    Path("dvc.yaml").write_text(stages)
    assert probe("upgrade")[0] == 0
    upgraded = Path("dvc.yaml").read_text()
    assert OWN_STAGE in upgraded and "# QA signs it" in upgraded
    assert "# `probe promote` pins one" in Path("params.yaml").read_text()
    for name, new in load(new_dvc_file())["stages"].items():
        new, old = (one.get("do", one) for one in (new, load(upgraded)["stages"][name]))
        assert old["cmd"] == new["cmd"]
        assert all({*new.get(key, ())} <= {*old.get(key, ())} for key in ("deps", "params", "outs"))
    assert ".env" in load(upgraded)["stages"]["gate"]["do"]["deps"]

    before = fingerprint(root)
    assert upgrade_project()["changed"] == [] and fingerprint(root) == before


def test_a_stage_of_the_users_own_is_never_overwritten(root, probe):
    Path("dvc.yaml").write_text(
        merged(Path("dvc.yaml").read_text(), {"drift": {"cmd": "ls"}}, ["stages"])
    )
    before = fingerprint(root)
    status, _, error = probe("upgrade")
    assert status == 2 and "of your own named `drift`" in error
    assert fingerprint(root) == before


def test_after_the_upgrade_everything_is_measured_again_and_nothing_is_retrained(root):
    old_keys = {"v2": {"perturbations": {"method": "targeted"}, "controls": False}}
    params = merged(Path("params.yaml").read_text(), {"versions": old_keys} | LESS_EFFORT)
    Path("params.yaml").write_text(params)
    run_dvc("commit", "--force", cwd=root)
    kept = ("data/snapshots", "results/perturbations", "models")
    before, followed = [fingerprint(root / one) for one in kept], root / "printed/history"
    upgrade_project()
    assert "targeted" not in Path("params.yaml").read_text()
    assert Project.open().version("v2").perturbations.method == "guided"
    stale = kinds(stale_stages(root))
    assert stale.isdisjoint(FROZEN) and {"accuracy", "search", "audit", "gate", "drift"} <= stale
    assert kinds(project_status()["stale"]) == stale - {"placeholders"}

    ran = stages_run(root, "search@v2")
    assert "search" not in project_status()["versions"]["v1"], "it was measured in another way"
    assert kinds(ran | stages_run(root)) == stale
    assert stale_stages(root) == set()
    assert before == [fingerprint(root / one) for one in kept]

    failure_history(summary_of(followed)["id"], out="followed")
    assert pixels_of(root / "followed/perturbed.png") == pixels_of(followed / "perturbed.png")
