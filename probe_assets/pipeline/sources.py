"""What a project gives a command's parameters, and what its stage therefore depends on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.project import WAIVERS, Project
from probe_assets.settings.project import control_file
from probe_assets.workflows.command.inputs import From


class NothingToDoError(Exception):
    """A version lacks what a stage needs, such as a parent. The message says what."""


class Source(NamedTuple):
    value: Callable[[Project, str], Any]
    """For a version, by its name."""
    deps: Sequence[str] = ()
    params: Sequence[str] = ()


def _parent(project: Project, name: str) -> Path:
    if not project.version(name).has_parent:
        raise NothingToDoError(f"{name} has no parent to be compared with.")
    return model_of(project, project.version(name).parent)


def _baseline(project: Project, name: str) -> str:
    if not (baseline := project.baseline_for(name)):
        raise NothingToDoError(f"{name} has no parent, and no baseline comes before it.")
    return baseline


def _audit_background(project: Project, name: str) -> Any:
    from probe_assets.workflows.audit import Background

    version = project.version(name)
    return Background(
        history=project.history(version.parent),
        trained_on=project.result("perturbations", name) if version.learns_from_failures else None,
        catalogue=project.result("search", name),
        controls={one: project.model(name) / control_file(one) for one in version.controls},
    )


SOURCES = {
    From.MODEL: Source(model_of, ["models/${key}"]),
    From.PARENT: Source(_parent, ["models/${item.parent}"]),
    From.BASELINE: Source(
        lambda project, name: model_of(project, _baseline(project, name)),
        ["models/${item.parent}", "models/${gate.baseline}"],
    ),
    From.DATA: Source(Project.data, ["data/snapshots/${item.dataset}"]),
    From.CASES: Source(lambda project, _: project.case_sets(project.settings.cases), (), ["cases"]),
    From.TEST_SETS: Source(lambda project, _: None),
    From.WAIVERS: Source(lambda project, _: project.root / WAIVERS, [WAIVERS]),
    From.BASELINE_HISTORY: Source(
        lambda project, name: project.history(_baseline(project, name)),
        ["results/audit/${item.parent}", "results/audit/${gate.baseline}"],
    ),
    From.AUDIT_BACKGROUND: Source(
        _audit_background,
        ["results/audit/${item.parent}", "results/perturbations/${key}", "results/search/${key}"],
    ),
}
