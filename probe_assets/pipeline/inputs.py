"""Resolve a command's arguments: in a project, a version's name stands for its model and data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.settings_file import load_settings
from probe_assets.pipeline.project import PARAMS, Project
from probe_assets.workflows.context import Context


@dataclass(frozen=True)
class Inputs:
    models: list[str]
    data: Path
    context: Context


def resolve_inputs(
    models: Sequence[str],
    data: Path | None,
    settings_file: Path | None,
    overrides: Mapping[str, object],
    progress: Progress,
) -> Inputs:
    resolved, own_data = list(models), None
    for position, name in enumerate(models):
        if _could_be_a_version(name):
            project = Project.open()
            resolved[position], own_data = str(project.weights(name)), project.data(name)
            if not project.weights(name).exists():
                cause = f"version `{name}` has not been made yet"
                raise ProbeError(project.weights(name), cause, "Run `dvc repro` or `dvc pull`.")
            settings_file = settings_file or Path(PARAMS)
    if not (data := data or own_data):
        raise ProbeError("DATA", "is missing", "Name a dataset after the model.")
    return Inputs(resolved, data, Context(load_settings(settings_file, overrides), progress))


def _could_be_a_version(name: str) -> bool:
    is_bare = not set(name) & set("./\\:") and not os.path.isfile(name)
    return is_bare and Path(PARAMS).exists() and Path("dvc.yaml").exists()
