"""What the gate concluded, and how it says so."""

from typing import Any, ClassVar

from probe_assets.analysis.slices import Slice
from probe_assets.core.phrases import listed, several
from probe_assets.gate.records import (
    FAILED,
    INCONCLUSIVE,
    PASSED,
    TONES,
    WARNING,
    WRONG,
    CheckOutcome,
    Regression,
    Rule,
    TestSetOutcome,
    Verdict,
    WaiverUse,
)
from probe_assets.search.field_cases import FieldCase, case_counts
from probe_assets.storage.records import DataRecord, Finding, ModelRecord, Result, TextTable, Tone

NO_VERDICT = "The last run of the gate ended without a verdict, so nothing may ship on it."
_LABELS: dict[str, str] = {
    PASSED: "Passed",
    WARNING: "Passed with a warning",
    FAILED: "Failed",
    INCONCLUSIVE: "Cannot tell",
}
_BROKEN = {
    "lacked_class": "has lost a class",
    "lost_class": "has lost a class",
    "floor": "is below a floor",
    "lost_case": "gets a field case wrong that the baseline gets right",
    "open_case": "leaves a field case open",
}
_COLUMNS = {
    "baseline": "baseline",
    "candidate": "candidate",
    "loss_interval": "loss",
    "limit": "limit",
    "tolerance": "tolerance",
    "worse": "pairs worse",
    "images": "images",
    "groups": "scenes",
}
_MOST_NAMED, _MOST_FINDINGS = 6, 8


class GateResult(Result):
    kind: str = "gate"
    finding: Finding = Finding(tone="unknown", label="No verdict", sentence=NO_VERDICT)
    verdict: Verdict | None = None
    """None from the start of a run until it has one."""
    identical: bool = False
    agreement: float | None = None
    """The share of confident boxes on the clean images that both models give alike."""
    rules: list[Rule] = []
    checks: list[CheckOutcome] = []
    by_test_set: dict[str, TestSetOutcome] = {}
    regressions: list[Regression] = []
    """The first few of each check, those that decided the verdict first."""
    slices: list[Slice] = []
    """Of the candidate's objects on the clean images."""
    clear_changes: dict[str, dict[str, str]] = {}
    """Of hold rates: `better` or `worse`, by class and then by fault."""
    unjudged: dict[str, int] = {}
    field_cases: list[FieldCase] = []
    waivers: list[WaiverUse] = []
    faults: list[str] = []
    images: int = 0
    images_searched: int = 0
    method: dict[str, Any] | None = None
    baseline: ModelRecord
    candidate: ModelRecord
    data: DataRecord

    exit_statuses: ClassVar[dict[Tone, int]] = {"bad": 1, "unknown": 2}

    def model_post_init(self, _: Any) -> None:
        if self.verdict:  # Here, so that a stored result of any format has one.
            vars(self)["finding"] = self._finding(self.verdict)

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def rows(self) -> list[Rule | CheckOutcome]:
        return [*self.rules, *self.checks]

    def whole(self, check: str) -> CheckOutcome | None:
        return next((one for one in self.checks if one.check == check and one.is_whole), None)

    def having(self, *statuses: str) -> list[Rule | CheckOutcome]:
        """In the order of the statuses."""
        return [one for status in statuses for one in self.rows if one.status == status]

    def headline(self) -> list[str]:
        lines = [*super().headline(), *self.findings()]
        lines += ["These count against the candidate:"] * bool(self.regressions)
        for one in self.worst_regressions():
            lines += [f"  {one.sentence}", f"    {one.replay}"]
        return lines

    def scores(self) -> dict[str, float | None]:
        return {f"loss_{one.check}": one.loss for one in self.checks if one.is_whole}

    def table(self) -> TextTable:
        """Each check on each whole set, and the classes and faults that went wrong."""
        return checks_rows(
            [one for one in self.checks if one.status in WRONG or not (one.class_name or one.fault)]
        )

    def findings(self) -> list[str]:
        """What decided the verdict, then what a reader must know whatever it is."""
        lines = [one.message for one in self.having(*WRONG)]
        if len(lines) > _MOST_FINDINGS:
            lines[_MOST_FINDINGS:] = [f"The report lists {len(lines) - _MOST_FINDINGS} more."]
        lines += self.lost_objects()
        lines += [
            f"On the test set {name}, {one.sentence}" for name, one in self.by_test_set.items()
        ]
        lines += case_counts(self.field_cases)
        if self.unjudged:
            counts = [f"{count} {name}" for name, count in self.unjudged.items()]
            lines.append(
                f"{sum(self.unjudged.values())} labelled objects were not tested, because neither "
                f"model has their class: {listed(counts, _MOST_NAMED)}."
            )
        return lines

    def lost_objects(self) -> list[str]:
        if not (clean := self.whole("clean")) or not clean.worse:
            return []
        return [
            f"On clean images the candidate loses {several(clean.worse, 'object')} that the "
            f"baseline gets right, and gains {clean.better}."
        ]

    def worst_regressions(self) -> list[Regression]:
        return self.regressions[: _MOST_NAMED // (1 + self.passed)]

    def _finding(self, verdict: Verdict) -> Finding:
        status = WARNING if self.passed and self.having(WARNING) else verdict
        sentence = self._why_passed() if self.passed else self._why_not()
        return Finding(tone=TONES[status], label=_LABELS[status], sentence=sentence)

    def _why_passed(self) -> str:
        if self.identical:
            return "The gate passed: the two models are identical."
        if any(one.limit is None for one in self.checks):
            return "The gate passed: no loss was proven, and this result had no limits to rule out."
        wholes = [one for one in self.checks if one.is_whole and one.status == PASSED]
        sure = sum(one.rules_out_the_limit for one in wholes)
        reasons = [f"{several(sure, 'check')} ruled out a loss as large as the limit"] * bool(sure)
        if rest := len(wholes) - sure:
            reasons.append(
                f"{several(rest, 'check')} saw no loss at all, but could not rule one out"
            )
        sentence = f"The gate passed: {', and '.join(reasons)}."
        if any(o.pairs and not o.rules_out_the_limit for o in self.checks if o not in wholes):
            sentence += " Some other rows have too few objects to rule it out."
        return sentence

    def _why_not(self) -> str:
        """With none of the user's names."""
        checks = [one for one in self.checks if one.status == self.verdict]
        titles = "; ".join(dict.fromkeys((one.title or one.check).lower() for one in checks))
        if self.verdict == FAILED:
            broken = dict.fromkeys(_BROKEN[one.rule] for one in self.rules if one.status == FAILED)
            reasons = [*broken, *[f"is worse on {titles}"] * bool(titles)]
            return f"The gate failed: the candidate {', and '.join(reasons)}."
        if any(one.is_likely_loss for one in checks):
            return "The gate cannot tell: a loss as large as the limit is likely, but not proven."
        return f"The gate cannot tell: there are too few images to settle {titles}."


def checks_rows(checks: list[CheckOutcome]) -> TextTable:
    """What failed comes first."""
    rows = [
        [one.status.replace("_", " "), one.full_title, *(_cell(vars(one)[key]) for key in _COLUMNS)]
        for one in sorted(checks, key=lambda one: one.rank)
    ]
    return TextTable(["status", "check", *_COLUMNS.values()], rows)


def _cell(value: float | tuple[float, float] | None) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_cell, value))
    return "n/a" if value is None else f"{round(value, 3):zg}"
