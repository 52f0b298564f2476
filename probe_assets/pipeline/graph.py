"""A project's stages as DVC sees them, and running one of them."""

import subprocess
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from probe_assets.core.offline import go_offline
from probe_assets.pipeline.tools import DVC, tool_environment


@dataclass(frozen=True)
class Stage:
    address: str
    """Such as `search@v1`."""
    description: str
    out: Path
    upstream: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.address.partition("@")[0]

    @property
    def key(self) -> str:
        return self.address.partition("@")[2]


class StageFailedError(Exception):
    pass


def read_stages(root: Path) -> list[Stage]:
    go_offline()
    from dvc.repo import Repo

    with Repo(str(root)) as repo:
        graph = repo.index.graph
        ours = [stage for stage in graph if str(stage.cmd).startswith("probe stage ")]
        return [
            Stage(
                address=stage.name,
                description=stage.desc or "",
                out=next(Path(out.fs_path) for out in stage.outs if out.use_cache),
                upstream=tuple(sorted(one.name for one in graph.successors(stage) if one in ours)),
            )
            for stage in ours
        ]


def reproduce(root: Path, stage: Stage, log: Callable[[str], None]) -> str:
    """Bring a stage, and whatever it needs, up to date. Returns DVC's hash of its output."""
    last_lines: deque[str] = deque(maxlen=4)
    with subprocess.Popen(
        [*DVC, "repro", stage.address],
        cwd=root,
        env=tool_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            last_lines.append(line)
            log(line)
    if process.returncode:
        raise StageFailedError("\n".join(last_lines))
    locked = YAML(typ="safe").load(root / "dvc.lock")["stages"][stage.address]
    return str(next(out["md5"] for out in locked["outs"] if root / out["path"] == stage.out))
