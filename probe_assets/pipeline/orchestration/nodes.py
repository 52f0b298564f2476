"""The stages as Dagster draws them: none that is idle, and no edge that a longer path implies."""

from dataclasses import dataclass

import networkx as nx

from probe_assets.core.identity import digest
from probe_assets.pipeline.graph import Stage, read_stages
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages import definitions


@dataclass(frozen=True)
class Node:
    stage: Stage
    parents: tuple[str, ...]
    data_version: str
    """DVC's hash, and one of the parents' versions. Dagster compares an asset with its parents
    alone, so a change must travel along the drawn edges even where it leaves an output as it was.
    """
    idle_followers: tuple[str, ...]
    """Its version's idle stages that wait only for it. DVC calls them stale until they have run."""


def read_nodes(project: Project, *, check: bool = False) -> dict[str, Node]:
    """By address. Each comes after its parents."""
    stages = {stage.address: stage for stage in read_stages(project, check=check)}
    needs = nx.DiGraph({address: stage.upstream for address, stage in stages.items()})
    adapted = {name: one.frames for name, one in project.settings.versions.items() if one.frames}
    needs.add_edges_from((f"model@{name}", f"frames@{one}") for name, one in adapted.items())
    needs = nx.transitive_closure_dag(needs)
    idle = {at for at, one in stages.items() if definitions()[one.name].why_idle(project, one.key)}
    drawn = nx.transitive_reduction(needs.subgraph(stages.keys() - idle))

    nodes: dict[str, Node] = {}
    for address in nx.dfs_postorder_nodes(drawn):
        stage, parents = stages[address], tuple(sorted(drawn[address]))
        inputs = digest([nodes[one].data_version for one in parents])[:8]
        followers = [
            one
            for one in sorted(idle)
            if stages[one].key == stage.key
            and {*needs[one]} - {*needs[address], *idle} == {address}
        ]
        nodes[address] = Node(stage, parents, f"{stage.data_version}-{inputs}", (*followers,))
    return nodes
