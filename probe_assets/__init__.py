"""Find the smallest changes that break an object detector, retrain on them, and audit the result.

The names in `__all__` are the public interface. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from probe_assets.workflows import command_summaries

if TYPE_CHECKING:
    from probe_assets.api import *  # noqa: F403
    from probe_assets.catalogue.failure import Failure as Failure
    from probe_assets.catalogue.reading import Catalogue as Catalogue
    from probe_assets.core.errors import ProbeError as ProbeError
    from probe_assets.core.verdicts import Verdict as Verdict
    from probe_assets.core.verdicts import judge as judge
    from probe_assets.drift.monitor import Monitor as Monitor
    from probe_assets.faults.everyday import CameraFault as CameraFault
    from probe_assets.faults.everyday import SurfaceFault as SurfaceFault
    from probe_assets.faults.patch import Patch as Patch
    from probe_assets.faults.sampler import FaultSampler as FaultSampler

_NAMES_BY_MODULE = {
    "api": (
        *("init_project", "upgrade_project", "project_status", "project_report", "project_cases"),
        *("add_version", "remove_version", "archive_version", "promote_version"),
        *("add_frames", "add_test_set", "add_cases", "remove_cases"),
        *("run_loop", "run_replay", "failure_history", "load_failures", "log_to_mlflow"),
    ),
    "catalogue.failure": ("Failure",),
    "catalogue.reading": ("Catalogue",),
    "core.errors": ("ProbeError",),
    "core.verdicts": ("Verdict", "judge"),
    "drift.monitor": ("Monitor",),
    "faults.everyday": ("CameraFault", "SurfaceFault", "limit", "parameter"),
    "faults.patch": ("Patch",),
    "faults.sampler": ("FaultSampler",),
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted([*_MODULES, *(f"run_{command}" for command in command_summaries())])


def __getattr__(name: str) -> Any:
    """Import on first use, so that `probe --help` does not wait for numpy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULES.get(name, 'api')}")
    if name in _MODULES:
        return getattr(module, name)
    return globals().setdefault(name, module.function_for(name.removeprefix("run_")))


def __dir__() -> list[str]:
    return [*globals(), *__all__]
