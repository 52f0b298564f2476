"""Add, remove, archive and promote versions, by editing `params.yaml`."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_text
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.checkpoints import keep_checkpoint
from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.new_images import with_frames, with_test_sets
from probe_assets.pipeline.new_version import NewVersion, with_version
from probe_assets.pipeline.project import LOCK, PARAMS, Project
from probe_assets.pipeline.results import why_not_passed
from probe_assets.pipeline.stages import version_folders
from probe_assets.settings.files import validate_settings
from probe_assets.storage.results import write_atomically


def add_version(
    root: Path, new: NewVersion, progress: Progress, test_sets: Mapping[str, Path] | None = None
) -> None:
    def added(text: str, project: Project) -> str:
        text = with_test_sets(text, project, test_sets or {}, progress)
        return with_version(text, root, new, progress)

    edit_params(root, added)
    keep_checkpoint(Project.open(root), new.name)


def add_once(root: Path, child: NewVersion, progress: Progress) -> None:
    """A run that is cut short finds the same retrain when it is started again."""
    known = Project.open(root).settings.versions.get(child.name)
    if known is None:
        add_version(root, child, progress)
    elif known.parent != child.parent or not known.learns_from_failures:
        cause = f"`{child.name}` is taken, and is no retrain of `{child.parent}`"
        raise ProbeError(root / PARAMS, cause, f"Run `probe remove {child.name}`, or rename it.")


def add_images(
    root: Path, frames: Path | None, test_sets: Mapping[str, Path], progress: Progress
) -> list[str]:
    """Returns the names that they have in `params.yaml`."""
    names = [*test_sets]

    def added(text: str, project: Project) -> str:
        if frames:
            text, name = with_frames(text, project, frames, progress)
            names.insert(0, name)
        return with_test_sets(text, project, test_sets, progress)

    edit_params(root, added)
    return names


def promote_version(root: Path, name: str) -> None:
    """Later versions are compared with it, so whatever it lost would stay lost."""
    project = Project.open(root).up_to_date()
    project.version(name)
    if name == project.settings.gate.baseline:
        return
    if reason := why_not_passed(project, name):
        remedy = (
            "See its report. To accept a failure, list it in waivers.yaml, and run `dvc repro`."
        )
        raise ProbeError(name, f"cannot be promoted: {reason}", remedy)
    stages = read_stages(project, check=True) if project.baseline_for(name) else []
    if any(stage.is_stale for stage in stages if stage.address == f"gate@{name}"):
        raise ProbeError(name, "cannot be promoted: its gate is stale", "Run `dvc repro` first.")
    set_params(root, {"gate": {"baseline": name}})


def archive_version(root: Path, name: str) -> None:
    def archived(text: str, project: Project) -> str:
        project.version(name)
        names = dict.fromkeys([*project.settings.archived, name])
        return yaml_edits.merged(text, {"archived": list(names)})

    edit_params(root, archived)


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
        text = yaml_edits.without_entries(text, ["datasets"], _own_dataset(project, name))
        return yaml_edits.without_entries(text, ["versions"], [name])

    project = edit_params(root, removed)
    outputs = {f"{stage}@{name}": out for stage, out in version_folders(project, name).items()}
    outputs |= {f"snapshot@{one}": project.snapshot(one) for one in _own_dataset(project, name)}
    _forget_stages(root / LOCK, [*outputs])
    (project.state / "removed").mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=project.state / "removed"))
    for output in filter(Path.exists, outputs.values()):
        shutil.move(output, kept / output.parent.name)
    return kept


def set_params(root: Path, changes: Mapping[str, Any]) -> None:
    edit_params(root, lambda text, _: yaml_edits.merged(text, changes))


def edit_params(root: Path, change: Callable[[str, Project], str]) -> Project:
    state = Project.open(root).up_to_date().state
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
        text = yaml_edits.without_entries(lock.read_text(encoding="utf-8"), ["stages"], stages)
        write_atomically(lock, text.encode())
