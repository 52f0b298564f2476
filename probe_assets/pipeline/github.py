"""`probe init --github`: a workflow that gates pull requests, and its requirements."""

import json
import os
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import jinja2

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.pipeline.new_version import NewVersion
from probe_assets.pipeline.project import Project, is_project
from probe_assets.pipeline.scaffold import init_project, template
from probe_assets.pipeline.tools import run_tool
from probe_assets.settings.names import NONE
from probe_assets.settings.root import Settings
from probe_assets.storage.results import write_atomically

WORKFLOW = ".github/workflows/probe-gate.yml"
REQUIREMENTS = "requirements-gate.txt"
STAND_INS = {"fastparquet": "pyarrow", "opencv-python-headless": "opencv-python"}
"""Smaller packages, by the one that a plain install has."""
_FOR_CHECKPOINTS = ("torch", "torchvision", "ultralytics")


def init_with_workflow(root: Path, first: NewVersion | None, progress: Progress) -> list[Path]:
    """Without a first version, for the project that is there, or else for two ONNX files."""
    top = _repository_of(root)
    workflow, requirements = top / WORKFLOW, root / REQUIREMENTS
    for path in filter(os.path.lexists, (workflow, requirements)):
        raise ProbeError(path, "already exists, and is not overwritten", "Move it, and run again.")
    if first:
        init_project(root, first, progress)
    project = Project.open(root).settings if is_project(root) else None
    folder = "".join(f"{part}/" for part in root.resolve().relative_to(top).parts)
    package = _installed_from()
    write_atomically(requirements, _requirements(project).encode())
    write_atomically(workflow, _workflow(project, folder, package).encode())
    if not package:
        progress.note(f"probe-assets came from this machine, so set PROBE_ASSETS in {WORKFLOW}.")
    if project and project.gate.baseline == NONE:
        progress.note("The workflow needs a baseline: pin one with `probe promote`.")
    return [workflow, requirements]


def _workflow(project: Settings | None, folder: str, package: str) -> str:
    needs_pytorch = _needs_pytorch(project)
    # GitHub's own expressions are in braces.
    syntax = jinja2.Environment("<%", "%>", "<<", ">>", "<#", "#>", trim_blocks=True)
    text = syntax.from_string(template("github.yml.jinja")).render(
        is_project=project is not None,
        needs_pytorch=needs_pytorch,
        candidate="candidate.pt" if needs_pytorch else "candidate.onnx",
        folder=folder,
        glob=re.sub(r"[][*?+!]", r"\\\g<0>", folder),
        package=package,
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        requirements=REQUIREMENTS,
    )
    return f"{text}\n"


def _repository_of(root: Path) -> Path:
    """GitHub reads workflows only at the top of a repository."""
    nearest = next(filter(Path.is_dir, (root.resolve(), *root.resolve().parents)))
    found = run_tool(nearest, "git", "rev-parse", "--show-toplevel", check=False)
    return (root if found.returncode else Path(found.stdout.rstrip("\n"))).resolve()


def _needs_pytorch(project: Settings | None) -> bool:
    """Judged by the pinned baseline, or else by the newest version."""
    if not project or not project.versions:
        return False
    version = project.versions.get(project.gate.baseline) or [*project.versions.values()][-1]
    return version.weights_file != "weights.onnx"


def _installed_from() -> str:
    """As pip recorded it; empty for a place that no other machine can reach."""
    origin = json.loads(metadata.distribution("probe-assets").read_text("direct_url.json") or "{}")
    if (url := str(origin.get("url", "file:"))).startswith("file:"):
        return ""
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url


def _requirements(project: Settings | None) -> str:
    lines = [line for line in template(REQUIREMENTS).splitlines() if not line.startswith("#")]
    if _needs_pytorch(project):
        # Ultralytics asks for the full OpenCV, and beside PyTorch nothing is large.
        lines = [STAND_INS.get(_name(line), line) for line in (*lines, *_FOR_CHECKPOINTS)]
    lines = [*map(_as_installed, lines)]
    if project:
        lines.append(f"{_as_installed('dvc')}  # Add your remote's extra, as in dvc[s3].")
    return "\n".join(["# What the gate's workflow installs, before probe-assets.", *lines, ""])


def _as_installed(requirement: str) -> str:
    """So that CI measures what this machine does. The two OpenCVs share their version numbers."""
    name = _name(requirement)
    for installed in (name, name.removesuffix("-headless")):
        with suppress(metadata.PackageNotFoundError):
            return f"{name}=={metadata.version(installed).partition('+')[0]}"
    return requirement


def _name(requirement: str) -> str:
    return requirement.partition(">")[0]
