import json
import shutil
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from ruamel.yaml import YAML

from probe_assets import ProbeError, init_project
from probe_assets.pipeline import github
from probe_assets.pipeline.github import REQUIREMENTS, WORKFLOW
from tests.support import STARTER, fingerprint, run


def written(top, folder="."):
    """The workflow, its job's steps by name, and the requirements by name."""
    workflow = YAML(typ="safe").load(top / WORKFLOW)
    steps = {step.get("name") or step["uses"]: step for step in workflow["jobs"]["gate"]["steps"]}
    text = (top / folder / REQUIREMENTS).read_text()
    lines = (line.partition("#")[0] for line in text.splitlines())
    return workflow, steps, {one.name: one for one in map(Requirement, filter(None, lines))}


def test_without_a_project_it_gates_two_onnx_files(probe, tmp_path):
    status, _, notes = probe("init", ".", "--github")
    workflow, steps, required = written(tmp_path / "cwd")
    assert status == 0 and len(fingerprint(tmp_path / "cwd")) == 2
    assert not {"torch", "dvc", "pyarrow"} & required.keys() and "fastparquet" in required
    opencv = required["opencv-python-headless"]
    assert str(opencv.specifier) == f"=={metadata.version('opencv-python')}"
    assert '"$BASELINE" "$DATA"' in steps["Gate"]["run"]
    assert workflow["env"]["PROBE_ASSETS"] == "" and "set PROBE_ASSETS" in notes
    refusal = run("bash", "-c", steps["Install"]["run"], status=127).stderr
    assert "Set it at the top" in refusal


def test_a_project_in_a_subfolder_gets_the_workflow_at_the_top(scenes, tmp_path):
    run("git", "init", tmp_path)
    init_project(tmp_path / "line #2/[qa]", data=scenes, weights=STARTER, github=True)
    workflow, steps, required = written(tmp_path, "line #2/[qa]")
    assert steps["actions/upload-artifact@v4"]["with"]["path"] == r"line #2/\[qa\]/probe-gate"
    assert workflow["defaults"]["run"]["working-directory"] == "line #2/[qa]/"
    assert {"torch", "ultralytics", "dvc", "opencv-python"} <= required.keys()
    assert "opencv-python-headless" not in required
    assert "dvc pull" in steps["Pull only what the gate needs"]["run"]
    assert "gets no secrets" in steps["Say why a fork could not pull"]["run"]


@pytest.mark.parametrize(
    ("changed", "output"),
    [("README.md", "candidate=unchanged\n"), ("candidate.onnx", ""), ("candidate.onnx.dvc", "")],
)
def test_every_pull_request_gets_an_answer_and_a_new_candidate_is_gated(probe, changed, output):
    run("git", "init")
    probe("init", ".", "--github")
    for name in ("candidate.onnx", changed):
        with Path(name).open("a") as file:
            file.write("more")
        run("git", "add", ".")
        run("git", "commit", "--message", name)
    workflow, _, _ = written(Path())
    assert workflow["on"]["pull_request"] is None

    Path("output").touch()
    variables = "BASE=HEAD^1", "CANDIDATE=candidate.onnx", "GITHUB_OUTPUT=output"
    run("env", *variables, "bash", "-ec", workflow["jobs"]["changes"]["steps"][-1]["run"])
    assert Path("output").read_text() == output


def test_a_project_that_is_there_and_ships_onnx_needs_no_pytorch(probe, tmp_path):
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_text(
        "datasets: {d1: {source: d, follows: none}}\ngate: {baseline: v1}\nversions:\n"
        "  v1: {dataset: d1, parent: none, weights: a.onnx}\n"
        "  v2: {dataset: d1, parent: none, weights: b.pt}"
    )
    assert probe("init", tmp_path, "--github")[0] == 0
    workflow, _, required = written(tmp_path)
    assert workflow["env"]["CANDIDATE"] == "candidate.onnx"
    assert "dvc" in required and "torch" not in required


@pytest.mark.parametrize("name", [WORKFLOW, REQUIREMENTS])
def test_a_users_file_stops_it_before_anything_is_made(scenes, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(scenes, tmp_path / name)
    before = fingerprint(tmp_path)
    with pytest.raises(ProbeError, match="not overwritten"):
        init_project(tmp_path, data=scenes, github=True)
    assert fingerprint(tmp_path) == before


@pytest.mark.parametrize("flags", [(), ("--github", "--weights", STARTER)])
def test_a_project_still_needs_its_data(probe, flags):
    status, _, error = probe("init", "p", *flags)
    assert status == 2 and "--data: is missing" in error


@pytest.mark.parametrize(
    ("url", "named"),
    [("https://example.com/p.git", "git+https://example.com/p.git@abc"), ("file:///home/p", "")],
)
def test_the_package_is_named_as_it_was_installed(monkeypatch, url, named):
    record = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    installed = SimpleNamespace(read_text=lambda _: record)
    monkeypatch.setattr(github.metadata, "distribution", lambda _: installed)
    assert github._installed_from() == named
