"""`probe loop`: retrain, audit and gate one generation after another, while that helps."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from probe_assets.analysis.audit_result import AuditResult
from probe_assets.core.errors import ProbeError
from probe_assets.core.libraries import require
from probe_assets.core.phrases import with_interval
from probe_assets.core.progress import Progress
from probe_assets.evaluation.intervals import BETTER, WORSE
from probe_assets.gate.result import GateResult
from probe_assets.pipeline.new_version import NewVersion
from probe_assets.pipeline.params import add_once
from probe_assets.pipeline.project import Project
from probe_assets.pipeline.results import has_lost_accuracy, stored_as
from probe_assets.pipeline.tools import reproduce
from probe_assets.settings.files import load_settings
from probe_assets.storage.records import Interval, Measure, Record, Result

_STOPS = {
    "limit": "That was the last generation asked for.",
    "lost_clean_accuracy": "The loop stopped, because training {last} lost clean accuracy.",
    "gate_failed": "The loop stopped, because {last} failed the gate.",
    "gate_inconclusive": "The loop stopped, because the gate could not judge {last}.",
    "worse": "The loop stopped, because {last} is less robust than its parent.",
    "no_clear_gain": "The loop stopped, because {last} brings no clear gain.",
}


class Generation(Record):
    version: str
    robustness: Measure
    gain: float
    gain_interval: Interval
    verdict: str | None
    loses_clean_accuracy: bool
    stops: str | None
    """Why the loop does not go on from it."""

    @classmethod
    def read(cls, project: Project, name: str) -> Self:
        audit = stored_as(project.result("audit", name), AuditResult)
        gate = stored_as(project.result("gate", name), GateResult)
        fresh, has_lost = audit.fresh_search, has_lost_accuracy(project, name)
        reasons = {
            "lost_clean_accuracy": has_lost,
            f"gate_{gate.verdict}": not gate.passed,
            "worse": fresh.finding == WORSE,
            "no_clear_gain": fresh.finding != BETTER,
        }
        return cls(
            version=name,
            robustness=fresh.new.robustness,
            gain=fresh.gain,
            gain_interval=fresh.gain_interval,
            verdict=gate.verdict,
            loses_clean_accuracy=has_lost,
            stops=next(filter(reasons.get, reasons), None),
        )


class LoopResult(Result):
    kind: str = "loop"
    start: str
    generations: list[Generation]
    stopped: str
    best: str

    def headline(self) -> list[str]:
        lines = [
            f"{one.version} changes robustness by "
            f"{with_interval(one.gain, one.gain_interval, '+.2f')}. The gate: {one.verdict}."
            for one in self.generations
        ]
        stopped = _STOPS[self.stopped].format(last=self.generations[-1].version)
        advice = f"Keep {self.best}. `dvc repro` runs the other stages, and the report."
        return [*lines, stopped, advice]


def run_loop(
    root: Path,
    start: str,
    generations: int,
    settings: Path | Mapping[str, Any] | None,
    progress: Progress,
    log: Callable[[str], None],
) -> LoopResult:
    """Names follow from `start`, so a loop that is run again finds its finished generations."""
    require("dvc", "a project")
    if generations < 1:
        raise ProbeError("--generations", f"is {generations}", "Ask for 1 or more.")
    project = Project.open(root).up_to_date()
    wanted = load_settings(settings, {}, progress, used=["retrain"]).retrain
    best, made = start, []
    for number in range(1, generations + 1):
        name = f"{start}-g{number}"
        child = NewVersion(name, best, entry=wanted.as_version_entry(), inherits=True)
        add_once(root, child, progress)
        reproduce(root, [f"gate@{name}"], log)
        made.append(Generation.read(project, name))
        if made[-1].stops:
            break
        best = name
    return LoopResult(start=start, generations=made, stopped=made[-1].stops or "limit", best=best)
