"""The stages that measure and that have no command of their own, and the project's report."""

from collections.abc import Sequence
from pathlib import Path

from probe_assets.execution.context import Context
from probe_assets.pipeline.checkpoints import model_of
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.stages.definition import Definition
from probe_assets.settings.project import CURVES
from probe_assets.storage.records import Result
from probe_assets.storage.results import write_atomically

_VERSIONS = ("versions", "archived")


def _stability(project: Project, name: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.stability import stability

    return stability(model_of(project, name), project.data(name), out, context)


def _cases(project: Project, _: str, out: Path, context: Context) -> Result:
    from probe_assets.pipeline.reporting import case_states

    return case_states(project, out, context)


def _transfer(project: Project, _: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.transfer import Searched, transfer

    versions = {
        name: Searched(model_of(project, name), project.data(name), project.result("search", name))
        for name in project.settings.active_versions
    }
    return transfer(versions, out, context)


def _study(project: Project, _: str, out: Path, context: Context) -> Result:
    from probe_assets.workflows.study import study

    active = project.settings.active_versions
    versions = {name: (model_of(project, name), project.data(name)) for name in active}
    return study(versions, project.data(active[-1]), out, context)


def _report(project: Project, _: str, out: Path, context: Context) -> Result:
    from probe_assets.pipeline.reporting import finished_results
    from probe_assets.training.curves import NO_CURVES
    from probe_assets.workflows.overview import overview, write_metrics

    results = finished_results(project)
    result = overview(results, out, replace=True)
    write_metrics(results)
    # `dvc.yaml` can plot only a fixed path, which must be there even if nothing was trained.
    files = [project.model(name) / CURVES for name in project.settings.active_versions]
    newest = next((f.read_bytes() for f in reversed(files) if f.exists()), NO_CURVES.encode())
    write_atomically(out / CURVES, newest)
    return result


MEASURING_STAGES = (
    Definition(
        "stability",
        "Drift of confidence and localisation under patches that cause no failure.",
        _stability,
        deps=["data/snapshots/${item.dataset}", "models/${key}"],
        params=["seed", "model", "patch", "verdicts", "stability"],
    ),
    Definition(
        "cases",
        "The field cases, and each one's state on every version.",
        _cases,
        deps=["models"],
        params=["cases", *_VERSIONS, "model", "verdicts"],
        each=None,
        why_idle=lambda project, _: None if project.settings.cases else "There are no field cases.",
    ),
    Definition(
        "transfer",
        "Every version's failures, replayed on every version.",
        _transfer,
        deps=["models", "results/search"],
        params=[*_VERSIONS, "model", "verdicts"],
        each=None,
    ),
    Definition(
        "study",
        "The PROBE paper's tables, NSGA-II against random search.",
        _study,
        deps=["data/snapshots", "models"],
        params=[*_VERSIONS, "seed", "model", "patch", "verdicts", "stability", "study"],
        each=None,
        why_idle=lambda project, _: (
            None if project.settings.study.enabled else "The study is off: see `study.enabled`."
        ),
    ),
)

PLOTS = [
    "results/report/hold_curves.svg",
    {
        f"results/report/{CURVES}": {
            "title": "The newest training, on validation images",
            "x": "epoch",
            "y": ["clean_share", "hold_rate", "map50_95"],
        }
    },
]


def report_stage(measured: Sequence[Definition]) -> Definition:
    bars = {"cache": False, "template": "bar_horizontal", "x": "robustness", "y": "version"}
    return Definition(
        "report",
        "One page for the whole project.",
        _report,
        deps=sorted(one.out("") for one in measured),
        params=_VERSIONS,
        each=None,
        more={
            "metrics": [{"results/metrics.json": {"cache": False}}],
            "plots": [{"results/robustness.csv": bars}],
        },
    )
