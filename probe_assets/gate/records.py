"""The parts of a gate's result."""

from typing import Final, Literal, NamedTuple

from pydantic import Field

from probe_assets.catalogue.failure import NO_CHANGE
from probe_assets.storage.records import DataRecord, Interval, Record, Tone

PASSED: Final = "passed"
FAILED: Final = "failed"
INCONCLUSIVE: Final = "inconclusive"
WARNING: Final = "warning"
TOO_RARE: Final = "too_rare"
UNFINISHED: Final = "unfinished"
NOT_APPLICABLE: Final = "not_applicable"

Verdict = Literal["passed", "failed", "inconclusive"]
Status = Literal[Verdict, "warning", "too_rare", "unfinished", "not_applicable"]
WRONG = (FAILED, INCONCLUSIVE, WARNING)
"""The gravest first."""
TONES: dict[str, Tone] = {
    FAILED: "bad",
    INCONCLUSIVE: "unknown",
    WARNING: "warning",
    PASSED: "good",
}
_OPENINGS = {"cases": "In a field case", "fixed": "An earlier failure is back"}


class Scope(NamedTuple):
    """A check on the dataset itself, or on one named test set."""

    check: str
    test_set: str | None = None


class Rule(Record):
    rule: str
    subject: str
    status: Status
    message: str
    value: float | None = None
    test_set: str | None = None

    @property
    def name(self) -> str:
        return ": ".join(filter(None, (self.rule, self.test_set, self.subject)))


class CheckOutcome(Record):
    """One check: as a whole, or for one test set, class or fault."""

    check: str
    test_set: str | None = None
    class_name: str | None = Field(default=None, alias="class")
    fault: str | None = None
    status: Status
    title: str = ""
    measure: str = ""
    tolerance: float
    limit: float | None
    """Format 1 had none."""
    images: int | None = 0
    groups: int = 0
    pairs: int = 0
    worse: int | None = None
    """How many pairs the candidate is worse on."""
    better: int | None = None
    baseline: float | None = None
    candidate: float | None = None
    loss: float | None = None
    loss_interval: Interval = None
    smallest_visible_loss: float | None = None
    more_images: int | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.check, self.test_set)

    @property
    def parts(self) -> list[str]:
        return [part for part in (self.test_set, self.class_name, self.fault) if part]

    @property
    def is_whole(self) -> bool:
        return not self.parts

    @property
    def name(self) -> str:
        return ": ".join([self.check, *self.parts])

    @property
    def full_title(self) -> str:
        return ", ".join([self.title or self.check, *self.parts])

    @property
    def rank(self) -> int:
        return WRONG.index(self.status) if self.status in WRONG else len(WRONG)

    @property
    def rules_out_the_limit(self) -> bool:
        return bool(self.loss_interval and self.limit and self.loss_interval[1] < self.limit)

    @property
    def is_likely_loss(self) -> bool:
        """A part is open for no other reason."""
        return self.status == INCONCLUSIVE and bool(self.parts and self.pairs)

    @property
    def message(self) -> str:
        opening = f"{self.full_title} ({self.status.replace('_', ' ')})"
        if not self.pairs:
            is_skipped = self.status in (PASSED, UNFINISHED)
            return f"{opening}: {'it was not needed' if is_skipped else 'nothing to compare'}."
        said = f"{opening}: from {self.baseline:.3g} to {self.candidate:.3g}"
        said += f" on {self.images} images" * bool(self.images)
        if self.loss_interval is None:
            return f"{said}, in too few scenes for an interval ({self.groups})."
        said += ", a loss between {:z.3f} and {:z.3f}".format(*self.loss_interval)
        if self.status == FAILED or self.limit is None:
            return f"{said}, where {self.tolerance:g} is tolerated."
        return f"{said}, where {self.limit:g} must not ship."


class TestSetOutcome(Record):
    """Its figures are the share of objects that are right. `checks` has its other rows."""

    verdict: Verdict
    baseline: float | None
    candidate: float | None
    loss: float | None
    loss_interval: Interval
    images: int
    data: DataRecord

    @property
    def sentence(self) -> str:
        if self.loss is None:
            return "no object is left to compare."
        said = {FAILED: "is worse", INCONCLUSIVE: "is likely worse", PASSED: "shows no likely loss"}
        is_better = self.verdict == PASSED and self.loss_interval and self.loss_interval[1] < 0
        return (
            f"the candidate {'is better' if is_better else said[self.verdict]}: "
            f"{self.candidate:.1%} of objects are right, against {self.baseline:.1%}."
        )


class Regression(Record):
    """Something that the candidate gets wrong and the baseline does not."""

    check: str
    test_set: str | None = None
    id: str
    image: str
    object: int | None
    class_name: str = Field(alias="class")
    verdict: str
    fault: str | None = None
    description: str | None = None
    replay: str

    def is_behind(self, outcome: CheckOutcome) -> bool:
        return (
            outcome.scope == (self.check, self.test_set)
            and outcome.class_name in (None, self.class_name)
            and outcome.fault in (None, self.fault)
        )

    @property
    def sentence(self) -> str:
        is_clean = self.description == NO_CHANGE or self.check in ("clean", "spurious")
        where = "On the clean image" if is_clean else f"Under {self.description or 'a fault'}"
        opening = _OPENINGS.get(self.check, where)
        if self.object is None and self.verdict == "spurious":
            return f"{opening}: a false {self.class_name} appears in {self.image}."
        place = self.image if self.object is None else f"{self.image}, object {self.object}"
        return f"{opening}: {self.class_name} is {self.verdict} in {place}."


class WaiverUse(Record):
    id: str | None
    image: str | None
    object: int | None
    reason: str
    covers: int
    """How many pairs, and wrong things in field cases, it leaves out."""
