"""A user's training script is no dependency in `dvc.yaml`, so an edit leaves finished versions.

DVC's run cache cannot see the edit either, and must not answer in place of the new script.
"""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from probe_assets.core.identity import digest
from probe_assets.core.offline import go_offline
from probe_assets.core.progress import Progress
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.settings.command import named_files


def script_entry(command: str, root: Path) -> dict[str, str]:
    """The time tells it from a removed version, whose script may have imported other code."""
    sha256 = digest(named_files(command, root))
    return {"command_sha256": sha256, "added": datetime.now(UTC).isoformat()}


def has_edited_scripts(project: Project, name: str) -> bool:
    version = project.version(name)
    now = version.command and digest(named_files(version.command, project.root))
    return bool(now) and now != version.command_sha256


def pin_scripts(project: Project, name: str, progress: Progress) -> None:
    """Before a training, so that the version's entry describes what is run."""
    from probe_assets.pipeline.params import set_params

    if has_edited_scripts(project, name):
        entry = script_entry(str(project.version(name).command), project.root)
        set_params(project.root, {"versions": {name: entry}})
        progress.note(f"{PARAMS} has the new hash of the files that `command` names.")


def forget_runs(project: Project) -> None:
    """DVC has no switch for one stage's run cache, so the stages after a training clear it."""
    names = [name for name, one in project.settings.versions.items() if one.command]
    if not names:
        return
    go_offline()
    from dvc.repo import Repo

    with Repo(str(project.root)) as repo:
        runs = Path(repo.stage_cache.cache_dir)
    commands = [f"probe stage model {name} ".encode() for name in names]
    files = runs.glob("*/*/*")
    for folder in {f.parent for f in files if any(one in f.read_bytes() for one in commands)}:
        shutil.rmtree(folder)
