"""Command lines that carry on from a result, with its models, its data and its settings."""

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from probe_assets.core.paths import shown_path
from probe_assets.core.plugins import is_plugin
from probe_assets.faults.registry import GROUPS
from probe_assets.settings.root import Settings
from probe_assets.storage.results import ResultWriter

SETTINGS = "recorded-settings.yaml"
_GIVEN_AS_FLAGS = ("faults", "images", "preset", "trust")


@dataclass(frozen=True)
class Commands:
    result: Path
    data: str | Path = ""
    models: Sequence[str] = ()
    """Those that the result measured."""
    trusts_models: bool = False
    has_settings: bool = False
    versions: Mapping[str, str] = field(default_factory=dict)
    """In a project, each version's model. A version's name brings its data and settings."""

    def run(self, command: str, *models: str, **options: object) -> str:
        """`test_set=[a, b]` gives `--test-set a --test-set b`, and None leaves an option out."""
        names = {model: name for name, model in self.versions.items()}
        words: list[object] = [names.get(model, model) for model in models]
        words += [] if self.versions else [self.data]
        for name, given in options.items():
            for value in given if isinstance(given, list) else [given] * (given is not None):
                words += [f"--{name.replace('_', '-')}", value]
        settings = ["--settings", self.result / SETTINGS] * self.has_settings
        return command_line(command, *words, *self._trust, *settings)

    def replay(self, failure_id: str) -> str:
        """A replay imports no Python model and trusts no checkpoint unless the command says so."""
        named = self.models if any(map(is_plugin, self.models)) else ()
        models = [word for name in named for word in ("--model", name)]
        return command_line("replay", failure_id, "--failures", self.result, *models, *self._trust)

    def check(self) -> str:
        return command_line("check", self.data)

    def retrain(self, model: str, **options: object) -> str:
        parent = next((name for name, own in self.versions.items() if own == model), None)
        if parent is None:
            return self.run("retrain", model, **options, out=new_folder("probe-retrain"))
        taken = {name.lower() for name in self.versions}
        child = next(f"v{n}" for n in itertools.count(len(taken) + 1) if f"v{n}" not in taken)
        return f"{command_line('add', child, '--parent', parent)} && dvc repro"

    @property
    def _trust(self) -> list[str]:
        return ["--trust-model"] * self.trusts_models


def new_folder(name: str) -> str:
    """For weights or labels, of which an earlier folder may hold the user's only copy."""
    names = (name + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(one for one in names if not Path(one).exists())


def command_line(*words: object) -> str:
    """Each path is given as results show it, also after the `NAME=` of a test set."""
    parts = (re.fullmatch(r"([^/=]*=)?(.*)", str(word), re.S) for word in words)
    return shlex.join(["probe", *(f"{one[1] or ''}{shown_path(one[2])}" for one in parts if one)])


def commands_after(
    writer: ResultWriter,
    out: Path,
    data: str | Path,
    models: Sequence[str],
    recorded: Mapping[str, Any],
) -> Commands:
    """Recorded settings that are not the defaults go into a file, which the commands name."""
    changed = _changed(recorded, Settings().model_dump(mode="json"))
    if limits := changed.get("search", {}).get("fault_limits"):
        changed["retrain"] = {"fault_limits": limits}
    if changed:
        writer.text(SETTINGS, yaml.safe_dump(changed, allow_unicode=True))
    return Commands(out, data, models, bool(recorded["model"].get("trust")), bool(changed))


def faults_flag(names: Sequence[str]) -> str:
    """A whole group goes by its own name."""
    words = [*names]
    for group in ("everyday", "surface", "camera"):
        if set(GROUPS[group]) <= set(words):
            words = [*(word for word in words if word not in GROUPS[group]), group]
    return ",".join(words)


def _changed(recorded: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    changed: dict[str, Any] = {}
    for name, section in recorded.items():
        if isinstance(section, dict):
            own = {
                key: value
                for key, value in section.items()
                # A baseline is a version's name, which means nothing beside a model's path.
                if key not in (*_GIVEN_AS_FLAGS, "baseline") and value != defaults[name].get(key)
            }
            changed |= {name: own} if own else {}
        elif section != defaults[name]:
            changed[name] = section
    return changed
