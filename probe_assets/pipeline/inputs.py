"""Resolve a command's arguments: in a project, a version's name stands for its model and data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.execution.context import Context
from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.project import PARAMS, PULL_OR_REPRO, WAIVERS, Project, is_project
from probe_assets.settings.files import load_settings


@dataclass(frozen=True)
class Inputs:
    models: list[str]
    data: Path
    context: Context
    project: Project | None
    """If a version was named."""

    def cases(self, given: Sequence[Path] | None) -> list[Path]:
        """A project's own field cases, and then the `given` ones."""
        own = self.project.case_sets(self.project.settings.cases) if self.project else []
        return [*own, *(given or ())]


def resolve_model(name: str) -> str:
    if not _could_be_a_version(name):
        return name
    project = Project.open()
    project.version(name)
    return str(model_of(project, name))


def resolve_inputs(
    models: Sequence[str],
    data: Path | None,
    settings_file: Path | None,
    overrides: Mapping[str, object],
    progress: Progress,
) -> Inputs:
    """Of several versions, the newest one's dataset is used."""
    resolved, project = [*map(resolve_model, models)], None
    if versions := [*filter(_could_be_a_version, models)]:
        project, settings_file = Project.open(), settings_file or Path(PARAMS)
        data = data or project.data(max(versions, key=[*project.settings.versions].index))
    if not data:
        raise ProbeError("DATA", "is missing", "Name a dataset after the model.")
    context = Context(load_settings(settings_file, overrides), progress)
    return Inputs(resolved, data, context, project)


def gate_defaults(inputs: Inputs, baseline: str) -> tuple[Path | None, Path | None]:
    """In a project, the baseline's history and the project's waivers."""
    if not (project := inputs.project):
        return None, None
    has_fixed_any = baseline in project.settings.versions and project.version(baseline).has_parent
    if has_fixed_any and not project.history(baseline).exists():
        cause = f"is needed for the failures that `{baseline}` fixed, but is not there"
        raise ProbeError(project.history(baseline), cause, PULL_OR_REPRO)
    return project.history(baseline) if has_fixed_any else None, project.root / WAIVERS


def resolve_catalogue(name: str, data: Path | None, kind: str) -> tuple[Path, Path | None]:
    """A catalogue and its dataset; a version's name stands for its result of that `kind`."""
    if not os.path.exists(name) and _could_be_a_version(name):
        project = Project.open()
        data, catalogue = data or project.data(name), project.result(kind, name)
        if not catalogue.exists():
            raise ProbeError(catalogue, "is not here yet", PULL_OR_REPRO)
        return catalogue, data
    return Path(name), data


def _could_be_a_version(name: str) -> bool:
    is_bare = not set(name) & set("./\\:") and not os.path.isfile(name)
    return is_bare and is_project(Path())
