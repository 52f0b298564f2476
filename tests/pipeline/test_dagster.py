"""Dagster's graph and jobs, without its server."""

import dataclasses
from unittest import mock

import dagster as dg
import networkx as nx

from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.orchestration import build_definitions, mirror, nodes
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import read_result


def test_every_dependency_is_a_path_and_no_edge_repeats_one(project):
    stages, drawn = read_stages(project), nodes.read_nodes(Project.open(project))
    assert set(drawn) == {one.address for one in stages if "skipped" not in read_result(one.out)}
    whole = nx.DiGraph((up, one.address) for one in stages for up in one.upstream)
    fewest = nx.transitive_reduction(nx.transitive_closure(whole).subgraph(drawn))
    assert {(up, at) for at, node in drawn.items() for up in node.parents} == set(fewest.edges)
    assert set(drawn["search@v1"].idle_followers) == {"audit@v1", "gate@v1"}


def test_a_change_reaches_an_asset_through_one_whose_output_stays_the_same(project):
    opened, stages = Project.open(project), read_stages(project)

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


def test_the_retraining_job_adds_the_next_child_once_and_reports_what_dvc_made(project):
    job = build_definitions(project).resolve_job_def("retrain_next")

    def launch(name, parent, instance=None):
        config = {"ops": {"retrain": {"config": {"name": name, "parent": parent}}}}
        return job.execute_in_process(config, instance, raise_on_error=False).success

    before = (project / "params.yaml").read_text()
    with dg.DagsterInstance.ephemeral() as instance:
        assert launch("v2", "v1", instance)
        made = instance.get_latest_materialization_event(dg.AssetKey(["v2", "audit"]))
    gain = read_result(project / "results/audit/v2")["by_fault"]["sticker"]["hold_gain"]
    assert made.asset_materialization.metadata["hold_gain_sticker"] == dg.FloatMetadataValue(gain)
    assert not launch("v1", "v2") and not launch("v3", "gone")
    assert (project / "params.yaml").read_text() == before

    with mock.patch.object(mirror, "reproduce", side_effect=OSError) as cut_short:
        assert not job.execute_in_process(raise_on_error=False).success
    assert {"search@v3", "gate@v3"} <= set(cut_short.call_args.args[1])
    child = Project.open(project).version("v3")
    assert child.parent == "v2" and child.learns_from_failures
