"""Where things lie in a project. `dvc.yaml` names the same paths."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.settings.files import load_settings
from probe_assets.settings.names import NONE
from probe_assets.settings.project import VersionSettings
from probe_assets.settings.root import Settings

PARAMS = "params.yaml"
WAIVERS = "waivers.yaml"
DVC_FILE = "dvc.yaml"
LOCK = "dvc.lock"
REVISION = 2
"""DVC cannot see that the package changed. A release that measures differently raises this."""
UPGRADE = "Run `probe upgrade`."
PULL_OR_REPRO = "Run `dvc pull` in a fresh clone, or else `dvc repro`."


def is_project(folder: Path) -> bool:
    return (folder / PARAMS).exists() and (folder / DVC_FILE).exists()


def _refuse_near_names(root: Path) -> None:
    """What `Waivers.yml` says would be ignored."""
    for file in root.glob("*.*"):
        meant = re.sub(r"\.ya?ml(\.ya?ml|\.txt)*$", ".yaml", file.name.lower())
        if meant in (PARAMS, WAIVERS) and not (
            (root / meant).exists() and file.samefile(root / meant)
        ):
            raise ProbeError(file, f"is not read: only {meant} is", "Move what it holds there.")


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path = Path(), progress: Progress | None = None) -> "Project":
        _refuse_near_names(root)
        if not (root / PARAMS).is_file():
            remedy = "Run this in a project's top folder, or make one with `probe init`."
            raise ProbeError(root / PARAMS, "there is no such file", remedy)
        return cls(root, load_settings(root / PARAMS, progress=progress))

    @property
    def is_outdated(self) -> bool:
        stages = (self.root / DVC_FILE).read_bytes() if is_project(self.root) else b""
        revisions = map(int, re.findall(rb"probe stage .*--revision (\d+)", stages))
        return max(revisions, default=REVISION) < REVISION

    def up_to_date(self) -> "Project":
        """For whatever edits it or runs its stages. An older project can still be read."""
        if self.is_outdated:
            raise ProbeError(self.root / DVC_FILE, "is of an earlier release", UPGRADE)
        return self

    @property
    def state(self) -> Path:
        return self.root / ".probe"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def earlier_results(self) -> Path:
        return self.state / "before-upgrade"

    def relative(self, path: Path) -> str:
        """As `params.yaml` names it: that file is committed, and other machines read it."""
        named, root = os.path.abspath(path), self.root.resolve()
        relative = os.path.relpath(named, self.root)
        if (root / relative).resolve() != path.resolve():  # `..` leads elsewhere from a link.
            relative = os.path.relpath(path.parent.resolve() / path.name, root)
        return Path(relative).as_posix()

    def version(self, name: str) -> VersionSettings:
        if name not in self.settings.versions:
            remedy = (
                f"Choose from {', '.join(self.settings.versions) or 'none'}, or `probe add` it."
            )
            raise ProbeError(self.root / PARAMS, f"has no version `{name}`", remedy)
        return self.settings.versions[name]

    def snapshot(self, dataset: str) -> Path:
        return self.root / "data" / "snapshots" / dataset

    def data(self, version: str) -> Path:
        return self.snapshot(self.version(version).dataset)

    def frames(self, name: str) -> Path:
        return self.root / "data" / "frames" / name

    def test_set(self, name: str) -> Path:
        return self.root / "data" / "test_sets" / name

    def case_set(self, name: str) -> Path:
        return self.root / "data" / "cases" / name

    def case_sets(self, names: Sequence[str]) -> list[Path]:
        for folder in map(self.case_set, names):
            if not folder.exists():
                raise ProbeError(folder, "these field cases are not here", "Run `dvc pull`.")
        return [*map(self.case_set, names)]

    def model(self, version: str) -> Path:
        return self.root / "models" / version

    def result(self, kind: str, version: str = "") -> Path:
        return self.root / "results" / kind / version

    def history(self, version: str) -> Path:
        """The catalogues of a version and of all its ancestors, in one table."""
        return self.result("audit", version) / "history.parquet"

    def baseline_for(self, version: str) -> str | None:
        """The pinned baseline, for the versions after it; otherwise the parent."""
        pinned, order = self.settings.gate.baseline, list(self.settings.versions)
        if pinned != NONE and order.index(pinned) < order.index(version):
            return pinned
        return self.version(version).parent if self.version(version).has_parent else None
