"""The declared commands' functions, for type checkers and editors. `api.function_for` makes them.

A command that is not listed here still has its function, without types.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

_Path: TypeAlias = str | PathLike[str]
_Settings: TypeAlias = _Path | Mapping[str, Any] | None

def run_check(data: _Path) -> dict[str, Any]: ...
def run_accuracy(
    model: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    split: str | None = None,
    against: _Path | None = None,
    recall: float | None = None,
    precision: float | None = None,
    test_sets: Mapping[str, _Path] | None = None,
) -> dict[str, Any]: ...
def run_search(
    model: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    warm_start: _Path | None = None,
) -> dict[str, Any]: ...
def run_metamorphic(
    model: _Path, data: _Path, *, out: _Path, replace: bool = False, settings: _Settings = None
) -> dict[str, Any]: ...
def run_drift(
    model: _Path,
    data: _Path,
    frames: _Path | None = None,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    label: int = 10,
) -> dict[str, Any]: ...
def run_retrain(
    model: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    cases: Sequence[_Path] = (),
    frames: _Path | None = None,
) -> dict[str, Any]: ...
def run_audit(
    old: _Path,
    new: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    failures: Sequence[_Path] = (),
    cases: Sequence[_Path] = (),
    test_sets: Mapping[str, _Path] | None = None,
) -> dict[str, Any]: ...
def run_gate(
    candidate: _Path,
    baseline: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    failures: Sequence[_Path] = (),
    waivers: _Path | None = None,
    cache: _Path | None = None,
    cases: Sequence[_Path] = (),
    test_sets: Mapping[str, _Path] | None = None,
) -> dict[str, Any]: ...
def run_study(
    model: _Path,
    data: _Path,
    *,
    out: _Path,
    replace: bool = False,
    settings: _Settings = None,
    also: Sequence[_Path] = (),
) -> dict[str, Any]: ...
def run_export(
    failures: _Path,
    data: _Path | None = None,
    *,
    out: _Path,
    replace: bool = False,
    format: str = "yolo",
) -> dict[str, Any]: ...
