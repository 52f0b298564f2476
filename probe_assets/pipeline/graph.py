"""A project's stages as DVC sees them. Nothing here takes DVC's lock, so it never blocks a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest, file_digest
from probe_assets.core.libraries import require
from probe_assets.core.offline import go_offline
from probe_assets.core.text_files import read_yaml_map
from probe_assets.pipeline.project import DVC_FILE, PARAMS, Project
from probe_assets.pipeline.stages import definitions


@dataclass(frozen=True)
class Stage:
    address: str
    """Such as `search@v1`."""
    out: Path
    upstream: tuple[str, ...]
    recipe: str
    """A hash of its command, its settings and the files that the user edits, as they are now."""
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

    @property
    def version(self) -> str | None:
        return self.key if definitions()[self.name].each == "versions" else None


def read_stages(project: Project, *, check: bool = False) -> list[Stage]:
    """Each comes after the stages that it needs."""
    go_offline()
    require("dvc", "a project")
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    root = project.root.resolve()
    try:
        with Repo(str(root)) as repo:
            return [*_walk(repo.index.graph, root, check)]
    except DvcException as error:
        remedy = "`dvc status` says more. `probe upgrade` restores the keys that it needs."
        raise ProbeError(root / DVC_FILE, f"DVC refuses it ({describe(error)})", remedy) from error


def _walk(graph: Any, root: Path, check: bool) -> Iterator[Stage]:
    from networkx import dfs_postorder_nodes

    ours: dict[Any, Stage] = {}
    # DVC would parse it again for each stage. As JSON, a version named 1 has a text for its key.
    params = to_jsonable_python(read_yaml_map(root / PARAMS))
    hashes: dict[str, Any] = {}
    shown = definitions().keys() - {"placeholders"}
    for stage in dfs_postorder_nodes(graph):
        is_ours = "probe stage " in str(stage.cmd) and Path(stage.path).parent == root
        if not is_ours or stage.name.partition("@")[0] not in shown:
            continue
        upstream = [ours[one] for one in graph.successors(stage) if one in ours]
        out = next(out for out in stage.outs if out.use_cache)
        settings = [_at(params, key) for tracked in stage.params for key in tracked.params]
        files = [Path(one.fs_path) for one in stage.deps if one not in stage.params]
        contents = [file_digest(file) for file in files if file.is_file()]
        is_stale = check and (any(one.is_stale for one in upstream) or _changed(stage, hashes))
        ours[stage] = Stage(
            address=stage.name,
            out=Path(out.fs_path),
            upstream=tuple(sorted(one.address for one in upstream)),
            recipe=digest(stage.cmd, settings, contents)[:12],
            data_version=out.hash_info.value,
            is_stale=is_stale if check else None,
            needs_pull=bool(out.hash_info) and not (out.exists or Path(out.cache_path).exists()),
        )
        yield ours[stage]


def _at(content: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        content = (content or {}).get(key)
    return content


def _changed(stage: Any, hashes: dict[str, Any]) -> bool:
    """As DVC decides it, but a folder that many stages read is hashed only once."""
    try:
        if stage.changed_stage() or any(one.status() for one in (*stage.params, *stage.outs)):
            return True
        hashes |= {out.fs_path: out.hash_info for out in stage.outs}
        paths = [one for one in stage.deps if one not in stage.params]
        hashes |= {one.fs_path: one.get_hash() for one in paths if one.fs_path not in hashes}
        return any(one.hash_info != hashes[one.fs_path] for one in paths)
    except FileNotFoundError:  # It is gone, or a run is replacing it.
        return True
