"""Where things lie in a project. `dvc.yaml` names the same paths."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probe_assets.core.errors import ProbeError
from probe_assets.settings.files import load_settings
from probe_assets.settings.names import NONE
from probe_assets.settings.project import WEIGHTS, VersionSettings
from probe_assets.settings.root import Settings

PARAMS = "params.yaml"
WAIVERS = "waivers.yaml"
VERSION_RESULTS = (
    "perturbations",
    "accuracy",
    "search",
    "stability",
    "metamorphic",
    "audit",
    "gate",
)
PROJECT_RESULTS = ("transfer", "study", "report")
PULL_OR_REPRO = "Run `dvc pull` in a fresh clone, or else `dvc repro`."


def is_project(folder: Path) -> bool:
    return (folder / PARAMS).exists() and (folder / "dvc.yaml").exists()


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path = Path()) -> "Project":
        if not (root / PARAMS).is_file():
            remedy = "Run this in a project's top folder, or make one with `probe init`."
            raise ProbeError(root / PARAMS, "there is no such file", remedy)
        return cls(root, load_settings(root / PARAMS))

    @property
    def state(self) -> Path:
        return self.root / ".probe"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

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

    def case_set(self, name: str) -> Path:
        return self.root / "data" / "cases" / name

    def case_sets(self, names: Sequence[str]) -> list[Path]:
        for folder in map(self.case_set, names):
            if not folder.exists():
                raise ProbeError(folder, "these field cases are not here", "Run `dvc pull`.")
        return [*map(self.case_set, names)]

    def model(self, version: str) -> Path:
        return self.root / "models" / version

    def weights(self, version: str) -> Path:
        return self.model(version) / (self.version(version).weights_file or WEIGHTS)

    def result(self, kind: str, version: str = "") -> Path:
        return self.root / "results" / kind / version

    def history(self, version: str) -> Path:
        """The catalogues of a version and of all its ancestors, in one table."""
        return self.result("audit", version) / "history.parquet"

    def outputs(self, version: str) -> list[Path]:
        return [self.model(version), *(self.result(kind, version) for kind in VERSION_RESULTS)]

    def baseline_for(self, version: str) -> str | None:
        """The pinned baseline, for the versions after it; otherwise the parent."""
        pinned, order = self.settings.gate.baseline, list(self.settings.versions)
        if pinned != NONE and order.index(pinned) < order.index(version):
            return pinned
        return self.version(version).parent if self.version(version).has_parent else None
