"""Find the smallest changes that break an object detector, retrain on them, and audit the result.

The names in `__all__` are the public interface. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from probe_assets.workflows import command_summaries

if TYPE_CHECKING:
    from probe_assets.api import (
        add_cases,
        add_version,
        archive_version,
        failure_history,
        init_project,
        load_failures,
        log_to_mlflow,
        project_cases,
        project_report,
        project_status,
        promote_version,
        remove_cases,
        remove_version,
        run_accuracy,
        run_audit,
        run_check,
        run_export,
        run_gate,
        run_loop,
        run_metamorphic,
        run_replay,
        run_retrain,
        run_search,
        run_study,
    )
    from probe_assets.catalogue.failure import Failure
    from probe_assets.catalogue.reading import Catalogue
    from probe_assets.core.errors import ProbeError
    from probe_assets.core.verdicts import Verdict, judge
    from probe_assets.faults.everyday import CameraFault, SurfaceFault, limit, parameter
    from probe_assets.faults.patch import Patch
    from probe_assets.faults.sampler import FaultSampler

__all__ = [
    "CameraFault",
    "Catalogue",
    "Failure",
    "FaultSampler",
    "Patch",
    "ProbeError",
    "SurfaceFault",
    "Verdict",
    "add_cases",
    "add_version",
    "archive_version",
    "failure_history",
    "init_project",
    "judge",
    "limit",
    "load_failures",
    "log_to_mlflow",
    "parameter",
    "project_cases",
    "project_report",
    "project_status",
    "promote_version",
    "remove_cases",
    "remove_version",
    "run_accuracy",
    "run_audit",
    "run_check",
    "run_export",
    "run_gate",
    "run_loop",
    "run_metamorphic",
    "run_replay",
    "run_retrain",
    "run_search",
    "run_study",
]
__all__ += [f"run_{name}" for name in command_summaries() if f"run_{name}" not in __all__]

_OUTSIDE_API = {
    "CameraFault": "faults.everyday",
    "Catalogue": "catalogue.reading",
    "Failure": "catalogue.failure",
    "FaultSampler": "faults.sampler",
    "Patch": "faults.patch",
    "ProbeError": "core.errors",
    "SurfaceFault": "faults.everyday",
    "Verdict": "core.verdicts",
    "judge": "core.verdicts",
    "limit": "faults.everyday",
    "parameter": "faults.everyday",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `probe --help` does not wait for numpy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_OUTSIDE_API.get(name, 'api')}")
    command = name.removeprefix("run_")
    found = (
        module.function_for(command) if command in command_summaries() else getattr(module, name)
    )
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
