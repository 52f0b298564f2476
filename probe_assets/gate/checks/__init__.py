"""The gate's checks, by the names that the settings give them. Those on clean images come first."""

from importlib import import_module

from probe_assets.gate.check import Check
from probe_assets.settings.gate import ALLOWANCES, BORROWED

_FOUND = {name: import_module(f"{__name__}.{name}").CHECK for name in (*ALLOWANCES, *BORROWED)}
CHECKS: dict[str, Check] = dict(sorted(_FOUND.items(), key=lambda item: item[1].is_sequential))
