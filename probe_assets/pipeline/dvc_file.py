"""`dvc.yaml`, written from the stages' definitions."""

import re
from collections.abc import Mapping
from textwrap import indent
from typing import Any

from probe_assets.core.errors import ProbeError
from probe_assets.pipeline import yaml_edits
from probe_assets.pipeline.project import DVC_FILE
from probe_assets.pipeline.stages import definitions
from probe_assets.pipeline.stages.measurements import PLOTS
from probe_assets.settings.root import Settings

_HEADER = """\
# The loop. It follows params.yaml, and needs no editing. `probe upgrade` writes these stages
# again for a new release, and keeps your own stages and comments.
# A dataset's source and a version's `weights` are copied in once, and are not dependencies:
# new images get a new key and a new checkpoint a new name, so that history stays as it was.
# Likewise only a version's own settings retrain it; the project-wide ones just measure it again.
"""


def new_dvc_file() -> str:
    entries = (yaml_edits.dump({name: one.entry()}) for name, one in definitions().items())
    stages = indent("\n".join(entries), "  ")
    return f"{_HEADER}stages:\n{stages}\n{yaml_edits.dump({'plots': PLOTS})}"


def with_current_stages(text: str) -> str:
    """Whatever the user has added stays: stages, keys, dependencies and comments."""
    content = yaml_edits.load(text)
    stages = {name: one.entry() for name, one in definitions().items()}
    for name in stages.keys() & content.get("stages", {}).keys():
        found = content["stages"][name]
        found, entry = found.get("do", found), stages[name].get("do", stages[name])
        if f"probe stage {name} " not in str(found.get("cmd")):
            raise ProbeError(DVC_FILE, f"has a stage of your own named `{name}`", "Rename it.")
        entry["cmd"] = re.sub(
            r"--revision \d+", f"--revision {entry['cmd'].split()[-1]}", found["cmd"]
        )
        entry |= _extended(found, entry)
    return yaml_edits.merged(text, {"stages": stages} | _extended(content, {"plots": PLOTS}))


def with_tracked_sections(params: str) -> str:
    """DVC refuses a `params.yaml` that lacks a key which a stage tracks."""
    tracked = {key.partition(".")[0] for one in definitions().values() for key in one.params}
    missing = tracked - yaml_edits.load(params).keys()
    defaults = Settings().model_dump(include=missing)
    blank: dict[str, Any] = {
        key: {} if isinstance(value, dict) else value for key, value in defaults.items()
    }
    return yaml_edits.merged(params, blank)


def _extended(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each list that is there, and then what it lacks."""

    def path(item: Any) -> Any:
        return next(iter(item)) if isinstance(item, Mapping) else item

    return {
        key: [*has, *(item for item in items if path(item) not in map(path, has))]
        for key, items in wanted.items()
        if isinstance(items, list)
        for has in [found.get(key) or []]
    }
