import json
from pathlib import Path

import pytest

from probe_assets import ProbeError, project_status, run_loop
from probe_assets.pipeline import loop
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import read_summary, writing
from tests.projects import CHILD, settings_file

PARAMS = """
datasets: {d1: {source: x, follows: none}}
versions:
  v1: {dataset: d1, parent: none}
  v2: {dataset: d1, parent: v1, training: {epochs: 3, hsv_v: 0.1}, perturbations: {faults: glare}}
retrain: {epochs: 5}
"""
CLEAR, UNCLEAR = [0.1, 0.3], [-0.1, 0.3]


@pytest.mark.parametrize(
    ("outcomes", "stopped", "best"),
    [
        ([(CLEAR, "passed"), (CLEAR, "inconclusive"), (CLEAR, "passed")], "limit", "v2-g3"),
        ([(CLEAR, "passed"), (UNCLEAR, "passed")], "no_clear_gain", "v2-g1"),
        ([(None, "passed")], "no_clear_gain", "v2"),
        ([(CLEAR, "failed")], "gate_failed", "v2"),
    ],
)
def test_the_loop_goes_on_only_after_a_clear_gain(tmp_path, monkeypatch, outcomes, stopped, best):
    def reproduce(root, addresses, log):
        name = addresses[0].removeprefix("gate@")
        interval, verdict = outcomes[int(name[-1]) - 1]
        fresh = {"new": {"robustness": 0.5}, "gain": 0.2, "gain_interval": interval}
        for folder, kind, summary in (
            ("models", "version", {}),
            ("results/audit", "audit", {"fresh_search": fresh}),
            ("results/gate", "gate", {"verdict": verdict}),
        ):
            with writing(root / folder / name, kind) as result:
                result.summarise(summary)

    monkeypatch.setattr(loop, "reproduce", reproduce)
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


def test_a_loop_with_a_trainer_that_changes_nothing_stops_at_once(project, probe, monkeypatch):
    monkeypatch.chdir(project)
    Path("own.py").write_text("import shutil, sys\nshutil.copy(*sys.argv[2:])\n")
    command = "python own.py {data} {parent} {out}/weights.pt"
    file = settings_file(project, {"retrain": CHILD["perturbations"] | {"command": command}})
    status, out, errors = probe("loop", "v1", "--settings", file, "--json")
    assert status == 0, errors
    summary = json.loads(out)
    assert [(one["version"], one["gain"]) for one in summary["generations"]] == [("v1-g1", 0)]
    assert (summary["stopped"], summary["best"]) == ("no_clear_gain", "v1")
    assert read_summary(project / "models/v1-g1", "version")["command"] == command

    assert "model@v1-g1" not in project_status()["stale"]
    Path("own.py").write_text("exit(3)")
    assert "ended with status 3" in probe("stage", "model", "v1-g1")[2]
    assert "model@v1-g1" in project_status()["stale"]
