"""A project's sets of field cases, which DVC keeps, and `probe cases remove`.

A set is named by its content and never changes, so a stage that tracks the name tracks the set.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.libraries import require
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_map
from probe_assets.datasets.cases import Cases, read_cases, write_cases
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.side_files import image_finder
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.params import edit_params
from probe_assets.pipeline.project import LOCK, Project
from probe_assets.pipeline.reporting import own_cases
from probe_assets.pipeline.tools import DVC, run_tool
from probe_assets.storage.results import writing
from probe_assets.workflows.snapshot import source_digest


def keep_set(project: Project, cases: Cases) -> str:
    """Returns its name."""
    content = source_digest(Dataset(Path(), "cases", cases.names, tuple(cases.samples)))
    name = f"c{digest(content, [(case.note, case.held_out) for case in cases.members])[:10]}"
    with writing(project.case_set(name), "snapshot") as result:
        write_cases(cases, result)
    run_tool(project.root, *DVC, "add", project.relative(project.case_set(name)))
    return name


def change_lists(root: Path, change: Callable[[list[str]], list[str]]) -> None:
    """A version that has been trained keeps its own list, so that it is not trained again."""

    def changed(text: str, project: Project) -> str:
        lock = root / LOCK
        finished = read_yaml_map(lock).get("stages", {}) if lock.exists() else {}
        waiting = {
            key: {"cases": change(version.cases)}
            for key, version in project.settings.versions.items()
            if not version.is_imported and f"model@{key}" not in finished
        }
        text = yaml_edits.merged(text, {"cases": change(project.settings.cases)})
        return yaml_edits.merged(text, {"versions": waiting}) if waiting else text

    edit_params(root, changed)


def remove_cases(root: Path, images: Sequence[str]) -> int:
    """Each set that holds one gives way to a set without it. Returns how many cases went."""
    require("dvc", "a project")
    project = Project.open(root).up_to_date()
    folders = own_cases(project)
    listed = read_cases(folders, None, Progress())
    unwanted = {_picture_named(image, listed) for image in images}
    successors = {}
    for folder in folders:
        cases = read_cases([folder], None, Progress())
        kept = tuple(case for case in cases.members if case.sample.picture not in unwanted)
        if len(kept) < len(cases.members):
            rest = replace(cases, members=kept)
            successors[folder.name] = [keep_set(project, rest)] if kept else []
    change_lists(root, lambda names: [new for old in names for new in successors.get(old, [old])])
    return len(unwanted)


def _picture_named(image: str, cases: Cases) -> str:
    pictures = {sample.name: sample.picture for sample in cases.samples}
    alike = image_finder([*pictures])(image)
    matches = [image] if image in pictures else alike
    if len(matches) != 1:
        cause = f"names {len(matches) or 'none'} of the field cases"
        raise ProbeError(image, cause, "Give its name as `probe cases` lists it.")
    return pictures[matches[0]]
