"""`probe upgrade`: the one place that knows what an earlier release's project looks like."""

import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

from probe_assets.core.progress import Progress
from probe_assets.core.text_files import read_yaml_text
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.dvc_file import with_current_stages, with_tracked_sections
from probe_assets.pipeline.project import DVC_FILE, LOCK, PARAMS, Project
from probe_assets.pipeline.scaffold import complete_shared_files
from probe_assets.settings.keys import retired_keys
from probe_assets.storage.records import Result
from probe_assets.storage.results import write_atomically


class UpgradeResult(Result):
    kind: str = "upgrade"
    changed: list[str]

    def headline(self) -> list[str]:
        if not self.changed:
            return ["The project is up to date."]
        return [
            f"Changed: {', '.join(self.changed)}.",
            "Run `dvc repro`, which measures again and retrains nothing. Then commit.",
        ]


def upgrade(root: Path, progress: Progress) -> UpgradeResult:
    """`dvc.yaml` is written last, so an upgrade that is cut short is still asked for."""
    project = Project.open(root, progress)
    names = [name for name in (LOCK, PARAMS) if (root / name).exists()]
    before = {name: read_yaml_text(root / name) for name in (*names, DVC_FILE)}
    after = {
        LOCK: _lock_without_retired_keys(before.get(LOCK, "")),
        PARAMS: with_tracked_sections(_without_retired_keys(before[PARAMS])),
        DVC_FILE: with_current_stages(before[DVC_FILE]),
    }
    if project.is_outdated:
        _keep_catalogues(project)
    changed = [name for name in before if after[name] != before[name]]
    completed = complete_shared_files(root)
    for name in changed:
        write_atomically(root / name, after[name].encode())
    return UpgradeResult(changed=sorted([*changed, *completed]))


def _without_retired_keys(text: str, path: tuple[str, ...] = ()) -> str:
    for place, retired in retired_keys(reduce(getitem, path, yaml_edits.load(text))):
        *parents, key = *path, *place
        if retired.successor is None:
            text = yaml_edits.without_entries(text, parents, [key])
        else:
            text = yaml_edits.merged(text, {key: retired.successor}, parents)
    return text


def _lock_without_retired_keys(text: str) -> str:
    """A version's entry changes here as in `params.yaml`, so DVC finds no reason to retrain it."""
    for address, stage in yaml_edits.load(text).get("stages", {}).items():
        if address.startswith(("perturbations@", "model@")) and any(retired_keys(_tracked(stage))):
            text = _without_retired_keys(text, ("stages", address, "params", PARAMS))
    return text


def _tracked(stage: dict[str, dict[str, dict[str, object]]]) -> dict[str, object]:
    return stage.get("params", {}).get(PARAMS, {})


def _keep_catalogues(project: Project) -> None:
    """A new search finds other failures, and the old ones' ids must still open."""
    bulky = shutil.ignore_patterns("data_docs", "*.html", "*.jpg", "*.svg")
    if project.result("").exists():
        shutil.copytree(
            project.result(""), project.earlier_results, ignore=bulky, dirs_exist_ok=True
        )
