"""Dagster's graph and jobs, without its server."""

import dataclasses
from unittest import mock

import dagster as dg
import pytest

from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.orchestration import build_definitions, mirror, nodes
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import read_result

GATE = dg.AssetKey(["v2", "gate"])
VERDICT = dg.AssetCheckKey(GATE, "no_regression")


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        yield instance


@pytest.fixture
def tick(project, instance):
    """Runs the sensor once, records its events, and gives the assets that it materialised."""
    sensor, cursor = mirror.mirror_sensor(project), None

    def run():
        nonlocal cursor
        result = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor))
        cursor = result.cursor or cursor
        for event in result.asset_events:
            instance.report_runless_asset_event(event)
        made = (one for one in result.asset_events if isinstance(one, dg.AssetMaterialization))
        return {one.asset_key.to_user_string(): one for one in made}

    return run


def verdict_shown(instance):
    record = instance.get_latest_asset_check_evaluation_record(VERDICT)
    return record.status.value == "PLANNED" or record.evaluation.metadata["verdict"].text


def test_the_graph_follows_the_loop_and_leaves_out_idle_stages(project):
    opened = Project.open(project)
    drawn = nodes.read_nodes(opened)
    ran = {one.address for one in read_stages(opened) if "skipped" not in read_result(one.out)}
    assert set(drawn) == ran
    assert drawn["model@v2"].parents == ("perturbations@v2",)
    assert drawn["audit@v2"].parents == ("search@v1", "search@v2")
    assert drawn["gate@v2"].parents == ("audit@v2",)
    assert drawn["search@v1"].idle_followers == ("audit@v1", "gate@v1")


def test_assets_and_checks_say_what_they_are_of_and_lead_with_the_verdict(project, tick):
    gate = build_definitions(project).resolve_assets_def(GATE)
    assert gate.get_asset_spec().description.startswith("v2 against v1: ")
    assert all(check.description.endswith("?") for check in gate.check_specs)
    shown = tick()["v2/search"].metadata
    assert [*shown][:3] == ["verdict", "robustness", "report"]
    stored = read_result(project / "results/search/v2")["robustness"]
    assert shown["robustness"].value == round(stored, 3)


@pytest.mark.parametrize("change", ["waivers", "moved"])
def test_what_dvc_calls_stale_is_withdrawn_until_it_is_fresh_again(project, instance, tick, change):
    waivers, search = project / "waivers.yaml", project / "results/search/v2"
    tick()
    verdict, text = verdict_shown(instance), waivers.read_text()
    waivers.write_text(f"{text}# edited\n") if change == "waivers" else search.rename(project / "x")
    withdrawn = tick()
    assert {"v2/gate", "report"} <= withdrawn.keys() and "v2/model" not in withdrawn
    assert {one.tags["dagster/code_version"] for one in withdrawn.values()} == {"stale"}
    assert not instance.get_latest_asset_check_evaluation_record(VERDICT).evaluation.passed
    assert (verdict_shown(instance), tick()) == ("stale", {})

    waivers.write_text(text) if change == "waivers" else (project / "x").rename(search)
    assert tick().keys() == withdrawn.keys()
    assert verdict_shown(instance) == verdict != "stale"


def test_a_wiped_asset_and_the_check_of_a_cancelled_run_are_recorded_again(project, instance, tick):
    tick()
    verdict = verdict_shown(instance)
    assert tick() == {}
    instance.wipe_assets([dg.AssetKey(["v1", "search"])])
    assert tick().keys() == {"v1/search"}

    job = build_definitions(project).resolve_job_def("version_v2")
    with mock.patch("probe_assets.pipeline.orchestration.assets.reproduce", side_effect=OSError):
        job.execute_in_process(instance=instance, raise_on_error=False, asset_selection=[GATE])
    assert verdict_shown(instance) != verdict
    assert (tick(), verdict_shown(instance)) == ({}, verdict)


def test_a_folder_that_many_stages_read_is_hashed_once(project):
    from dvc.output import Output

    with mock.patch.object(Output, "get_hash", autospec=True, side_effect=Output.get_hash) as spy:
        assert not any(one.is_stale for one in read_stages(Project.open(project), check=True))
    assert [call.args[0].def_path for call in spy.call_args_list].count("data/snapshots/d1") == 1


def test_a_change_reaches_an_asset_through_one_whose_output_stays_the_same(project):
    stages = read_stages(opened := Project.open(project))

    def versions(changed):
        edited = [
            dataclasses.replace(one, data_version="new") if one.address == changed else one
            for one in stages
        ]
        with mock.patch.object(nodes, "read_stages", return_value=edited):
            return {at: node.data_version for at, node in nodes.read_nodes(opened).items()}

    before = versions(None)
    assert before["model@v1"] != versions("snapshot@d1")["model@v1"]
    moved = {at for at, version in versions("search@v1").items() if version != before[at]}
    assert moved == {"search@v1", "audit@v2", "gate@v2", "transfer", "report"}


def test_the_retraining_job_adds_the_next_child_once_and_reports_what_dvc_made(project, in_process):
    job = build_definitions(project).resolve_job_def("retrain_next")

    def launch(name, parent, instance=None):
        config = {"ops": {"retrain": {"config": {"name": name, "parent": parent}}}}
        return job.execute_in_process(config, instance, raise_on_error=False).success

    before = (project / "params.yaml").read_text()
    with dg.DagsterInstance.ephemeral() as instance:
        assert launch("v2", "v1", instance)
        made = instance.get_latest_materialization_event(dg.AssetKey(["v2", "audit"]))
    gain = read_result(project / "results/audit/v2")["fresh_search"]["gain"]
    assert made.asset_materialization.metadata["gain"].value == round(gain, 3)
    assert not launch("v1", "v2")
    with pytest.raises(dg.DagsterInvalidConfigError, match="gone"):
        launch("v3", "gone")
    assert (project / "params.yaml").read_text() == before

    with mock.patch.object(mirror, "reproduce", side_effect=OSError) as cut_short:
        assert not job.execute_in_process(raise_on_error=False).success
    assert {"search@v3", "gate@v3"} <= set(cut_short.call_args.args[1])
    parent, child = map(Project.open(project).version, ("v2", "v3"))
    assert child.parent == "v2"
    assert (child.training, child.perturbations) == (parent.training, parent.perturbations)
