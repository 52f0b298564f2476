"""`probe init`: make a project in a folder, overwriting nothing."""

from importlib.resources import files
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import require
from probe_assets.core.progress import Progress
from probe_assets.pipeline.checkpoints import keep_checkpoint
from probe_assets.pipeline.new_version import NewVersion, with_version
from probe_assets.pipeline.project import PARAMS, PROJECT_RESULTS, WAIVERS, Project
from probe_assets.pipeline.tools import DVC, run_tool

OWN_FILES = {
    "dvc.yaml": "stages.yaml",  # Under its own name, DVC would run the template too.
    WAIVERS: "waivers.yaml",
    ".dagster/dagster.yaml": "dagster.yaml",
}
"""By path in the project, the template that each is a copy of."""

SHARED_FILES = {
    ".gitignore": ("gitignore", "/.probe/"),
    ".dvcignore": ("dvcignore", ".*.partial/"),
    ".env": ("env", "DAGSTER_HOME"),
    "pyproject.toml": ("dagster.toml", "[tool.dagster]"),
}
"""Files that may be the user's: a template is appended, unless the file already has its mark."""

_OUTPUTS = (
    "data/snapshots",
    *(f"results/{name}" for name in (*PROJECT_RESULTS, "metrics.json", "robustness.csv")),
)
"""DVC deletes a stage's outputs before it runs the stage."""


def template(name: str) -> str:
    return files("probe_assets.pipeline").joinpath("templates", name).read_text(encoding="utf-8")


def init_project(root: Path, first: NewVersion, progress: Progress) -> None:
    require("dvc", "a project")
    if root.exists() and not root.is_dir():
        raise ProbeError(root, "is a file, not a folder", "Name a folder.")
    for name in (PARAMS, *OWN_FILES, *_OUTPUTS):
        if (root / name).exists():
            remedy = "Use `probe add` here, or make the project in a subfolder."
            raise ProbeError(root / name, "already exists, and is not overwritten", remedy)
    params = with_version(template(PARAMS), root, first, progress)

    root.mkdir(parents=True, exist_ok=True)
    if run_tool(root, "git", "rev-parse", "--git-dir", check=False).returncode:
        run_tool(root, "git", "init")
    # Inside a DVC repository, the project shares its cache and remotes.
    if run_tool(root, *DVC, "root", check=False).returncode:
        is_nested = run_tool(root, "git", "rev-parse", "--show-prefix").stdout.strip()
        run_tool(root, *DVC, "init", *(["--subdir"] if is_nested else []))
        for switch in ("core.analytics", "core.check_update"):
            run_tool(root, *DVC, "config", switch, "false")

    for name, source in OWN_FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(template(source), encoding="utf-8")
    for name, (source, mark) in SHARED_FILES.items():
        existing = (root / name).read_bytes() if (root / name).exists() else b""
        if mark.encode() not in existing:
            with (root / name).open("a", encoding="utf-8") as file:
                file.write("\n" * bool(existing) + template(source))
    (root / PARAMS).write_text(params, encoding="utf-8")
    keep_checkpoint(Project.open(root), first.name)
