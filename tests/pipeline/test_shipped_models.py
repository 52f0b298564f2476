"""An int8 export and a Python model as versions, judged against their checkpoint."""

import json
import shutil

import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

from probe_assets import (
    ProbeError,
    add_version,
    failure_history,
    load_failures,
    project_status,
    remove_version,
)
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.tools import DVC
from tests.in_process import run_probe, stages_run
from tests.projects import TINY, settings_file
from tests.support import PROBE, STARTER, run

BLIND = """
def load():
    def detect(images):
        return [[] for _ in images]

    detect.names = ["screw", "noscrew", "holder"]
    return detect
"""


def summary(project, folder):
    return json.loads((project / folder / "summary.json").read_text())


def test_an_int8_export_is_audited_and_gated_but_not_retrained(project, yolo, tmp_path):
    exported = yolo(shutil.copy(STARTER, tmp_path)).export(format="onnx", simplify=False)
    quantize_dynamic(exported, int8 := tmp_path / "int8.onnx", weight_type=QuantType.QUInt8)
    content = int8.read_bytes()
    add_version("int8", project=project, parent="v1", weights=int8)
    int8.unlink()
    stages_run(project, "gate@int8")
    assert (project / "models/int8/weights.onnx").read_bytes() == content
    audit, gate = (summary(project, f"results/{kind}/int8") for kind in ("audit", "gate"))
    pinned = Project.open(project).version("int8").weights_sha256
    assert audit["new"]["sha256"] == gate["candidate"]["sha256"] == pinned
    assert gate["baseline"]["name"] == "models/v1/weights.pt"
    with pytest.raises(ProbeError, match=r"`v3` cannot be trained from .*int8.onnx"):
        add_version("v3", project=project, parent="int8")


def test_a_python_model_beside_the_project_is_pinned_by_its_digest(scenes, tmp_path):
    (module := tmp_path / "blind.py").write_text(BLIND + "load.digest = 'monday'")
    options = "--data", scenes, "--settings", settings_file(tmp_path, TINY)
    missing = run(*PROBE, "init", "p", "--weights", "blind:lod", *options, cwd=tmp_path, status=2)
    assert "cannot be imported" in missing.stderr
    run(*PROBE, "init", "p", "--weights", "blind:load", *options, cwd=tmp_path)
    run(*DVC, "repro", "search@v1", cwd=(project := tmp_path / "p"))  # It must find the module.
    assert project_status(project)["versions"]["v1"]["search"]["clean_correct"] == 0
    with pytest.raises(ProbeError, match="`v2` cannot be trained from blind:load"):
        add_version("v2", project=project, parent="v1")

    module.write_text(BLIND + "load.digest = 'tuesday'")
    refusal = run(*PROBE, "search", "v1", cwd=project, status=2).stderr
    assert "is not the model that `v1` was added with" in refusal


def test_a_python_model_with_no_digest_is_gated_and_never_given_earlier_results(project):
    (project / "blind.py").write_text(BLIND)
    add = "add", "py", "--parent", "v1", "--weights", "blind:load"
    assert "gives no `digest`" in run_probe(*add, cwd=project).stderr
    stages_run(project, "gate@py")
    gate = summary(project, "results/gate/py")
    assert (gate["candidate"]["name"], gate["verdict"]) == ("blind:load", "failed")
    broken = next(iter(load_failures(project / "results/search/v1"))).id
    history = failure_history(broken, project=project, out=project / "probe-history")
    assert history["by_model"]["py"]["verdict"] == "missed"
    before = summary(project, "models/py")
    remove_version("py", project=project)
    run_probe(*add, cwd=project)
    assert "model@py" in stages_run(project, "model@py")
    assert summary(project, "models/py") != before
