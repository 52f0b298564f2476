"""Command lines that carry on from a result, with its models, its data and its settings."""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from probe_assets.core.phrases import Summary
from probe_assets.core.plugins import is_plugin
from probe_assets.faults.registry import GROUPS
from probe_assets.settings.root import Settings
from probe_assets.storage.results import ResultWriter, models_of

SETTINGS = "recorded-settings.yaml"
_GIVEN_AS_FLAGS = ("faults", "images", "preset", "trust")


@dataclass(frozen=True)
class Commands:
    data: str
    flags: Sequence[str] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    """On a project's page, each version's model. A version's name brings its data and settings."""

    def run(self, command: str, *models: str, **options: object) -> str:
        """An option whose value is a list is repeated."""
        names = {model: name for name, model in self.versions.items()}
        words = [names.get(model, model) for model in models]
        words += [] if self.versions else [self.data]
        for name, given in options.items():
            for value in given if isinstance(given, list) else [given]:
                words += [f"--{name}", str(value)]
        return shlex.join(["probe", command, *words, *self.flags])

    def check(self) -> str:
        return shlex.join(["probe", "check", self.data])

    def retrain(self, model: str, **options: object) -> str:
        parent = next((name for name, own in self.versions.items() if own == model), None)
        if parent is None:
            # Earlier weights may be the user's only copy, so the folder is always a new one.
            outs = (f"probe-retrain{f'-{n}' * (n > 1)}" for n in itertools.count(1))
            out = next(name for name in outs if not Path(name).exists())
            return self.run("retrain", model, **options, out=out)
        taken = {name.lower() for name in self.versions}
        child = next(f"v{n}" for n in itertools.count(len(taken) + 1) if f"v{n}" not in taken)
        return f"probe add {child} --parent {parent} && dvc repro"

    def export(self, model: str, faults: str) -> str:
        search = self.run("search", model, faults=faults, split="train", out="probe-training")
        return f"{search} && {shlex.join(['probe', 'export', 'probe-training', self.data])}"


@dataclass(frozen=True)
class Replays:
    """The commands that replay one result's failures."""

    result: Path
    flags: Sequence[str] = ()

    @classmethod
    def of(cls, result: Path, summary: Summary) -> "Replays":
        """A replay imports no Python model and trusts no checkpoint unless the command says so."""
        names = [model["name"] for model in models_of(summary)]
        flags = [word for name in names for word in ("--model", name)] * any(map(is_plugin, names))
        return cls(result, flags + _trust(summary["settings"]))

    def __call__(self, failure_id: str) -> str:
        return self.command(failure_id)

    def command(self, failure_id: str) -> str:
        words = ["probe", "replay", failure_id, "--failures", str(self.result)]
        return shlex.join([*words, *self.flags])


def faults_flag(names: Sequence[str]) -> str:
    """A whole group goes by its own name."""
    words = [*names]
    for group in ("everyday", "surface", "camera"):
        if set(GROUPS[group]) <= set(words):
            words = [*(word for word in words if word not in GROUPS[group]), group]
    return ",".join(words)


def commands_after(result: ResultWriter, out: Path, more: Summary | None = None) -> Commands:
    """Settings that are not the defaults go into a file of the result, which the commands name."""
    recorded = {**result.summary["settings"], **(more or {})}
    changed = _changed(recorded, Settings().model_dump(mode="json"))
    if limits := changed.get("search", {}).get("fault_limits"):
        changed["retrain"] = {"fault_limits": limits}
    flags = _trust(recorded)
    if changed:
        result.text(SETTINGS, yaml.safe_dump(changed, allow_unicode=True))
        flags += ["--settings", str(out / SETTINGS)]
    return Commands(result.summary["data"]["name"], flags)


def _trust(recorded: Summary) -> list[str]:
    return ["--trust-model"] * bool(recorded["model"].get("trust"))


def _changed(recorded: Summary, defaults: Summary) -> dict[str, Any]:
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
