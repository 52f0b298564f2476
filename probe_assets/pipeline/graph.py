"""A project's stages as DVC sees them. Nothing here takes DVC's lock, so it never blocks a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest
from probe_assets.core.libraries import require
from probe_assets.core.offline import go_offline
from probe_assets.core.text_files import read_yaml_map
from probe_assets.pipeline.project import PARAMS
from probe_assets.storage.results import as_json

_HIDDEN = "placeholders"


@dataclass(frozen=True)
class Stage:
    address: str
    """Such as `search@v1`."""
    description: str
    out: Path
    upstream: tuple[str, ...]
    recipe: str
    """A hash of its command and of its settings as they are now."""
    data_version: str | None
    """DVC's hash of its output, when it last ran."""
    is_stale: bool | None
    """It, or a stage that it needs, has changed since then; None where that was not checked."""
    needs_pull: bool
    """It ran elsewhere: `dvc.lock` has its output, but neither the folder nor DVC's cache does."""

    @property
    def name(self) -> str:
        return self.address.partition("@")[0]

    @property
    def key(self) -> str:
        return self.address.partition("@")[2]


def read_stages(root: Path, *, check: bool = False) -> list[Stage]:
    """Each comes after the stages that it needs."""
    go_offline()
    require("dvc", "a project")
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    root = root.resolve()
    try:
        with Repo(str(root)) as repo:
            return _stages(repo.index.graph, root, check)
    except DvcException as error:
        remedy = "`dvc status` says more. Keep every top-level key of params.yaml."
        raise ProbeError(
            root / "dvc.yaml", f"DVC refuses it ({describe(error)})", remedy
        ) from error


def _stages(graph: Any, root: Path, check: bool) -> list[Stage]:
    from networkx import dfs_postorder_nodes

    ours: dict[Any, Stage] = {}
    params = as_json(read_yaml_map(root / PARAMS))  # DVC would parse it again for each stage.
    for stage in dfs_postorder_nodes(graph):
        is_ours = str(stage.cmd).startswith("probe stage ") and Path(stage.path).parent == root
        if not is_ours or stage.name == _HIDDEN:
            continue
        upstream = [ours[one] for one in graph.successors(stage) if one in ours]
        out = next(out for out in stage.outs if out.use_cache)
        settings = [_at(params, key) for tracked in stage.params for key in tracked.params]
        ours[stage] = Stage(
            address=stage.name,
            description=stage.desc or "",
            out=Path(out.fs_path),
            upstream=tuple(sorted(one.address for one in upstream)),
            recipe=digest(stage.cmd, settings)[:12],
            data_version=out.hash_info.value,
            is_stale=(any(one.is_stale for one in upstream) or _changed(stage)) if check else None,
            needs_pull=bool(out.hash_info) and not (out.exists or Path(out.cache_path).exists()),
        )
    return list(ours.values())


def _at(content: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        content = (content or {}).get(key)
    return content


def _changed(stage: Any) -> bool:
    try:
        return bool(
            stage.changed_stage() or any(one.status() for one in (*stage.deps, *stage.outs))
        )
    except FileNotFoundError:  # A run is replacing it.
        return True
