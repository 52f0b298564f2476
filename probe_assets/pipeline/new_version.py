"""What `probe init` and `probe add` write into `params.yaml`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_map
from probe_assets.datasets.appending import in_classes_of
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.faults.registry import choose_faults
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.checkpoints import import_entry
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.settings.command import named_files
from probe_assets.settings.files import validate_settings
from probe_assets.settings.names import NONE
from probe_assets.settings.project import PerturbationSettings, TrainingSettings
from probe_assets.storage.results import stored_kind
from probe_assets.workflows.snapshot import source_digest

_EPOCHS_FROM_SCRATCH = 50


@dataclass(frozen=True)
class NewVersion:
    name: str
    parent: str | None = None
    weights: Path | None = None
    data: Path | None = None
    settings: Path | None = None
    """A file whose keys are merged into `params.yaml`."""
    controls: bool | list[str] = False
    append: Path | None = None
    """Images to add to the dataset that it would have had."""
    entry: Mapping[str, Any] = field(default_factory=dict)
    """More keys for the version, such as its `command`."""


def with_version(text: str, root: Path, new: NewVersion, progress: Progress) -> str:
    """The text of `params.yaml` with one more version, and with its dataset if that is new."""
    project = Project(root, validate_settings(yaml_edits.load(text), root / PARAMS))
    settings = project.settings
    if new.name in settings.versions:
        raise ProbeError(root / PARAMS, f"the name `{new.name}` is taken", "Choose another name.")
    if new.parent is not None:
        project.version(new.parent)

    text, dataset = _with_dataset(text, project, new, progress)
    version: dict[str, Any] = {"dataset": dataset, "parent": new.parent or NONE}
    if new.weights is not None:
        version |= import_entry(project, new.weights, progress)
    elif new.parent:
        version["perturbations"] = {"images": PerturbationSettings().images}
        version["training"] = {"epochs": TrainingSettings().epochs}
    else:
        version["training"] = {"epochs": _EPOCHS_FROM_SCRATCH}
    if settings.cases and new.weights is None:
        version["cases"] = list(settings.cases)
    if new.controls:
        version["controls"] = new.controls
    if "command" in new.entry:
        version.pop("training", None)
    text = yaml_edits.merged(text, {"versions": {new.name: version}})
    text = yaml_edits.merged(text, {"versions": {new.name: dict(new.entry)}}) if new.entry else text
    validate_settings(yaml_edits.load(text), root / PARAMS)
    for output in filter(os.path.exists, project.outputs(new.name)):
        raise ProbeError(output, "is there already, and would be replaced", "Choose another name.")
    if new.settings:
        text = yaml_edits.merged(text, read_yaml_map(new.settings))
    settings = validate_settings(yaml_edits.load(text), new.settings or root / PARAMS)
    if command := settings.versions[new.name].command:
        text = with_command_pinned(text, new.name, command_digest(command, root))
    return _with_faults(text, Project(root, settings), new.name)


def command_digest(command: str, root: Path) -> str:
    """`dvc.yaml` cannot give one version a dependency of its own, so DVC tracks this instead."""
    return digest(named_files(command, root))


def with_command_pinned(text: str, name: str, sha256: str) -> str:
    return yaml_edits.merged(text, {"versions": {name: {"command_sha256": sha256}}})


def _with_dataset(
    text: str, project: Project, new: NewVersion, progress: Progress
) -> tuple[str, str]:
    """The text, and the key of the new version's dataset."""
    settings = project.settings
    if new.data and new.append:
        raise ProbeError("--append", "adds to a dataset, and --data replaces it", "Give only one.")
    if new.data:
        follows = [NONE, *settings.datasets][-1]
    elif settings.versions:
        follows = settings.versions[new.parent or [*settings.versions][-1]].dataset
    else:
        cause = "has no version to take a dataset from"
        raise ProbeError(project.root / PARAMS, cause, "Pass --data.")
    if not (data := new.data or new.append):
        return text, follows

    dataset = read_dataset(data, progress)
    entry: dict[str, Any] = {
        "source": project.relative(data),
        "source_sha256": source_digest(dataset),
        "follows": follows,
    }
    earlier = project.snapshot(follows)
    previous = read_snapshot(earlier) if stored_kind(earlier) else None
    if new.append:
        entry["appends"] = True
        if previous:
            in_classes_of(previous, dataset)  # Refused now, and not when the stage runs.
    elif previous and 2 * len(dataset.samples) < len(previous.samples):
        progress.note(
            f"These {len(dataset.samples)} images replace the {len(previous.samples)} of "
            f"{follows}. To add to those instead, run `probe remove {new.name}`, and use --append."
        )
    key = next(key for n in range(1, 10_000) if (key := f"d{n}") not in settings.datasets)
    return yaml_edits.merged(text, {"datasets": {key: entry}}), key


def _with_faults(text: str, project: Project, name: str) -> str:
    """A retrain gets its own copy of the project's faults, so that later edits retrain nothing."""
    search, version = project.settings.search, project.version(name)
    for section in (search, version.perturbations):
        choose_faults(section.faults, section.fault_limits, project.root)
    unset = {"faults", "fault_limits"} - version.perturbations.model_fields_set
    copied = search.model_dump(mode="json", include=unset, exclude_defaults=True)
    if not copied or not version.learns_from_failures:
        return text
    return yaml_edits.merged(text, {"versions": {name: {"perturbations": copied}}})
