"""A tiny but real run of the loop: the first version through Dagster, its child through DVC."""

import json
import re

import dagster as dg
import pandas as pd
import pytest

from probe_assets.core.store import read_summary
from probe_assets.pipeline.assets import build_definitions
from probe_assets.pipeline.tools import DVC
from tests.support import PROBE, STARTER, fingerprint, run

TINY = """
search: {images: 2, evaluations: 40}
stability: {images: 1, patches: 6}
metamorphic: {images: 1, levels: 1}
study: {enabled: true, images: 1, transfer_images: 1, runs: 1, generations: 2, population: 4}
compute: {workers: 1}
"""
CHILD = """
versions:
  v2:
    training: {epochs: 1, batch: 4, learning_rate: 0.0001}
    perturbations: {images: 2, evaluations: 40, metamorphic_images: 1}
"""


def stages_run(project, *arguments):
    output = run(*DVC, "repro", *arguments, cwd=project).stdout
    return set(re.findall(r"Running stage '(.+)'", output))


@pytest.fixture(scope="module")
def project(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    (folder / "tiny.yaml").write_text(TINY)
    (folder / "child.yaml").write_text(CHILD)
    root = folder / "my project"
    run(
        *PROBE,
        "init",
        root,
        "--data",
        scenes,
        "--weights",
        STARTER,
        "--settings",
        folder / "tiny.yaml",
    )
    run(*PROBE, "add", "v2", "--parent", "v1", "--settings", folder / "child.yaml", cwd=root)
    return root


@pytest.fixture(scope="module")
def through_dagster(project):
    return build_definitions(project).resolve_job_def("version_v1").execute_in_process()


@pytest.fixture(scope="module")
def through_dvc(project, through_dagster, scenes):
    before = fingerprint(scenes.parent)
    stages = stages_run(project)
    assert fingerprint(scenes.parent) == before
    return stages


def test_dagster_mirrors_the_graph_with_a_group_a_version(project):
    specs = {
        spec.key.to_user_string(): spec
        for spec in build_definitions(project).resolve_all_asset_specs()
    }
    assert {spec.group_name for spec in specs.values()} == {"datasets", "v1", "v2", "project"}
    parents = {dep.asset_key.to_user_string() for dep in specs["v2/model"].deps}
    assert parents == {"d1/snapshot", "v1/model", "v2/perturbations"}
    assert len(specs) == len(run(*DVC, "stage", "list", "--name-only", cwd=project).stdout.split())


def test_dagster_materialises_with_dvcs_hashes_and_checks(project, through_dagster):
    events = through_dagster.get_asset_materialization_events()
    made = {event.asset_key: event.step_materialization_data.materialization for event in events}
    search = made[dg.AssetKey(["v1", "search"])]
    assert len(made) == 7
    assert search.tags["dagster/data_version"] in (project / "dvc.lock").read_text()
    assert search.metadata["evaluations"].value == 80
    assert [check.passed for check in through_dagster.get_asset_check_evaluations()] == [True] * 3


def test_dvc_does_only_the_rest_and_then_nothing(project, through_dvc):
    assert {"model@v2", "audit@v2", "transfer", "study", "report"} <= through_dvc
    assert not any(stage.endswith(("@v1", "@d1")) for stage in through_dvc)
    assert run(*DVC, "status", "--json", cwd=project).stdout.strip() == "{}"
    assert stages_run(project) == set()


def test_the_child_learns_from_training_images_and_is_audited_on_held_out_ones(
    project, through_dvc
):
    def table(path):
        return pd.read_parquet(project / f"{path}.parquet")

    learnt, old = table("results/perturbations/v2/failures"), table("results/search/v1/failures")
    assert set(learnt["kind"]) == {"patch", "transformation"}
    assert set(learnt["image"]) <= set(table("models/v2/training_set")["image"])
    assert table("models/v2/training_set")["image"].str.startswith("train/").all()
    assert read_summary(project / "models/v2", "version")["failures"] == len(learnt)

    audited = table("results/audit/v2/failures").query("origin == 'held_out' and status != 'new'")
    assert len(old) and set(audited["id"]) == set(old["id"])
    matrix = table("results/transfer/matrix").set_index(["target", "source"])
    assert matrix.loc[("v1", "v1"), "rate"] == 1
    assert set(json.loads((project / "results/metrics.json").read_text())) == {"v1", "v2"}


def test_status_reports_and_a_versions_name_stands_for_its_model(project, through_dvc, tmp_path):
    assert "v2 against v1" in run(*PROBE, "status", cwd=project).stdout
    run(*PROBE, "search", "v2", "--out", tmp_path, cwd=project)
    ours, stage = (
        pd.read_parquet(at / "failures.parquet") for at in (tmp_path, project / "results/search/v2")
    )
    pd.testing.assert_frame_equal(ours, stage)


def test_a_versions_setting_makes_only_its_dependants_stale(project, through_dvc):
    params = project / "params.yaml"
    text = params.read_text()
    try:
        params.write_text(
            text.replace("epochs: 1\n", "epochs: 2\n").replace("workers: 1", "workers: 2")
        )
        stale = json.loads(run(*DVC, "status", "--json", cwd=project).stdout)
        assert set(stale) == {"perturbations@v2", "model@v2", "transfer", "study", "report"}
    finally:
        params.write_text(text)
