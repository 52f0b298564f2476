"""`probe status`: a project's versions, their results so far, and which stages are stale."""

from pathlib import Path

from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.project import VERSION_RESULTS, Project
from probe_assets.storage.results import Summary, read_summary, stored_kind


def version_summaries(project: Project) -> dict[str, Summary]:
    """For each version, its place in the project and the summary of each finished result."""
    settings, versions = project.settings, {}
    for name, version in settings.versions.items():
        folders = {"version": project.model(name)}
        folders |= {kind: project.result(kind, name) for kind in VERSION_RESULTS}
        versions[name] = {
            "parent": version.parent,
            "dataset": version.dataset,
            "archived": name in settings.archived,
            "baseline": name == settings.gate.baseline,
            **{kind: read_summary(at, kind) for kind, at in folders.items() if stored_kind(at)},
        }
    return versions


def project_status(root: Path) -> Summary:
    project = Project.open(root)
    stages = read_stages(root, check=True)
    stale = [stage for stage in stages if stage.is_stale]
    versions = version_summaries(project)
    for name, version in versions.items():
        version["stale"] = [s.name for s in stale if s.key == name and s.name != "snapshot"]
    page = project.result("report") / "report.html"
    return {
        "kind": "project",
        "versions": versions,
        "report": str(page) if page.exists() else None,
        "stale": [stage.address for stage in stale],
        "not_pulled": [stage.address for stage in stages if stage.needs_pull],
    }
