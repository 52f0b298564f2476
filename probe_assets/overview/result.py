"""A project's versions with their results: the same in the terminal, the page and Dagster."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import SerializerFunctionWrapHandler, model_serializer

from probe_assets.analysis.audit_result import AuditResult
from probe_assets.analysis.metamorphic_result import MetamorphicResult
from probe_assets.analysis.search_result import SearchResult
from probe_assets.analysis.stability import StabilityResult
from probe_assets.core.phrases import listed
from probe_assets.evaluation.result import AccuracyResult
from probe_assets.gate.records import FAILED, PASSED
from probe_assets.gate.result import GateResult
from probe_assets.storage.records import Finding, Record, Result, Skipped, TextTable
from probe_assets.storage.results import load_result, stored_kind
from probe_assets.training.result import UNPROVEN, PerturbationsResult, VersionResult

Kind = TypeVar("Kind", bound=Result)
_AT_THE_GATE = {PASSED: "passed the gate", FAILED: "failed the gate"}


def ran(result: Kind | Skipped | None) -> Kind | None:
    return None if isinstance(result, Skipped) else result


@dataclass(frozen=True)
class Results:
    """A project's versions, in any form that `VersionResults` takes, and where the rest lies."""

    versions: Mapping[str, Any]
    folder: Path
    snapshots: Path
    models: Path

    def of(self, kind: str, version: str = "") -> Path:
        return self.folder / kind / version

    def load(self, kind: str, form: type[Kind]) -> Kind | None:
        """One that is of no single version, if it ran."""
        return ran(load_result(self.of(kind), form)) if stored_kind(self.of(kind)) else None


class VersionResults(Record):
    parent: str
    dataset: str
    archived: bool
    baseline: bool
    stale: list[str] = []
    version: VersionResult | None = None
    perturbations: PerturbationsResult | Skipped | None = None
    accuracy: AccuracyResult | Skipped | None = None
    search: SearchResult | None = None
    stability: StabilityResult | Skipped | None = None
    metamorphic: MetamorphicResult | Skipped | None = None
    audit: AuditResult | Skipped | None = None
    gate: GateResult | Skipped | None = None
    drift: Skipped | Result | None = None

    @model_serializer(mode="wrap")
    def _without_absent_results(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None}

    @property
    def results(self) -> dict[str, Result]:
        """Those that ran, by their stages' names."""
        return {stage: one for stage, one in self if isinstance(one, Result) and ran(one)}

    @property
    def alarms(self) -> dict[str, Finding]:
        """The findings that are bad, by stage."""
        findings = {stage: one.finding for stage, one in self.results.items()}
        return {stage: one for stage, one in findings.items() if one and one.tone == "bad"}

    @property
    def outcome(self) -> str | None:
        """Of its training. A gain that this could not prove, the audit may have measured since."""
        if not self.version:
            return None
        audit, finding = ran(self.audit), self.version.finding
        if audit and audit.cameras and finding and finding.label == UNPROVEN:
            return audit.headline()[0]
        return self.version.headline()[0]

    def scores(self) -> dict[str, float]:
        metamorphic, audit = ran(self.metamorphic), ran(self.audit)
        scores = (self.search.scores() if self.search else {}) | {
            "metamorphic_robustness": metamorphic.robustness if metamorphic else None,
            "gain_over_parent": audit.fresh_search.gain if audit else None,
        }
        return {name: round(value, 4) for name, value in scores.items() if value is not None}

    def row(self) -> list[str]:
        scores, search, gate = self.scores(), self.search, ran(self.gate)
        states = {"baseline": self.baseline, "archived": self.archived, "stale": self.stale}
        if failed := self.alarms.get("version"):
            states[failed.label.lower()] = True
        return [
            self.parent,
            self.dataset,
            # As counts, for the gate's share is of other images and would seem to contradict it.
            f"{search.clean_correct} of {search.objects}" if search else "",
            *(
                f"{scores[name]:.2f}" if name in scores else ""
                for name in ("robustness", "metamorphic_robustness", "gain_over_parent")
            ),
            (gate and gate.verdict) or "",
            ", ".join(state for state, is_so in states.items() if is_so),
        ]

    def conclusion(self, name: str) -> Finding | None:
        """The gate's answer leads, but a pass never hides a loss or another result's alarm."""
        gate, alarms, searched = ran(self.gate), self.alarms, self.search and self.search.finding
        if not (lead := gate.finding if gate else next(iter(alarms.values()), searched)):
            return None
        # Their own pages say the rest, and the banner stays short.
        others = [f"{stage} ({one.label})" for stage, one in alarms.items() if one is not lead]
        warnings = gate.lost_objects() if gate else []
        warnings += [f"Look also at {listed(others, len(others))}."] if others else []
        label = f"{name}: {lead.label[0].lower()}{lead.label[1:]}"
        if gate:
            label = f"{name} {_AT_THE_GATE.get(gate.verdict or '', 'is undecided')}"
        if gate and gate.passed and warnings:
            label, said = f"{label}, with warnings", " ".join(warnings)
            return Finding(tone="warning", label=label, sentence=said)
        return Finding(tone=lead.tone, label=label, sentence=" ".join([lead.sentence, *warnings]))


class ProjectResult(Result):
    kind: str = "project"
    versions: dict[str, VersionResults]

    @property
    def searches(self) -> dict[str, SearchResult]:
        """Of the versions that are not archived, the newest last."""
        active = {name: one.search for name, one in self.versions.items() if not one.archived}
        return {name: search for name, search in active.items() if search}

    @property
    def differences(self) -> dict[str, list[str]]:
        """For each searched version, the terms on which its search differs from the newest."""
        terms = {name: _terms(one.search) for name, one in self.versions.items() if one.search}
        newest = terms[[*(self.searches or terms)][-1]] if terms else {}
        return {
            name: sorted(key for key in own | newest if own.get(key) != newest.get(key))
            for name, own in terms.items()
        }

    @property
    def comparable(self) -> dict[str, SearchResult]:
        """The searches that were run as the newest one was. No plot has any other."""
        alike = (name for name, keys in self.differences.items() if not keys)
        return {name: search for name in alike if (search := self.versions[name].search)}

    def headline(self) -> list[str]:
        """The newest version that has been searched, after its parent."""
        if not self.searches:
            return ["No version has been searched yet."]
        version = self.versions[name := [*self.searches][-1]]
        parent = self.versions.get(version.parent)
        topics: dict[str, Result | None] = {
            f"What breaks {version.parent}:": parent.search if parent else None,
            f"What breaks {name}:": version.search,
            f"{name} against its parent:": ran(version.audit),
            f"{name} at the gate:": ran(version.gate),
        }
        lines = [
            line
            for topic, result in topics.items()
            if result
            for line in (topic, *(f"  {line}" for line in result.headline()))
        ]
        return [*super().headline(), *lines, *self.unlike_searches()]

    def scores(self) -> dict[str, float | None]:
        """The newest version's, so that a plot gains a point with each turn of the loop."""
        return {**self.versions[[*self.searches][-1]].scores()} if self.searches else {}

    def table(self) -> TextTable:
        scores = ["right when clean", "robustness", "metamorphic", "gain"]
        rows = [[name, *one.row()] for name, one in self.versions.items()]
        return TextTable(["version", "parent", "dataset", *scores, "gate", "state"], rows)

    def unlike_searches(self) -> list[str]:
        return [
            f"{name} was searched with another {listed(keys)} than the newest version, so their "
            "scores do not compare. A gain does, since an audit searches both alike."
            for name, keys in self.differences.items()
            if keys
        ]


def _terms(search: SearchResult) -> dict[str, object]:
    """All that shapes a score, other than the model and the draw of images."""
    terms = {
        f"{section}.{key}": value
        for section in ("search", "patch", "verdicts", "model")
        for key, value in search.settings[section].items()
        if key != "images" and (section != "model" or "nms" in key)
    }
    terms["search.faults"] = {*search.by_fault}
    return terms | {"revision or use of gradients": search.method, "warm start": search.warm_start}
