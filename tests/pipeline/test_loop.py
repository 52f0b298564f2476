import json
import shutil

import cv2
import pandas as pd
import pytest

from probe_assets import failure_history, judge, project_report, run_check, run_export
from probe_assets.core.errors import ProbeError
from probe_assets.pipeline.orchestration import build_definitions
from probe_assets.pipeline.tools import DVC
from probe_assets.storage.results import read_summary
from tests.in_process import run_probe, stages_run, stale_stages
from tests.projects import FAULTS
from tests.support import fingerprint, label_of, run


@pytest.fixture(scope="module")
def log(finished):
    return json.loads((finished / "log.json").read_text())


def table(project, path):
    return pd.read_parquet(project / f"{path}.parquet")


def test_dagster_mirrors_the_graph_with_a_group_a_version(project):
    listed = build_definitions(project).resolve_all_asset_specs()
    specs = {spec.key.to_user_string(): spec for spec in listed}
    assert {spec.group_name for spec in listed} == {"datasets", "v1", "v2", "project"}
    parents = {dep.asset_key.to_user_string() for dep in specs["v2/model"].deps}
    assert parents == {"v2/perturbations"}
    stages = run(*DVC, "stage", "list", "--name-only", cwd=project).stdout.split()
    idle = {"placeholders", "v1/perturbations", "v1/audit", "v1/gate", "v1/drift", "v2/drift"}
    idle.add("cases")
    assert {"/".join(name.split("@")[::-1]) for name in stages} - idle == set(specs)


def test_dagster_materialises_with_dvcs_hashes_and_checks(project, log):
    search = log["assets"]["v1/search"]
    assert len(log["assets"]) == 6
    assert (
        search["tags"]["dagster/data_version"].split("-")[0] in (project / "dvc.lock").read_text()
    )
    assert {"robustness", "robustness_sticker", "table", "worst_failures"} <= set(
        search["metadata"]
    )
    assert log["checks"]["search/expectations"] and log["checks"]["snapshot/expectations"]


def test_dvc_does_only_the_rest_and_then_nothing(finished, project, log, scenes):
    assert {"model@v2", "audit@v2", "gate@v2", "transfer", "study"} <= set(log["through_dvc"])
    assert not any(stage.endswith(("@v1", "@d1")) for stage in log["through_dvc"])
    assert stale_stages(project) == stages_run(project) == set()
    assert fingerprint(finished / "dataset") == fingerprint(scenes.parent)
    assert "v2 against its parent" in log["status"] and "Stale" not in log["status"]


def test_the_loop_opens_no_connection_beyond_loopback(finished):
    assert set((finished / "hosts").read_text().split()) - {"127.0.0.1", "::1"} == {"watching"}


def test_the_child_learns_from_training_images_and_is_audited_on_held_out_ones(project):
    learnt = table(project, "results/perturbations/v2/failures")
    trained_on = table(project, "models/v2/training_set")["image"]
    assert set(learnt["kind"]) == {*FAULTS["faults"], "transformation"}
    assert set(learnt["image"]) <= set(trained_on)
    assert trained_on.str.startswith("train/").all()
    assert read_summary(project / "models/v2", "version")["failures"] == len(learnt)

    old = table(project, "results/search/v1/failures")
    audited = table(project, "results/audit/v2/failures")
    audited = audited.query("origin == 'held_out' and status != 'new'")
    assert len(old) and set(audited["id"]) == set(old["id"])
    matrix = table(project, "results/transfer/matrix").set_index(["target", "source"])
    assert matrix.loc[("v1", "v1"), "rate"] == 1
    assert set(json.loads((project / "results/metrics.json").read_text())) == {"v1", "v2"}


def test_every_stage_keeps_the_faults_apart(project, log):
    results = project / "results"
    for kind, folder in (("search", "search/v1"), ("audit", "audit/v2"), ("transfer", "transfer")):
        assert set(read_summary(results / folder, kind)["by_fault"]) == set(FAULTS["faults"]), kind
    gated = {check["fault"] for check in read_summary(results / "gate/v2", "gate")["checks"]}
    assert gated == {None, "sticker", "defocus"}


def test_a_versions_name_stands_for_its_model(project):
    run_probe("search", "v2", "--out", "again", cwd=project)
    again, stage = table(project, "again/failures"), table(project, "results/search/v2/failures")
    pd.testing.assert_frame_equal(again, stage)


@pytest.mark.parametrize(
    ("edit", "stale"),
    [
        (("workers: 1", "workers: 2"), set()),
        (
            ("batch: 4\n", "batch: 2\n"),
            {"perturbations@v2", "model@v2", "cases", "transfer", "study", "report"},
        ),
        (
            ("archived: []", "archived: [v1]"),
            {"drift@v1", "drift@v2", "cases", "transfer", "study", "report"},
        ),
    ],
)
def test_a_setting_makes_only_its_dependants_stale(project, edit, stale):
    text = (project / "params.yaml").read_text()
    assert edit[0] in text
    (project / "params.yaml").write_text(text.replace(*edit))
    assert stale_stages(project) == stale


def test_no_project_wide_setting_retrains_a_finished_version(project):
    text = (project / "params.yaml").read_text()
    edited = text.replace("seed: 0", "seed: 1").replace("epsilon: 48", "epsilon: 9")
    (project / "params.yaml").write_text(edited)
    stale = {stage.partition("@")[0] for stage in stale_stages(project)}
    assert "search" in stale and not stale & {"snapshot", "perturbations", "model"}


@pytest.mark.parametrize("kind", FAULTS["faults"])
def test_history_agrees_with_the_catalogue_and_the_audit(project, tmp_path, kind):
    audited = table(project, "results/audit/v2/failures")
    failure = audited.query("origin == 'held_out' and kind == @kind").iloc[0]
    by_model = failure_history(failure["id"], project=project, out=tmp_path / "out")["by_model"]
    verdicts = {name: outcome["verdict"] for name, outcome in by_model.items()}
    assert verdicts == {"v1": failure["old_verdict"], "v2": failure["new_verdict"]}


@pytest.mark.parametrize("form", ["yolo", "coco"])
def test_an_export_is_an_ordinary_dataset_that_still_breaks_the_parent(
    project, tmp_path, starter, form
):
    data, out = project / "data/snapshots/d1", tmp_path / "out"
    summary = run_export(project / "results/perturbations/v2", data, out=out, format=form)
    read = run_check(out)
    assert (read["format"], read["images"]) == (form, summary["images"])
    assert list(read["boxes_per_class"]) == list(starter.names.values())
    if form == "yolo":
        learnt = table(project, "results/perturbations/v2/failures")
        exported = learnt.query("kind != 'transformation'").drop_duplicates(
            ["image", "perturbation"]
        )
        assert_exported_images_fail(exported, out, starter)
    with pytest.raises(ProbeError, match="held-out images are never exported"):
        run_export(project / "results/search/v1", data, out=tmp_path / "leak")


def assert_exported_images_fail(failures, folder, model):
    assert len(failures)
    for failure in failures.to_dict("records"):
        path = folder / "images" / f"{failure['id']}.png"
        found = model.predict(path, conf=0.05, verbose=False)[0].boxes.data.numpy()
        truth = label_of(folder / "labels" / f"{failure['id']}.txt", failure, cv2.imread(path))
        assert judge(truth, found) == [failure["verdict"]]


def test_a_report_is_made_from_whatever_is_finished(project, tmp_path):
    for unfinished in ("audit/v2", "gate/v2", "metamorphic/v2", "transfer", "study"):
        shutil.rmtree(project / "results" / unfinished)
    shutil.rmtree(project / "models/v2")
    assert "audit" not in project_report(project, out=tmp_path / "out")["versions"]["v2"]
    assert "Where v2 breaks" in (tmp_path / "out/report.html").read_text()


def test_a_newer_format_is_refused_with_a_remedy(project):
    summary = project / "data/snapshots/d1/summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format_version": 99}))
    assert "Upgrade probe-assets" in run_probe("search", "v1", cwd=project, status=2).stderr
