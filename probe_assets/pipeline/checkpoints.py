"""A trainer overwrites `best.pt` every week, and a version must stay the model that was added.

A file is copied into the project. Any other model stays where it is, and is checked before use.
"""

import os
import sys
from datetime import UTC, datetime
from importlib.machinery import PathFinder
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.plugins import is_plugin, load_plugin
from probe_assets.core.progress import Progress
from probe_assets.detectors.model import find_model
from probe_assets.pipeline.project import PULL_OR_REPRO, Project
from probe_assets.storage.results import write_atomically

_OR_UNPIN = "or remove `weights_sha256` to take it as it is"


def import_entry(project: Project, weights: Path, progress: Progress) -> dict[str, str]:
    """The keys of `params.yaml` that name a model and pin it."""
    is_path = os.path.exists(weights)
    entry = {"weights": project.relative(weights) if is_path else weights.as_posix()}
    if is_python := not is_path and is_plugin(str(weights)):
        folder = _folder_of_module(str(weights), project.root)
        _import_from(folder)
        if folder.resolve() != project.root.resolve():
            entry["import_from"] = project.relative(folder)
    model = find_model(weights, project.settings.model)
    if is_python:
        load_plugin(model.origin, folder)  # Refuses a name that cannot be imported.
    if model.sha256:
        return entry | {"weights_sha256": model.sha256}
    progress.note(f"{weights} gives no `digest`, so a later change to it will not be noticed.")
    # Or DVC would restore the results of a removed version whose entry was the same.
    return entry | {"added": datetime.now(UTC).isoformat()}


def keep_checkpoint(project: Project, name: str) -> None:
    version = project.version(name)
    if version.weights_sha256 and version.weights_file:
        write_atomically(_spare(project, name), checkpoint_of(project, name).read_bytes())


def checkpoint_of(project: Project, name: str) -> Path:
    """What a version's `weights` names, as it was when the version was added."""
    version = project.version(name)
    named = project.root / Path(str(version.weights)).expanduser()
    if not version.weights_file:
        return _pinned_in_place(project, name, named)
    if version.weights_sha256 is None:
        return named
    for path in (named, _spare(project, name)):
        if path.is_file() and file_digest(path) == version.weights_sha256:
            return path
    cause = f"is gone, or is not the file that `{name}` was added with"
    raise ProbeError(named, cause, f"Run `dvc pull` in a fresh clone, restore it, {_OR_UNPIN}.")


def model_of(project: Project, name: str) -> Path:
    """A finished version, as a command's MODEL would name it."""
    if not project.model(name).exists():
        raise ProbeError(project.model(name), f"version `{name}` is not here yet", PULL_OR_REPRO)
    file = project.version(name).weights_file
    return project.model(name) / file if file else checkpoint_of(project, name)


def _pinned_in_place(project: Project, name: str, named: Path) -> Path:
    version = project.version(name)
    _import_from(project.root / (version.import_from or ""))
    model = named if os.path.exists(named) else Path(str(version.weights))
    if version.weights_sha256 not in (None, find_model(model, project.settings.model).sha256):
        cause = f"is gone, or is not the model that `{name}` was added with"
        raise ProbeError(model, cause, f"Restore it, `probe archive {name}`, {_OR_UNPIN}.")
    return model


def _folder_of_module(reference: str, root: Path) -> Path:
    """Stages run in the project's folder, but `probe init` is typed outside it."""
    package = reference.partition(":")[0].partition(".")[0]
    holds_it = (one for one in (root, Path.cwd()) if PathFinder.find_spec(package, [str(one)]))
    return next(holds_it, root)


def _import_from(folder: Path) -> None:
    """Local workers inherit the path."""
    if (absolute := str(folder.resolve())) not in sys.path:
        sys.path.append(absolute)


def _spare(project: Project, name: str) -> Path:
    version = project.version(name)
    key = digest(version.weights, version.weights_sha256)[:16]
    return project.state / "checkpoints" / key / Path(str(version.weights)).name
