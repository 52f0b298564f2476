"""The stages as Dagster draws them: none that is idle, and no edge that a longer path implies."""

from dataclasses import dataclass

from probe_assets.core.identity import digest
from probe_assets.pipeline.graph import Stage, read_stages
from probe_assets.pipeline.project import Project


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
    stages = read_stages(project.root, check=check)
    idle = {stage.address: stage for stage in stages if _is_idle(stage, project)}
    parents: dict[str, set[str]] = {}
    ancestors: dict[str, set[str]] = {}
    for stage in stages:
        needed = {p for one in stage.upstream for p in (parents[one] if one in idle else [one])}
        implied = set[str]().union(*(ancestors[one] for one in needed))
        parents[stage.address], ancestors[stage.address] = needed - implied, needed | implied

    nodes: dict[str, Node] = {}
    for stage in (stage for stage in stages if stage.address not in idle):
        drawn = tuple(sorted(parents[stage.address]))
        inputs = digest([nodes[one].data_version for one in drawn])[:8]
        followers = tuple(
            address
            for address, one in idle.items()
            if one.key == stage.key and parents[address] == {stage.address}
        )
        nodes[stage.address] = Node(stage, drawn, f"{stage.data_version}-{inputs}", followers)
    return nodes


def _is_idle(stage: Stage, project: Project) -> bool:
    match stage.name:
        case "perturbations":
            return not project.version(stage.key).learns_from_failures
        case "audit":
            return not project.version(stage.key).has_parent
        case "gate":
            return not project.baseline_for(stage.key)
        case "study":
            return not project.settings.study.enabled
        case "cases":
            return not project.settings.cases
    return False
