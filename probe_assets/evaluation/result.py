"""The result of `probe accuracy`, and its words."""

import yaml

from probe_assets.core.phrases import several
from probe_assets.core.text_files import name_key
from probe_assets.core.verdicts import OTHER_CLASSES, Thresholds
from probe_assets.evaluation.accuracy import Accuracy, AccuracyChange, Figures
from probe_assets.evaluation.agreement import Agreement
from probe_assets.evaluation.errors import Confusion, ErrorCost, ErrorKind
from probe_assets.evaluation.intervals import BETTER, WORSE
from probe_assets.evaluation.label_doubts import LabelDoubt
from probe_assets.evaluation.thresholds import ClassThreshold, Target
from probe_assets.storage.records import DataRecord, Finding, ModelRecord, Record, Result, TextTable

FIGURE_NAMES = {
    "precision": "precision",
    "recall": "recall",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
}
ERROR_NAMES = {
    ErrorKind.WRONG_CLASS: "wrong classes",
    ErrorKind.LOOSE_BOX: "loose boxes",
    ErrorKind.BOTH: "loose boxes of a wrong class",
    ErrorKind.DUPLICATE: "duplicates",
    ErrorKind.BACKGROUND: "detections of background",
    ErrorKind.MISSED: "missed objects",
}
_MOST_CLASSES = 20


class Comparison(Record):
    """The measured model against another."""

    model: ModelRecord
    change: AccuracyChange
    """The measured model is the new one."""
    gained: int
    lost: int
    agreement: Agreement

    def lines(self) -> list[str]:
        changes = ", ".join(_quoted(self.change, key, "+.3f") for key in ("map50_95", "recall"))
        agreed = self.agreement
        return [
            f"Against {self.model.name}: {changes}.{self.change.caveat}",
            f"It gains {several(self.gained, 'object')} and loses {self.lost}.",
            *([f"{agreed.share:.1%} of their {agreed.boxes} boxes agree."] if agreed.boxes else []),
            *agreed.causes,
        ]


class SetAccuracy(Accuracy):
    """On one set of images."""

    images: int
    data: DataRecord
    against: Comparison | None = None

    def lines(self) -> list[str]:
        if self.objects:
            figures = ", ".join(_quoted(self, key) for key in FIGURE_NAMES)
            said = f"On {several(self.objects, 'object')} in {several(self.images, 'image')}: "
        else:
            figures = several(self.false_detections or 0, "false detection")
            said = f"On {several(self.images, 'image')} with no object: "
        return [f"{said}{figures}.", *(self.against.lines() if self.against else ())]


class AccuracyResult(SetAccuracy, Result):
    kind: str = "accuracy"
    model: ModelRecord
    errors: dict[ErrorKind, ErrorCost] = {}
    confusion: Confusion | None = None
    strong_label_doubts: int = 0
    label_doubts: list[LabelDoubt] = []
    """The first rows of their table."""
    target: Target | None = None
    thresholds: dict[str, ClassThreshold] = {}
    thresholds_yaml: str = ""
    by_test_set: dict[str, SetAccuracy] = {}

    def headline(self) -> list[str]:
        lines = [*self.lines(), *filter(None, [self.costliest_error()])]
        if self.strong_label_doubts:
            lines.append(f"Labels that the model firmly contradicts: {self.strong_label_doubts}.")
        for name, one in self.by_test_set.items():
            lines += [f"Test set {name}:", *(f"  {line}" for line in one.lines())]
        if self.target:
            lines.append(self.target.said())
            lines += [f"  {name}: {one.said()}" for name, one in self.thresholds.items()]
        if self.thresholds_yaml:
            lines += ["Paste this into your settings:", *self.thresholds_yaml.splitlines()]
        return lines

    def scores(self) -> dict[str, float | None]:
        own = {key: getattr(self, key) for key in ("map50_95", "map50", "precision", "recall")}
        return own | {f"map50_95_{name}": one.map50_95 for name, one in self.by_test_set.items()}

    def table(self) -> TextTable:
        """The weakest classes."""
        weakest = sorted(self.by_class.items(), key=lambda pair: pair[1].map50_95 or 0)
        rows = [
            [name, str(one.objects), *(_three_places(getattr(one, key)) for key in FIGURE_NAMES)]
            for name, one in weakest[:_MOST_CLASSES]
        ]
        return TextTable(["class", "objects", *FIGURE_NAMES.values()], rows)

    def costliest_error(self) -> str:
        costs = {kind: one.map50_cost for kind, one in self.errors.items() if one.map50_cost}
        if not costs:
            return ""
        kind = max(costs, key=costs.__getitem__)
        return f"Of its errors, {ERROR_NAMES[kind]} cost the most: {costs[kind]:.3f} of mAP50."


def conclude(result: AccuracyResult) -> Finding:
    """Alone, accuracy is neither good nor bad; and whether a loss may ship is the gate's to say."""
    if not (against := result.against):
        label = f"mAP50 {result.map50:.2f}" if result.objects else "No objects"
        sentence = result.costliest_error() or result.lines()[0]
        return Finding(tone="unknown", label=label, sentence=sentence)
    sentence = " ".join(against.lines())
    if against.agreement.share == 1:
        return Finding(tone="good", label="The same boxes", sentence=sentence)
    if against.change.direction == WORSE:
        return Finding(tone="warning", label="Less accurate", sentence=sentence)
    if against.change.direction == BETTER:
        return Finding(tone="good", label="More accurate", sentence=sentence)
    return Finding(tone="unknown", label="No clear difference", sentence=sentence)


def thresholds_yaml(chosen: dict[str, ClassThreshold], today: Thresholds) -> str:
    """A class that could be promised nothing keeps today's confidence."""
    promised = {name: one.confidence for name, one in chosen.items() if one.status == "promised"}
    if not promised:
        return ""
    kept = today.confidence if isinstance(today.confidence, dict) else {}
    others = {OTHER_CLASSES: today.confidence_of(OTHER_CLASSES)}
    named = {name_key(name) for name in promised}
    confidence = promised | {k: v for k, v in (kept | others).items() if name_key(k) not in named}
    return yaml.safe_dump(
        {"verdicts": {"confidence": confidence}}, allow_unicode=True, sort_keys=False
    )


def with_spread(record: Record, key: str, form: str = ".3f") -> str:
    """A field, with its interval in brackets."""
    value, interval = getattr(record, key), getattr(record, f"{key}_interval")
    if value is None:
        return "n/a"
    return f"{value:{form}}" + (
        f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    )


def _quoted(figures: Figures, key: str, form: str = ".3f") -> str:
    return f"{FIGURE_NAMES[key]} {with_spread(figures, key, form)}"


def _three_places(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"
