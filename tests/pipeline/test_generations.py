import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from probe_assets import ProbeError, add_version, project_status, run_loop
from probe_assets.pipeline import loop
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import read_summary
from tests.in_process import stages_run
from tests.projects import CHILD, settings_file

PARAMS = """
datasets: {d1: {source: x, follows: none}}
versions:
  v1: {dataset: d1, parent: none}
  v2: {dataset: d1, parent: v1, training: {epochs: 3, hsv_v: 0.1}, perturbations: {faults: glare}}
retrain: {epochs: 5}
"""
GOOD = {"finding": "better", "verdict": "passed", "has_lost": False}


@pytest.mark.parametrize(
    ("outcomes", "stopped", "best"),
    [
        ([{}, {}, {}], "limit", "v2-g3"),
        ([{}, {"verdict": "inconclusive"}], "gate_inconclusive", "v2-g1"),
        ([{}, {"finding": "unclear"}], "no_clear_gain", "v2-g1"),
        ([{"finding": "worse"}], "worse", "v2"),
        ([{"verdict": "failed"}], "gate_failed", "v2"),
        ([{"has_lost": True}], "lost_clean_accuracy", "v2"),
    ],
)
def test_the_loop_goes_on_only_after_a_clear_gain(tmp_path, monkeypatch, outcomes, stopped, best):
    def outcome(name):
        return GOOD | outcomes[int(name[-1]) - 1]

    def stored(folder):
        finding, verdict, _ = outcome(folder.name).values()
        new = SimpleNamespace(robustness=0.5)
        fresh = SimpleNamespace(finding=finding, new=new, gain=0.2, gain_interval=None)
        return SimpleNamespace(fresh_search=fresh, verdict=verdict, passed=verdict == "passed")

    monkeypatch.setattr(loop, "reproduce", lambda *_: None)
    monkeypatch.setattr(loop, "stored_as", lambda folder, _: stored(folder))
    monkeypatch.setattr(loop, "has_lost_accuracy", lambda _, name: outcome(name)["has_lost"])
    (tmp_path / "params.yaml").write_text(PARAMS)
    summary = run_loop("v2", project=tmp_path)
    assert (summary["stopped"], summary["best"]) == (stopped, best)
    assert run_loop("v2", project=tmp_path) == summary
    _, _, *made = Project.open(tmp_path).settings.versions.values()
    assert [one.parent for one in made] == ["v2", "v2-g1", "v2-g2"][: len(outcomes)]
    recipes = {(v.training.epochs, v.training.hsv_v, v.perturbations.faults) for v in made}
    assert recipes == {(5, 0.1, ("glare",))}
    with pytest.raises(ProbeError, match="has no version `v9`"):
        run_loop("v9", project=tmp_path)


def test_a_loop_with_a_trainer_that_changes_nothing_stops_at_once(
    project, in_process, probe, monkeypatch
):
    monkeypatch.chdir(project)
    Path("own.py").write_text("import shutil, sys\nshutil.copy(*sys.argv[2:])\n")
    command = "python own.py {data} {parent} {out}/weights.pt"
    file = settings_file(project, {"retrain": CHILD["perturbations"] | {"command": command}})
    status, out, errors = probe("loop", "v1", "--settings", file, "--json")
    assert status == 0, errors
    summary = json.loads(out)
    assert [(one["version"], one["gain"]) for one in summary["generations"]] == [("v1-g1", 0)]
    assert summary["best"] == "v1"
    assert read_summary(project / "models/v1-g1", "version")["command"] == command


def test_the_run_cache_never_answers_for_an_edited_script(project):
    script, params = project / "own.py", project / "params.yaml"
    script.write_text("import shutil, sys\nshutil.copy('models/v1/weights.pt', sys.argv[2])\n")
    add_version("v3", project=project, command="python own.py {data} {out}/weights.pt --slow")
    first = params.read_text()
    stages_run(project, "drift@v3")
    params.write_text(first.replace("--slow", "--fast"))
    stages_run(project, "model@v3")

    script.write_text(f"{script.read_text()}open('edited', 'w')\n")
    status = project_status(project)
    assert "model@v3" not in status["stale"] and "has been edited" in status["notes"][0]
    params.write_text(first)
    assert "model@v3" in stages_run(project, "model@v3") and (project / "edited").exists()
    assert "model@v3" not in stages_run(project, "model@v3")
    assert project_status(project)["notes"] == []
