"""`probe status`: a project's versions, their results so far, and which stages are stale."""

from pathlib import Path

from probe_assets.overview.result import ProjectResult
from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.project import UPGRADE, Project
from probe_assets.pipeline.results import version_summaries
from probe_assets.pipeline.scripts import has_edited_scripts
from probe_assets.report.page import REPORT


class ProjectStatus(ProjectResult):
    report: str | None
    stale: list[str]
    not_pulled: list[str]

    def headline(self) -> list[str]:
        if missing := len(self.not_pulled):
            return [f"{missing} finished stages have their results elsewhere. Run `dvc pull`."]
        stale = [f"Stale, until `dvc repro`: {', '.join(self.stale)}"] if self.stale else []
        return [*super().headline(), *stale]


def project_status(root: Path) -> ProjectStatus:
    project = Project.open(root)
    stages = read_stages(project, check=True)
    stale = [stage for stage in stages if stage.is_stale]
    versions = version_summaries(project)
    for name, version in versions.items():
        version["stale"] = [stage.name for stage in stale if stage.version == name]
    notes = [
        f"The script that trained {name} has been edited since. Add a version to train with it."
        for name in versions
        if project.model(name).exists() and has_edited_scripts(project, name)
    ]
    if project.is_outdated:
        notes.append(f"This project is of an earlier release. {UPGRADE}")
    page = project.result("report") / REPORT
    return ProjectStatus.model_validate(
        {
            "versions": versions,
            "report": str(page) if page.exists() else None,
            "stale": [stage.address for stage in stale],
            "not_pulled": [stage.address for stage in stages if stage.needs_pull],
            "notes": notes,
        }
    )
