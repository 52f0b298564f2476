"""`probe status`: a project's results so far, and which stages are stale."""

import json
from pathlib import Path

from probe_assets.core.store import Summary, read_summary, stored_kind
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.tools import DVC, run_tool


def project_status(root: Path) -> Summary:
    project = Project.open(root)
    versions, folders = {}, [project.result("report")]
    for name in project.settings.versions:
        places = {kind: project.result(kind, name) for kind in ("search", "audit")}
        places["version"] = project.model(name)
        if all(stored_kind(folder) for folder in places.values()):
            versions[name] = {kind: read_summary(folder, kind) for kind, folder in places.items()}
            folders[1:] = places["search"], places["audit"]
    return {
        "kind": "project",
        "versions": versions,
        "pages": [str(page) for folder in folders if (page := folder / "report.html").exists()],
        "stale": list(json.loads(run_tool(root, *DVC, "status", "--json").stdout)),
    }
