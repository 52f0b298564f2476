"""What a version's training, and the search before it, come to."""

from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from probe_assets.core.phrases import counted, listed, several, with_interval
from probe_assets.datasets.quality import RuleOutcome
from probe_assets.drift.causes import Cause
from probe_assets.evaluation.accuracy import AccuracyChange
from probe_assets.evaluation.intervals import BETTER, WORSE
from probe_assets.search.field_cases import FieldCase, case_counts
from probe_assets.settings.project import REJECTED
from probe_assets.storage.records import DataRecord, Finding, ModelRecord, Record, Result, Tone
from probe_assets.training.curves import Checkpoint

UNPROVEN = "Gain unproven"
TO_LABEL = "to_label"


class PerturbationsResult(Result):
    kind: str = "perturbations"
    failures: int
    failures_by_fault: dict[str, int] = {}
    images: int
    model: ModelRecord
    data: DataRecord
    quality: list[RuleOutcome] = []

    def headline(self) -> list[str]:
        by_fault = f": {counted(self.failures_by_fault)}" * (len(self.failures_by_fault) > 1)
        return [f"{self.failures} failures on {several(self.images, 'training image')}{by_fault}."]

    def scores(self) -> dict[str, float | None]:
        return {"failures": self.failures}


class Validation(Record):
    images: int
    objects: int
    start: Checkpoint | None
    kept: Checkpoint
    loses_clean_accuracy: bool


class Adaptation(Record):
    frames: int
    """Unlabelled ones that it learnt from, if only by their colours."""
    causes: list[Cause]
    held_out_cases: int
    gain: AccuracyChange | None
    """Over the parent, on those cases."""
    to_label: list[str]
    """Frames that were set aside to measure the gain with. `TO_LABEL` has their copies."""

    def describe(self) -> str:
        if self.gain is None or self.gain.map50_95 is None:
            return "The gain on the new camera is unproven, since no labelled frame was held out."
        gain = with_interval(self.gain.map50_95, self.gain.map50_95_interval, "+.3f")
        cases = several(self.held_out_cases, "held-out case")
        return f"On {cases}, mAP50-95 changes by {gain}.{self.gain.caveat}"


class VersionResult(Result):
    kind: str = "version"
    origin: Literal["imported", "trained", "retrained"]
    start: str | None
    start_sha256: str | None = None
    parent: str | None = None
    sha256: str | None
    added: str | None = None
    training_images_known: bool
    data_sha256: str | None = None
    images: int | None = None
    failures: int | None = None
    failures_by_fault: dict[str, int] = {}
    faults: list[str] = []
    cases: list[str] = []
    cases_trained_on: int = 0
    untouched_prelabels: int = 0
    case_repeats: int | None = None
    field_cases: list[FieldCase] = []
    adaptation: Adaptation | None = None
    validation: Validation | None = None
    rejected: Checkpoint | None = None
    """The best checkpoint, where even that was unsound and the weights are the start's."""
    collapse: str | None = None
    """Of the model that is delivered, on the new frames."""
    unlabelled_classes: list[str] = []
    training: dict[str, Any] = {}
    ultralytics: dict[str, Any] = {}
    imgsz: int | None = None
    steps: int | None = None
    epochs_run: int | None = None
    kept_epoch: int | None = None
    command: str | None = None
    command_files: dict[str, str] = {}
    model: ModelRecord | None = None
    data: DataRecord | None = None
    quality: list[RuleOutcome] = []

    exit_statuses: ClassVar[dict[Tone, int]] = {"bad": 1}

    @model_validator(mode="after")
    def _has_a_finding(self) -> Self:
        if self.finding is None and self.origin != "imported":
            object.__setattr__(self, "finding", _finding_of(self))
        return self

    @property
    def is_parent_kept(self) -> bool:
        return self.rejected is not None

    @property
    def start_in_words(self) -> str:
        return "its parent" if self.origin == "retrained" else "its start"

    def headline(self) -> list[str]:
        if self.origin == "imported":
            return [f"Imported from {self.start}."]
        lines = [*super().headline(), self._how_it_was_trained()]
        if not self.is_parent_kept:
            lines += [*self._validation_lines(), *case_counts(self.field_cases)]
        if self.untouched_prelabels:
            lines.append(f"Cases whose pre-labels nobody changed: {self.untouched_prelabels}.")
        if self.unlabelled_classes:
            lines.append(
                f"No training image has a box of {listed(self.unlabelled_classes)}. The child is "
                "held to its parent there, and nothing validates that."
            )
        return lines

    def scores(self) -> dict[str, float | None]:
        if not self.validation:
            return {}
        kept = self.validation.kept.model_dump(exclude_none=True)
        followed = "clean_share", "map50_95", "hold_rate", "clean_loss"
        return {f"validation_{name}": kept[name] for name in followed if name in kept}

    def _how_it_was_trained(self) -> str:
        how = f"by `{self.command}`" if self.command else f"for {self.steps} steps"
        labels_frames = (self.epochs_run or 0) > 1  # It does so from halfway on.
        others = {
            "of its parent's failures": self.failures,
            "field cases": self.cases_trained_on,
            "unlabelled frames": labels_frames and self.adaptation and self.adaptation.frames,
        }
        learnt = [f"{count} {what}" for what, count in others.items() if count]
        sentence = f"Trained {how} on {listed([f'{self.images} images', *learnt], most=4)}."
        if self.adaptation:
            causes = listed([cause.description for cause in self.adaptation.causes])
            sentence += " Some images were given the new camera's colours"
            sentence += f", with {causes}." if causes else "."
        return sentence

    def _validation_lines(self) -> list[str]:
        if not self.validation:
            return []
        kept, start, line = self.validation.kept, self.validation.start, ""
        if self.kept_epoch:
            line = f"Epoch {self.kept_epoch} of {self.epochs_run} is kept"
            if share := kept.parent_share:
                line += f", averaged with {share:.0%} of the weights of {self.start_in_words}"
            line += ". "
        line += f"It is right on {kept.right} of {self.validation.objects} validation objects"
        line += f", against {start.right} for {self.start_in_words}." if start else "."
        if kept.hold_rate is not None:
            line += f" Under random faults, {kept.hold_rate:.0%} of objects hold"
            line += f", against {start.hold_rate:.0%}." if start else "."
        return [line]


def _finding_of(result: VersionResult) -> Finding:
    kept = result.validation.kept if result.validation else Checkpoint(collapse=result.collapse)
    start, adaptation = result.start_in_words, result.adaptation
    if best := result.rejected:
        sentence = (
            f"No checkpoint is as sound as {start}, so the weights are a copy of that. The best "
            f"one, in {REJECTED}, {_what_is_wrong(best, result.validation)}."
        )
        return Finding(tone="bad", label="Nothing gained", sentence=sentence)
    if not kept.is_sound:
        sentence = f"Do not replace {start} with it: it {_what_is_wrong(kept, result.validation)}."
        label = "Collapsed" if kept.collapse else "Lost clean accuracy"
        return Finding(tone="bad", label=label, sentence=sentence)
    on_the_new = f"{adaptation.describe()} " if adaptation else ""
    direction = adaptation.gain.direction if adaptation and adaptation.gain else None
    if direction == WORSE:
        return Finding(tone="bad", label="Worse on the new camera", sentence=on_the_new.strip())
    if not result.validation:
        sentence = f"{on_the_new}Nothing was validated, so its accuracy is unchecked."
        return Finding(tone="unknown", label="Not validated", sentence=sentence)
    if not result.validation.start:
        return Finding(tone="good", label="Trained", sentence="Its best epoch is kept.")
    sentence = f"{on_the_new}It keeps the clean accuracy of {start} on the validation images."
    if adaptation and direction != BETTER:
        return Finding(tone="unknown", label=UNPROVEN, sentence=sentence)
    return Finding(tone="good", label="Ready for its audit", sentence=sentence)


def _what_is_wrong(checkpoint: Checkpoint, validation: Validation | None) -> str:
    if checkpoint.collapse:
        return f"collapsed on the new frames: {checkpoint.collapse}"
    said = "lost clean accuracy on the validation images"
    if not (validation and (start := validation.start)):
        return said
    return (
        f"{said}: right objects go from {start.right} to {checkpoint.right}, and mAP50-95 from "
        f"{start.map50_95 or 0:.3f} to {checkpoint.map50_95 or 0:.3f}"
    )
