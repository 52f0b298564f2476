"""What a project gives a command's parameters, and what its stage therefore depends on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.project import WAIVERS, Project
from probe_assets.settings.project import control_file
from probe_assets.workflows.command.inputs import From


class Source(NamedTuple):
    """Each function takes the project and a version's name."""

    value: Callable[[Project, str], Any]
    deps: Sequence[str] = ()
    params: Sequence[str] = ()
    is_lacking: Callable[[Project, str], bool] = lambda project, name: False
    without: str = ""
    """Why the stage has nothing to do, if it is lacking."""


def _audit_background(project: Project, name: str) -> Any:
    from probe_assets.workflows.audit import Background

    version = project.version(name)
    return Background(
        history=project.history(version.parent),
        trained_on=project.result("perturbations", name) if version.learns_from_failures else None,
        catalogue=project.result("search", name),
        controls={one: project.model(name) / control_file(one) for one in version.controls},
    )


def _test_sets(project: Project, _: str) -> dict[str, Path]:
    return {name: project.test_set(name) for name in project.settings.test_sets}


SOURCES = {
    From.MODEL: Source(model_of, ["models/${key}"]),
    From.PARENT: Source(
        lambda project, name: model_of(project, project.version(name).parent),
        ["models/${item.parent}"],
        is_lacking=lambda project, name: not project.version(name).has_parent,
        without="{key} has no parent to be compared with.",
    ),
    # A version's own audit changes with its parent and that one's history, and stands for both.
    From.BASELINE: Source(
        lambda project, name: model_of(project, str(project.baseline_for(name))),
        ["models/${gate.baseline}", "results/audit/${key}"],
        is_lacking=lambda project, name: not project.baseline_for(name),
        without="{key} has no parent, and no baseline comes before it.",
    ),
    From.BASELINE_HISTORY: Source(
        lambda project, name: project.history(str(project.baseline_for(name))),
        ["results/audit/${gate.baseline}", "results/audit/${key}"],
    ),
    From.DATA: Source(Project.data, ["data/snapshots/${item.dataset}"]),
    From.FRAMES: Source(
        lambda project, _: {name: project.frames(name) for name in project.settings.frames},
        ["data/frames"],
        ["frames", "archived"],
        lambda project, name: not project.settings.frames or name in project.settings.archived,
        "There are no new frames, or {key} is archived.",
    ),
    From.CASES: Source(lambda project, _: project.case_sets(project.settings.cases), (), ["cases"]),
    From.TEST_SETS: Source(_test_sets, ["data/test_sets"], ["test_sets"]),
    From.WAIVERS: Source(lambda project, _: project.root / WAIVERS, [WAIVERS]),
    From.AUDIT_BACKGROUND: Source(
        _audit_background,
        ["results/audit/${item.parent}", "results/perturbations/${key}", "results/search/${key}"],
    ),
}
