"""Add to `params.yaml`, keeping its comments and layout."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.settings import NO_PARENT
from probe_assets.core.settings_file import validate_settings
from probe_assets.core.store import write_atomically
from probe_assets.core.text_files import read_text, read_yaml_map
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_checkpoint
from probe_assets.pipeline.project import PARAMS, Project

_EPOCHS_RETRAINING, _EPOCHS_FROM_SCRATCH = 10, 50


@dataclass(frozen=True)
class NewVersion:
    name: str
    parent: str | None = None
    weights: Path | None = None
    data: Path | None = None
    settings: Path | None = None
    """A file whose keys are merged into `params.yaml`."""


def add_version(root: Path, new: NewVersion, progress: Progress) -> None:
    Project.open(root)
    text = read_text(root / PARAMS, limits.YAML_FILE_BYTES)
    write_atomically(root / PARAMS, with_version(text, root, new, progress).encode())


def with_version(text: str, root: Path, new: NewVersion, progress: Progress) -> str:
    """The text of `params.yaml` with one more version, and with its dataset if that is new."""
    name, parent, weights, data = new.name, new.parent, new.weights, new.data
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    params = yaml.load(text)
    settings = validate_settings(params, root / PARAMS)
    if name in settings.versions or os.path.exists(root / "models" / name):
        cause = f"the name `{name}` is taken, by a version or by a folder in models/"
        raise ProbeError(root / PARAMS, cause, "Choose another name.")
    if parent is not None:
        Project(root, settings).version(parent)

    if data is not None:
        read_dataset(data, progress)
        dataset = next(key for n in range(1, 10_000) if (key := f"d{n}") not in settings.datasets)
        _append(params, "datasets", dataset, {"source": _as_seen_from(root, data)})
    elif settings.versions:
        dataset = settings.versions[parent or [*settings.versions][-1]].dataset
    else:
        raise ProbeError(root / PARAMS, "has no version to take a dataset from", "Pass --data.")

    version: dict[str, Any] = {"dataset": dataset, "parent": parent or NO_PARENT}
    if weights is not None:
        find_checkpoint(weights, settings.model)
        version["weights"] = _as_seen_from(root, weights)
    else:
        version["training"] = {"epochs": _EPOCHS_RETRAINING if parent else _EPOCHS_FROM_SCRATCH}
    _append(params, "versions", name, version)
    validate_settings(params, root / PARAMS)
    if new.settings:
        _merge(params, read_yaml_map(new.settings))
        validate_settings(params, new.settings)
    edited = io.StringIO()
    yaml.dump(params, edited)
    return edited.getvalue()


def _append(params: Any, section: str, key: str, value: dict[str, Any]) -> None:
    if params.get(section):
        params[section][key] = value
    else:
        params[section] = {key: value}


def _merge(params: Any, changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict):
            _merge(params[key], value)
        else:
            params[key] = value


def _as_seen_from(root: Path, path: Path) -> str:
    absolute, top = Path(os.path.abspath(path)), Path(os.path.abspath(root))
    return (absolute.relative_to(top) if absolute.is_relative_to(top) else absolute).as_posix()
