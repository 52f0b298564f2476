"""What `probe init` and `probe add` write into `params.yaml`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_map
from probe_assets.datasets.merging import in_classes_of
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.snapshot import read_snapshot
from probe_assets.datasets.splits import held_out_images
from probe_assets.faults.registry import choose_faults
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.checkpoints import import_entry
from probe_assets.pipeline.new_images import source_entry, with_frames
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.pipeline.scripts import script_entry
from probe_assets.pipeline.stages import version_folders
from probe_assets.settings.command import PARENT
from probe_assets.settings.files import modernised, validate_settings
from probe_assets.settings.names import NONE
from probe_assets.settings.project import VersionSettings
from probe_assets.storage.results import stored_kind

_FROM_SCRATCH = {"training": {"epochs": 50}}


@dataclass(frozen=True)
class NewVersion:
    name: str
    parent: str | None = None
    weights: Path | None = None
    data: Path | None = None
    settings: Path | None = None
    """A file whose keys are merged into `params.yaml`."""
    append: Path | None = None
    """Images to add to the dataset that it would have had."""
    frames: Path | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)
    """More keys for the version, such as its `command`. They win over every file."""
    inherits: bool = False
    """Whether it starts from its parent's own settings."""
    parent_wins: bool = False
    """Whether those then beat the project's `retrain`."""


def flag_entry(
    epochs: int | None, steps: int | None, controls: Sequence[str] | None, command: str | None
) -> dict[str, Any]:
    training = {key: n for key, n in (("epochs", epochs), ("steps", steps)) if n is not None}
    entry = {"training": training, "controls": controls, "command": command}
    return {key: value for key, value in entry.items() if value}


def with_version(text: str, root: Path, new: NewVersion, progress: Progress) -> str:
    """The text of `params.yaml` with one more version, and with its images if those are new."""
    project = Project(root, validate_settings(yaml_edits.load(text), root / PARAMS))
    if new.name in project.settings.versions:
        raise ProbeError(root / PARAMS, f"the name `{new.name}` is taken", "Choose another name.")
    if new.parent is not None:
        project.version(new.parent)
    given = modernised(read_yaml_map(new.settings), progress) if new.settings else {}

    text, dataset = _with_dataset(text, project, new, progress)
    version: dict[str, Any] = {"dataset": dataset, "parent": new.parent or NONE}
    if new.weights is not None:
        version |= import_entry(project, new.weights, progress)
    elif project.settings.cases:
        version["cases"] = list(project.settings.cases)
    flags = dict(new.entry)
    if new.frames:
        text, flags["frames"] = with_frames(text, project, new.frames, progress)
    defaults = _defaults(text, project, new, given, progress)
    for entries in ({"versions": {new.name: version | defaults}}, given):
        text = yaml_edits.merged(text, entries)
    text = yaml_edits.merged(text, flags, ("versions", new.name))

    project = Project(root, validate_settings(yaml_edits.load(text), new.settings or root / PARAMS))
    if new.data and project.version(new.name).is_imported:
        # A snapshot would split a lone training split, and test the model on what it has learnt.
        held_out_images(read_dataset(new.data, Progress()), None, Progress())
    for output in filter(os.path.exists, version_folders(project, new.name).values()):
        raise ProbeError(output, "is there already, and would be replaced", "Choose another name.")
    return yaml_edits.merged(text, _pins(project, new.name), ("versions", new.name))


def _defaults(
    text: str, project: Project, new: NewVersion, given: Mapping[str, Any], progress: Progress
) -> dict[str, Any]:
    """How it is trained, before its own keys: as its parent was, and as `retrain` says."""
    text = yaml_edits.merged(text, {"retrain": given.get("retrain") or {}})
    retrain = validate_settings(yaml_edits.load(text), new.settings or PARAMS).retrain
    if new.weights or not new.parent:
        if given.get("retrain"):
            progress.note(f"{new.name} is no retrain, so `retrain` is kept for later versions.")
        entry = {} if new.weights else dict(_FROM_SCRATCH)
    else:
        inherited = _inherited(project.version(new.parent)) if new.inherits else {}
        wanted = retrain.as_version_entry()
        entry, winning = (wanted, inherited) if new.parent_wins else (inherited, wanted)
        for key, value in winning.items():
            entry[key] = entry.get(key, {}) | value if isinstance(value, dict) else value
    versions = given.get("versions")
    own = versions.get(new.name) if isinstance(versions, dict) else None
    if "command" in {*entry, *new.entry, *(own or ())}:
        unused = [key for key in ("training", "controls") if entry.pop(key, None)]
        if unused and new.parent:
            progress.note(f"{new.name} has its own `command`, so it takes no `{unused[0]}`.")
    return entry


def _inherited(parent: VersionSettings) -> dict[str, Any]:
    keys = {"training", "perturbations", "frames"} if parent.learns_from_failures else set()
    keys |= {"command"} if PARENT in (parent.command or "") else set()
    return parent.model_dump(mode="json", include=keys, exclude_unset=True, exclude_none=True)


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
    entry: dict[str, Any] = source_entry(project, data, dataset) | {"follows": follows}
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
    key = next(key for n in count(1) if (key := f"d{n}") not in settings.datasets)
    return yaml_edits.merged(text, {"datasets": {key: entry}}), key


def _pins(project: Project, name: str) -> dict[str, Any]:
    """A retrain gets its own copy of the project's faults, so that later edits retrain nothing."""
    search, version = project.settings.search, project.version(name)
    for section in (search, version.perturbations):
        choose_faults(section.faults, section.fault_limits, project.root)
    pins: dict[str, Any] = script_entry(version.command, project.root) if version.command else {}
    unset = {"faults", "fault_limits"} - version.perturbations.model_fields_set
    copied = search.model_dump(mode="json", include=unset, exclude_defaults=True)
    return pins | ({"perturbations": copied} if copied and version.learns_from_failures else {})
