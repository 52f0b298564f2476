"""A trainer overwrites `best.pt` every week, and a version must stay the file that was added."""

from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest, file_digest
from probe_assets.pipeline.project import Project
from probe_assets.storage.results import write_atomically


def keep_checkpoint(project: Project, name: str) -> None:
    if project.version(name).weights_sha256:
        write_atomically(_spare(project, name), checkpoint_of(project, name).read_bytes())


def checkpoint_of(project: Project, name: str) -> Path:
    version = project.version(name)
    named = project.root / Path(str(version.weights)).expanduser()
    if version.weights_sha256 is None:
        return named
    for path in (named, _spare(project, name)):
        if path.is_file() and file_digest(path) == version.weights_sha256:
            return path
    remedy = (
        f"Restore it, `dvc pull` models/{name}, or remove `weights_sha256` to take it as it is."
    )
    raise ProbeError(named, f"is gone, or is not the file that `{name}` was added with", remedy)


def _spare(project: Project, name: str) -> Path:
    version = project.version(name)
    key = digest(version.weights, version.weights_sha256)[:16]
    return project.state / "checkpoints" / key / Path(str(version.weights)).name
