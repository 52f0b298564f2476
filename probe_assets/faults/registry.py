"""From the names and limits that a user gives, to the faults that they mean."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.plugins import is_plugin
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.patch import PATCH
from probe_assets.faults.space import FaultSpace
from probe_assets.faults.users_own import CONTRACT, TRIAL_BOX, check_fault

GROUPS = {
    "surface": [name for name, fault in EVERYDAY.items() if fault.is_local],
    "camera": [name for name, fault in EVERYDAY.items() if not fault.is_local],
    "everyday": list(EVERYDAY),
}
_BUILT_IN = [PATCH, *EVERYDAY]

Limits = Mapping[str, float | Mapping[str, float]]
"""By fault: a number for all of its limits, or a number for each by name."""


@dataclass(frozen=True)
class ChosenFaults:
    has_patch: bool = True
    everyday: tuple[FaultSpace, ...] = ()

    @property
    def names(self) -> list[str]:
        return [PATCH] * self.has_patch + [fault.name for fault in self.everyday]


def choose_faults(names: Sequence[str], limits: Limits, folder: Path) -> ChosenFaults:
    """Their order is fixed, so that it does not matter how they were listed."""
    asked = {one for name in names for one in _members(_spelt(name), "faults")}
    limited = {_spelt(name): given for name, given in limits.items()}
    for name in limited:
        if _members(name, "fault_limits") != [name] or name == PATCH:
            remedy = "Name one everyday fault; a patch's bounds are under `patch`."
            raise ProbeError("fault_limits", f"`{name}` has no limit of its own", remedy)
    spaces = {name: _space(name, limited.get(name, {}), folder) for name in asked - {PATCH}}
    for name in limited.keys() - asked:
        _space(name, limited[name], folder)  # Unused today, but wrong all the same.
    in_order = [*(name for name in EVERYDAY if name in spaces), *sorted(spaces.keys() - EVERYDAY)]
    return ChosenFaults(PATCH in asked, tuple(spaces[name] for name in in_order))


def _spelt(name: str) -> str:
    return name if is_plugin(name) else name.lower().replace("-", "_").replace("color", "colour")


def _members(name: str, setting: str) -> list[str]:
    if name in _BUILT_IN or is_plugin(name):
        return [name]
    if name in GROUPS:
        return GROUPS[name]
    known = [*_BUILT_IN, *GROUPS]
    remedy = f"Choose from {', '.join(known)}, or name your own as module:name."
    if close := difflib.get_close_matches(name, known, n=1):
        remedy = f"Did you mean `{close[0]}`? {remedy}"
    raise ProbeError(setting, f"`{name}` is not a fault", remedy)


def _space(name: str, given: float | Mapping[str, float], folder: Path) -> FaultSpace:
    declared, where = FaultSpace(name, {}, folder).fault_class.limits(), f"fault_limits.{name}"
    if not isinstance(given, Mapping):
        given = dict.fromkeys(declared or ["limit"], given)
    for key, value in given.items():
        if key not in declared:
            remedy = f"Its limits are: {', '.join(declared) or 'none'}."
            raise ProbeError(where, f"`{key}` is not a limit of this fault", remedy)
        default, low, high = declared[key]
        if not low <= value <= high:
            remedy = f"Choose from {low:g} to {high:g}; the default is {default:g}."
            raise ProbeError(where, f"`{key}` cannot be {value:g}", remedy)
    limits = {key: float(given.get(key, limit.default)) for key, limit in declared.items()}
    if limits and not any(limits.values()):
        raise ProbeError(where, "a limit of 0 changes nothing", "Leave it out of `faults` instead.")
    space = FaultSpace(name, limits, folder)
    if name not in EVERYDAY:
        try:
            sample = space.draw(np.random.default_rng(0), 1.0, TRIAL_BOX)
        except (TypeError, ValueError) as error:
            raise ProbeError(name, f"cannot be made ({describe(error)})", CONTRACT) from error
        check_fault(sample)
    return space
