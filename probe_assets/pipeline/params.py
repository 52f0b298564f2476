"""Add, remove, archive and promote versions, by editing `params.yaml`."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_map, read_yaml_text
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_checkpoint
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.checkpoints import keep_checkpoint
from probe_assets.pipeline.project import PARAMS, VERSION_RESULTS, Project
from probe_assets.settings.files import validate_settings
from probe_assets.settings.names import NONE
from probe_assets.settings.project import PerturbationSettings, TrainingSettings
from probe_assets.storage.results import write_atomically

_EPOCHS_FROM_SCRATCH = 50


@dataclass(frozen=True)
class NewVersion:
    name: str
    parent: str | None = None
    weights: Path | None = None
    data: Path | None = None
    settings: Path | None = None
    """A file whose keys are merged into `params.yaml`."""
    controls: bool = False


def add_version(root: Path, new: NewVersion, progress: Progress) -> None:
    _edit(root, lambda text, _: with_version(text, root, new, progress))
    keep_checkpoint(Project.open(root), new.name)


def promote_version(root: Path, name: str) -> None:
    def pinned(text: str, project: Project) -> str:
        project.version(name)
        return yaml_edits.merged(text, {"gate": {"baseline": name}})

    _edit(root, pinned)


def archive_version(root: Path, name: str) -> None:
    def archived(text: str, project: Project) -> str:
        project.version(name)
        names = dict.fromkeys([*project.settings.archived, name])
        return yaml_edits.merged(text, {"archived": list(names)})

    _edit(root, archived)


def remove_version(root: Path, name: str) -> Path:
    """Returns the folder that its weights and results were moved to."""

    def removed(text: str, project: Project) -> str:
        project.version(name)
        settings = project.settings
        uses = [f"the parent of {n}" for n, one in settings.versions.items() if one.parent == name]
        uses += ["the gate's baseline"] * (settings.gate.baseline == name)
        uses += ["the only version in use"] * (settings.active_versions == [name])
        if uses:
            remedy = "Change that first, or keep it and use `probe archive`."
            raise ProbeError(root / PARAMS, f"`{name}` is {uses[0]}", remedy)
        if name in settings.archived:
            text = yaml_edits.merged(
                text, {"archived": [n for n in settings.archived if n != name]}
            )
        text = yaml_edits.without_entries(text, "datasets", _own_dataset(project, name))
        return yaml_edits.without_entries(text, "versions", [name])

    project = _edit(root, removed)
    datasets = _own_dataset(project, name)
    stages = [f"{stage}@{name}" for stage in ("model", *VERSION_RESULTS)]
    _forget_stages(root / "dvc.lock", [*stages, *(f"snapshot@{one}" for one in datasets)])
    (project.state / "removed").mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=project.state / "removed"))
    for output in filter(Path.exists, [*project.outputs(name), *map(project.snapshot, datasets)]):
        shutil.move(output, kept / output.parent.name)
    return kept


def with_version(text: str, root: Path, new: NewVersion, progress: Progress) -> str:
    """The text of `params.yaml` with one more version, and with its dataset if that is new."""
    project = Project(root, validate_settings(yaml_edits.load(text), root / PARAMS))
    settings = project.settings
    if new.name in settings.versions:
        raise ProbeError(root / PARAMS, f"the name `{new.name}` is taken", "Choose another name.")
    if new.parent is not None:
        project.version(new.parent)

    if new.data is not None:
        read_dataset(new.data, progress)
        dataset = next(key for n in range(1, 10_000) if (key := f"d{n}") not in settings.datasets)
        entry = {"source": _as_seen_from(root, new.data), "follows": [NONE, *settings.datasets][-1]}
        text = yaml_edits.merged(text, {"datasets": {dataset: entry}})
    elif settings.versions:
        dataset = settings.versions[new.parent or [*settings.versions][-1]].dataset
    else:
        raise ProbeError(root / PARAMS, "has no version to take a dataset from", "Pass --data.")

    version: dict[str, Any] = {"dataset": dataset, "parent": new.parent or NONE}
    if new.weights is not None:
        version["weights"] = _as_seen_from(root, new.weights)
        version["weights_sha256"] = find_checkpoint(new.weights, settings.model).sha256
    elif new.parent:
        version["perturbations"] = {"images": PerturbationSettings().images}
        version["training"] = {"epochs": TrainingSettings().epochs}
    else:
        version["training"] = {"epochs": _EPOCHS_FROM_SCRATCH}
    if new.controls:
        version["controls"] = True
    text = yaml_edits.merged(text, {"versions": {new.name: version}})
    validate_settings(yaml_edits.load(text), root / PARAMS)
    for output in filter(os.path.exists, project.outputs(new.name)):
        raise ProbeError(output, "is there already, and would be replaced", "Choose another name.")
    if new.settings:
        text = yaml_edits.merged(text, read_yaml_map(new.settings))
        validate_settings(yaml_edits.load(text), new.settings)
    return text


def _edit(root: Path, change: Callable[[str, Project], str]) -> Project:
    state = Project.open(root).state
    state.mkdir(exist_ok=True)
    with FileLock(state / "params.lock"):  # The inbox's sensor may be adding a version too.
        project = Project.open(root)
        text = change(read_yaml_text(root / PARAMS), project)
        validate_settings(yaml_edits.load(text), root / PARAMS)
        write_atomically(root / PARAMS, text.encode())
    return project


def _own_dataset(project: Project, name: str) -> set[str]:
    """Left behind, a dataset that its suites refuse would fail every later run."""
    settings = project.settings
    used = {one.dataset for other, one in settings.versions.items() if other != name}
    followed = {one.follows for one in settings.datasets.values()}
    return {project.version(name).dataset} - used - followed


def _forget_stages(lock: Path, stages: list[str]) -> None:
    if lock.exists():
        text = yaml_edits.without_entries(lock.read_text(encoding="utf-8"), "stages", stages)
        write_atomically(lock, text.encode())


def _as_seen_from(root: Path, path: Path) -> str:
    absolute, top = Path(os.path.abspath(path)), Path(os.path.abspath(root))
    return (absolute.relative_to(top) if absolute.is_relative_to(top) else absolute).as_posix()
