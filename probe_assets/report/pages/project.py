"""The first screen of a project's page, which is about its newest version."""

from collections.abc import Iterator
from dataclasses import dataclass

from probe_assets.analysis.audit import WORSE, finding
from probe_assets.core.phrases import Summary
from probe_assets.gate.outcomes import FAILED, INCONCLUSIVE, PASSED
from probe_assets.report.briefing import Briefing, Figure, Finding, Step, first_steps
from probe_assets.report.pages.audit import AuditPage
from probe_assets.report.pages.gate import GatePage
from probe_assets.report.pages.search import SearchPage

_AT_THE_GATE = {
    PASSED: "{} passed the gate",
    FAILED: "{} failed the gate",
    INCONCLUSIVE: "{} is undecided",
}


@dataclass(frozen=True)
class Newest:
    name: str
    version: Summary
    search: SearchPage
    audit: AuditPage | None
    gate: GatePage | None
    unfinished: list[str]
    """The versions that have not been searched yet."""

    def briefing(self) -> Briefing:
        is_red = self.gate and self.gate.summary["verdict"] == FAILED
        worst = (self.gate.worst if self.gate and is_red else None) or self.search.worst
        return Briefing(self._finding(), self._figures(), worst, first_steps(self._steps()))

    def _finding(self) -> Finding:
        own = self.search.finding()
        if not self.gate:
            return own._replace(label=f"{self.name}: {own.label.lower()}")
        tone, _, sentence = self.gate.finding()
        label = _AT_THE_GATE[self.gate.summary["verdict"]].format(self.name)
        return Finding(tone, label, f"{sentence} {own.sentence}")

    def _figures(self) -> list[Figure]:
        figures = self.search.figures()
        if self.audit:
            figures[2] = self.audit.gain_figure(f"change from {self.version['parent']}")
        return figures

    def _steps(self) -> Iterator[Step | None]:
        if self.unfinished:
            evidence = f"{', '.join(self.unfinished)}: not searched yet, so not on this page."
            yield Step("Finish the pipeline", evidence, "dvc repro")
        if self.gate:
            yield from self.gate.steps_to_pass()
            yield self._promote(self.gate)
        yield self.audit.confirm_loss() if self.audit else None
        yield from self.search.steps()

    def _promote(self, gate: GatePage) -> Step | None:
        gain = self.audit.summary["fresh_search"]["gain_interval"] if self.audit else None
        if gate.summary["verdict"] != PASSED or self.version["baseline"] or finding(gain) == WORSE:
            return None
        evidence = (
            "It passed the gate. As the baseline, it is what later versions must keep up with."
        )
        return Step(f"Promote {self.name}", evidence, f"probe promote {self.name}")
