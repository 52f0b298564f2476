"""What an audit found, what that comes to, and what to do next."""

from collections.abc import Iterator

import pandas as pd

from probe_assets.advice import steps
from probe_assets.advice.commands import faults_flag
from probe_assets.analysis import audit
from probe_assets.analysis.audit import CleanChange, Comparison, Counts, FaultComparison, Statuses
from probe_assets.analysis.cameras import CameraChange
from probe_assets.analysis.contrasts import clear_changes
from probe_assets.analysis.envelope import HOLDING, Envelope, firm_objects, search_envelope
from probe_assets.analysis.ranking import NamedFailure, worst_of
from probe_assets.analysis.robustness import (
    FaultScores,
    SearchMethod,
    weakest_fault,
    weakest_first,
)
from probe_assets.analysis.slices import Slice, compare_slices, strengthen_slice
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import counted, listed, several
from probe_assets.evaluation.intervals import BETTER, UNCLEAR, WORSE, direction_of
from probe_assets.faults.patch import PATCH
from probe_assets.storage.records import (
    DataRecord,
    Finding,
    ModelRecord,
    Result,
    Step,
    TextTable,
)

LOST = "Lost on clean images"
_NEW_CAMERA = "the new camera"
_ROBUSTNESS = {BETTER: "more robust", WORSE: "less robust", UNCLEAR: "not clearly different"}


class AuditResult(Result):
    kind: str = "audit"
    old: ModelRecord
    new: ModelRecord
    data: DataRecord
    method: SearchMethod | None = None
    images: int | None = None
    fresh_search: Comparison
    by_fault: dict[str, FaultComparison]
    controls: dict[str, Comparison]
    replay: dict[str, Statuses]
    """By the failures' origin."""
    new_failures: int
    clean: CleanChange
    false_detections: Counts | None = None
    """On clean images. An earlier release did not count them."""
    spurious: Counts | None = None
    """False detections that a fault caused, each at one place."""
    cases: list[str] = []
    new_camera: CameraChange | None = None
    """On the held-out field cases."""
    old_camera: CameraChange | None = None
    """On the dataset's held-out images, where there is a new camera to set it against."""
    by_test_set: dict[str, CameraChange] = {}
    envelopes: dict[str, Envelope] = {}
    """Of the `old` model and the `new` one."""
    clear_changes: dict[str, dict[str, str]] = {}
    """`better` or `worse`, by class and then by fault."""
    slices: list[Slice] = []
    worst_failure: NamedFailure | None = None

    @property
    def new_scores(self) -> dict[str, FaultScores]:
        return weakest_first({name: one.new for name, one in self.by_fault.items()})

    @property
    def cameras(self) -> dict[str, CameraChange]:
        own = {_NEW_CAMERA: self.new_camera, "the old camera": self.old_camera}
        return {name: one for name, one in (own | self.by_test_set).items() if one}

    def faults_that_are(self, finding: str) -> list[str]:
        """The largest change first."""
        ranked = sorted(self.by_fault.items(), key=lambda item: -abs(item[1].gain))
        return [name for name, one in ranked if one.finding == finding]

    def headline(self) -> list[str]:
        return [*self._on_cameras(), *self._under_faults(), *self._on_clean_images()]

    def _on_cameras(self) -> Iterator[str]:
        if self.new_camera and self.old_camera:
            yield (
                f"On the new camera, {self.new_camera.outcome} On the old one, "
                f"{self.old_camera.outcome}"
            )
        yield from (f"On {name}, {one.outcome}" for name, one in self.by_test_set.items())

    def _under_faults(self) -> Iterator[str]:
        fresh = self.fresh_search
        yield (
            f"Under a fresh search the new model is {_ROBUSTNESS[fresh.finding]}: its score goes "
            f"from {fresh.old.robustness:.2f} to {fresh.new.robustness:.2f}, a change of "
            f"{fresh.change}."
        )
        for finding in (BETTER, WORSE) if len(self.by_fault) > 1 and fresh.gain_interval else ():
            named = [f"{n} ({self.by_fault[n].gain:+.2f})" for n in self.faults_that_are(finding)]
            yield f"It is clearly {finding} under {', '.join(named) or 'none of the faults'}."
        for name, control in self.controls.items():
            yield (
                f"The same training with {name.replace('_', ' ')} scores "
                f"{control.old.robustness:.2f}, so the new model leads by {control.change}. That "
                "interval leaves out the luck of one training."
            )
        for origin, replayed in self.replay.items():
            counts = {s: n for s, n in replayed if n or s in (audit.FIXED, audit.STILL_FAILING)}
            which = f"{counts.pop('failures', 0)} {origin.replace('_', '-')} failures"
            yield f"Of {which}, replayed: {counted(counts)}."

    def _on_clean_images(self) -> Iterator[str]:
        yield (
            f"New failures: {self.new_failures}. On clean images, {self.clean.lost} of "
            f"{self.clean.objects} objects were lost and {self.clean.gained} gained."
        )
        if (false := self.false_detections) and (caused := self.spurious):
            yield (
                f"False detections go from {false.old} to {false.new} on clean images, and from "
                f"{caused.old} to {caused.new} under faults."
            )

    def scores(self) -> dict[str, float | None]:
        fresh, replayed = self.fresh_search, self.replay["held_out"]
        scores: dict[str, float | None] = {
            "gain": fresh.gain,
            "old_robustness": fresh.old.robustness,
            "new_robustness": fresh.new.robustness,
            "fixed": replayed.fixed,
            "still_failing": replayed.still_failing,
            "new_failures": self.new_failures,
        }
        if self.new_camera and self.old_camera:
            scores["new_camera_gain"] = self.new_camera.change.map50_95
            scores["old_camera_gain"] = self.old_camera.change.map50_95
        return scores | {f"gain_{name}": one.gain for name, one in self.by_fault.items()}

    def table(self) -> TextTable | None:
        """None where there is only the patch, for the totals then say it all."""
        rows = [
            [
                name,
                one.finding,
                f"{one.old.robustness:.2f} → {one.new.robustness:.2f}",
                "" if name == PATCH else f"{one.old.hold_rate:.0%} → {one.new.hold_rate:.0%}",
                *map(str, (one.replay.fixed, one.replay.reopened, one.replay.still_failing)),
                str(one.new_failures),
            ]
            for name, one in sorted(self.by_fault.items(), key=lambda item: item[1].gain)
        ]
        statuses = ["fixed", "reopened", "still failing", "new"]
        header = ["fault", "finding", "robustness", "hold rate", *statuses]
        return None if [*self.by_fault] == [PATCH] else TextTable(header, rows)


def conclude_audit(result: AuditResult, stored: Stored) -> AuditResult:
    paired, by_fault, dataset = stored.table("objects"), stored.table("by_fault"), stored.dataset
    firm = firm_objects([audit.one_side(paired, side) for side in audit.SIDES])
    searched, failures = result.settings["search"], shown_failures(stored)
    unfixed = failures[failures["status"].isin([audit.NEW, audit.STILL_FAILING])]
    firsts = (stored.table(CLEAN_FAILURES), unfixed, stored.table(CLEAN_SPURIOUS))
    concluded = {
        "images": paired["image"].nunique(),
        "finding": _finding(result),
        "envelopes": {
            side: search_envelope(
                audit.one_side(by_fault, side), firm, result.new_scores, searched, dataset
            )
            for side in audit.SIDES
        },
        "clear_changes": clear_changes(by_fault, *audit.SCORES) if len(by_fault) else {},
        "slices": compare_slices(paired, dataset.samples, "robustness_new"),
        "worst_failure": next(filter(None, map(worst_of, firsts)), None),
    }
    result = result.model_copy(update=concluded)
    next_steps = steps.first_steps(_steps(result, unfixed, stored))
    return result.model_copy(update={"next_steps": next_steps})


def shown_failures(stored: Stored) -> pd.DataFrame:
    """Those on held-out images whose objects still exist, and whether each is borderline."""
    rows, objects = stored.table("failures"), stored.table("objects").set_index(["image", "object"])
    rows = rows[(rows["origin"] != "trained_on") & (rows["status"] != audit.RETIRED)]
    borderline = (objects["borderline_old"] | objects["borderline_new"]).rename("borderline")
    return rows.join(borderline, on=["image", "object"])


def _less_accurate_on(result: AuditResult) -> str:
    return listed([name for name, one in result.cameras.items() if one.finding == WORSE])


def _costs(result: AuditResult) -> Iterator[str]:
    if cameras := _less_accurate_on(result):
        yield f"it is less accurate on {cameras}"
    if worse := result.faults_that_are(WORSE):
        yield f"it is worse under {listed(worse)}"
    if result.clean.lost > result.clean.gained:
        yield "it loses more objects on clean images than it gains"
    if (false := result.false_detections) and false.new > false.old:
        yield f"its false detections on clean images rise from {false.old} to {false.new}"
    if (caused := result.spurious) and _rises_much(caused, result):
        yield f"its false detections under faults rise from {caused.old} to {caused.new}"


def _rises_much(counts: Counts | None, result: AuditResult) -> bool:
    if counts is None or direction_of(counts.fall_interval) != WORSE:
        return False
    return counts.new - counts.old > (1 - HOLDING) * result.clean.objects


def _deciding_set(result: AuditResult) -> str | None:
    """The held-out cases, if they are clear. Or else a test set on which it clearly gains."""
    if result.new_camera and result.new_camera.finding != UNCLEAR:
        return _NEW_CAMERA
    return next((n for n, one in result.by_test_set.items() if one.finding == BETTER), None)


def _finding(result: AuditResult) -> Finding:
    """A retrain for a new camera is judged there first."""
    fresh, camera, costs = result.fresh_search, result.new_camera, [*_costs(result)]
    said = f"Under a fresh search the new model's score changes by {fresh.change}."
    finding, label = fresh.finding, _ROBUSTNESS[fresh.finding].capitalize()
    if name := _deciding_set(result):
        finding = result.cameras[name].finding
        label = f"{finding.capitalize()} on {name}"
        costs += ["it is less robust"] * (fresh.finding == WORSE)
        said = f"On {name}, {result.cameras[name].outcome}"
        if name == _NEW_CAMERA:
            said = result.headline()[0]
    elif camera:
        said = f"{result.headline()[0]} {said}"
    if finding == WORSE:
        return Finding(tone="bad", label=label, sentence=said)
    said += f" But {', and '.join(costs)}." if costs else ""
    if _rises_much(result.false_detections, result):
        return Finding(tone="bad", label="More false detections", sentence=said)
    if finding == BETTER and not costs:
        return Finding(tone="good", label=label, sentence=said)
    if finding == BETTER:
        return Finding(tone="warning", label=f"{label}, at a cost", sentence=said)
    if cameras := _less_accurate_on(result):
        return Finding(tone="bad", label=f"Worse on {cameras}", sentence=said)
    return Finding(tone="unknown", label="No clear difference", sentence=said)


def _steps(result: AuditResult, unfixed: pd.DataFrame, stored: Stored) -> Iterator[Step | None]:
    commands, old, new = stored.commands, result.old.name, result.new.name
    fresh, faults = result.fresh_search, faults_flag([*result.by_fault])
    newly = worst_of(unfixed[unfixed["status"] == audit.NEW])
    name = _deciding_set(result)
    if (result.cameras[name] if name else fresh).finding == WORSE:
        yield stored.look_at(newly, "Keep the old model, and see what the new one broke")
    else:
        yield confirm_loss(result, stored)
    if fresh.finding == UNCLEAR and not (name or result.new_camera):
        measured = result.images or 0, fresh.gain_interval, stored.dataset
        split = result.settings["search"]["split"]
        yield steps.more_images(commands, "audit", *measured, split, faults=faults)
    evidence = (
        f"On these clean images it lost {several(result.clean.lost, 'object')} and gained "
        f"{result.clean.gained}. The gate tries all held-out images, and says whether it may ship."
    )
    test_sets = [f"{name}={one.data[0]}" for name, one in result.by_test_set.items()]
    gate = commands.run("gate", new, old, faults=faults, cases=result.cases, test_set=test_sets)
    yield steps.step("Put the new model to the gate", evidence, gate, LOST)
    yield stored.look_at(newly, "See the worst failure that is new")
    if fault := weakest_fault(result.new_scores):
        broken = f"{result.new_scores[fault].broken} of {fresh.new.clean_correct} objects"
        yield steps.harden(commands, new, stored.dataset, faults, fault, f"{broken} still break.")
    yield strengthen_slice(result.slices, unfixed, stored)
    yield steps.try_everyday(commands, new) if faults == PATCH else None
    yield steps.try_transformations(commands, new)
    yield steps.check_data(commands)


def confirm_loss(result: AuditResult, stored: Stored) -> Step | None:
    if not (worse := result.faults_that_are(WORSE)):
        return None
    evidence = (
        f"Its score there changes by {result.by_fault[worse[0]].change}. To see how large the "
        "loss is, try that fault again, with other draws and more images."
    )
    again = {"images": 2 * (result.images or 0), "seed": result.settings["seed"] + 1}
    command = stored.commands.run(
        "audit", result.old.name, result.new.name, faults=worse[0], **again, out="probe-audit-again"
    )
    return steps.step(f"Confirm the loss under {steps.words(worse[0])}", evidence, command)
