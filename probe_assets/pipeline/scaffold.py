"""`probe init`: make a project in a folder, overwriting nothing."""

from importlib.resources import files
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import require
from probe_assets.core.progress import Progress
from probe_assets.pipeline.checkpoints import keep_checkpoint
from probe_assets.pipeline.dvc_file import new_dvc_file, with_tracked_sections
from probe_assets.pipeline.new_version import NewVersion, with_version
from probe_assets.pipeline.project import DVC_FILE, PARAMS, WAIVERS, Project
from probe_assets.pipeline.stages import definitions
from probe_assets.pipeline.tools import DVC, run_tool

OWN_FILES = {WAIVERS: "waivers.yaml", ".dagster/dagster.yaml": "dagster.yaml"}
"""By path in the project, the template that each is a copy of."""

SHARED_FILES = {
    ".gitignore": ("gitignore", None),
    ".dvcignore": ("dvcignore", None),
    ".env": ("env", "DAGSTER_HOME"),
    "pyproject.toml": ("dagster.toml", "[tool.dagster]"),
}
"""Files that may be the user's. One with no mark gains the template's lines that it lacks."""

_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
_OUTPUTS = ("data/snapshots", "results/metrics.json", "results/robustness.csv")


def template(name: str) -> str:
    return files("probe_assets.pipeline").joinpath("templates", name).read_text(encoding="utf-8")


def init_project(root: Path, first: NewVersion, progress: Progress) -> None:
    require("dvc", "a project")
    if root.exists() and not root.is_dir():
        raise ProbeError(root, "is a file, not a folder", "Name a folder.")
    outputs = [one.out("") for one in definitions().values() if not one.each]
    for name in (PARAMS, DVC_FILE, *OWN_FILES, *_OUTPUTS, *outputs):  # DVC deletes its outputs.
        if (root / name).exists():
            remedy = "Use `probe add` here, or make the project in a subfolder."
            raise ProbeError(root / name, "already exists, and is not overwritten", remedy)
    params = with_version(with_tracked_sections(template(PARAMS)), root, first, progress)

    root.mkdir(parents=True, exist_ok=True)
    if run_tool(root, "git", "rev-parse", "--git-dir", check=False).returncode:
        run_tool(root, "git", "init")
    # Inside a DVC repository, the project shares its cache and remotes.
    if run_tool(root, *DVC, "root", check=False).returncode:
        is_nested = run_tool(root, "git", "rev-parse", "--show-prefix").stdout.strip()
        run_tool(root, *DVC, "init", *(["--subdir"] if is_nested else []))
        (root / ".dvc/config").write_text(_DVC_CONFIG, encoding="utf-8")

    for name, source in OWN_FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(template(source), encoding="utf-8")
    complete_shared_files(root)
    (root / DVC_FILE).write_text(new_dvc_file(), encoding="utf-8")
    (root / PARAMS).write_text(params, encoding="utf-8")
    keep_checkpoint(Project.open(root), first.name)


def complete_shared_files(root: Path) -> list[str]:
    """Returns those that it appended to."""
    changed = []
    for name, (source, mark) in SHARED_FILES.items():
        existing = (root / name).read_bytes() if (root / name).exists() else b""
        lines = template(source).encode().splitlines()
        missing = [line for line in lines if line not in existing.splitlines()]
        if mark.encode() not in existing if mark else any(missing):
            with (root / name).open("ab") as file:
                file.write(b"\n" * bool(existing) + b"\n".join(lines if mark else missing) + b"\n")
            changed.append(name)
    return changed
