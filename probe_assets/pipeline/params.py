"""Add, remove, archive and promote versions, by editing `params.yaml`."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_text
from probe_assets.gate.outcomes import PASSED
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.checkpoints import keep_checkpoint
from probe_assets.pipeline.new_version import NewVersion as NewVersion
from probe_assets.pipeline.new_version import with_version
from probe_assets.pipeline.project import PARAMS, VERSION_RESULTS, Project
from probe_assets.settings.files import validate_settings
from probe_assets.storage.results import read_summary, stored_kind, write_atomically


def add_version(root: Path, new: NewVersion, progress: Progress) -> None:
    edit_params(root, lambda text, _: with_version(text, root, new, progress))
    keep_checkpoint(Project.open(root), new.name)


def promote_version(root: Path, name: str, progress: Progress) -> None:
    def pinned(text: str, project: Project) -> str:
        project.version(name)
        return yaml_edits.merged(text, {"gate": {"baseline": name}})

    before = edit_params(root, pinned)
    if baseline := before.baseline_for(name):
        result = before.result("gate", name)
        verdict = read_summary(result, "gate").get("verdict") if stored_kind(result) else None
        if verdict != PASSED:
            reason = f"its verdict is `{verdict}`" if verdict else "it has not been run"
            progress.note(
                f"Warning: {name} has not passed the gate against {baseline}: {reason}. "
                "Later versions are compared with it, so whatever it lost stays lost."
            )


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
        text = yaml_edits.without_entries(text, "datasets", _own_dataset(project, name))
        return yaml_edits.without_entries(text, "versions", [name])

    project = edit_params(root, removed)
    datasets = _own_dataset(project, name)
    stages = [f"{stage}@{name}" for stage in ("model", *VERSION_RESULTS)]
    _forget_stages(root / "dvc.lock", [*stages, *(f"snapshot@{one}" for one in datasets)])
    (project.state / "removed").mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=project.state / "removed"))
    for output in filter(Path.exists, [*project.outputs(name), *map(project.snapshot, datasets)]):
        shutil.move(output, kept / output.parent.name)
    return kept


def record_source(root: Path, dataset: str, sha256: str) -> None:
    change = {"datasets": {dataset: {"source_sha256": sha256}}}
    edit_params(root, lambda text, _: yaml_edits.merged(text, change))


def edit_params(root: Path, change: Callable[[str, Project], str]) -> Project:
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
