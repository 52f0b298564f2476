"""An audit's page."""

from collections.abc import Iterator, Sequence

import pandas as pd

from probe_assets.analysis.audit import REOPENING, SCORES, SIDES, one_side
from probe_assets.analysis.audit_result import LOST, AuditResult, shown_failures
from probe_assets.analysis.cameras import CameraChange
from probe_assets.analysis.robustness import hold_curve
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import several, two_places
from probe_assets.evaluation.intervals import BETTER, UNCLEAR, WORSE
from probe_assets.report import sections
from probe_assets.report.briefing import Figure, interval_basis
from probe_assets.report.envelope_sections import envelope_section, map_section
from probe_assets.report.gallery import stored_gallery
from probe_assets.report.page import Section, Status, Table, write_failures_page
from probe_assets.report.pages.search import FIRM
from probe_assets.storage.records import Interval, Tone
from probe_assets.storage.results import ResultWriter

_TONES: dict[str, Tone] = {BETTER: "good", WORSE: "bad", UNCLEAR: "unknown"}
_MOST_FIGURES, _MOST_CAMERAS = 5, 2
_ACCURACY = (
    "Both models on the same untouched, held-out images. A set is better or worse when the paired "
    "95% interval of the change in mAP50-95 leaves out zero."
)
_LOST = "Objects that the old model gets right with no fault, and the new one does not."
_FAILURES = (
    "What the new model gets wrong comes first. Reopened means that the old fault no longer works, "
    "but the fresh search found one of its kind, at most twice as strong, that does; new, that "
    "only the new model fails."
)
_FAULTS = (
    "A fault is better or worse when the interval of its gain leaves out zero. By chance, any of "
    "them does so in about one audit in twenty."
)


def write_audit_page(writer: ResultWriter, result: AuditResult, stored: Stored) -> None:
    false = stored_gallery(result, stored, stored.table(CLEAN_SPURIOUS))
    curves = {side: hold_curve(one_side(stored.table("objects"), side)) for side in SIDES}
    scores = {"old": result.fresh_search.old, "new": result.fresh_search.new} | {
        f"control: {name.replace('_', ' ')}": one.old for name, one in result.controls.items()
    }
    parts = [
        *audit_sections(result, stored, SIDES),
        *sections.slices_section(result.slices, "new model's robustness score"),
        *sections.gallery_section("False detections", "The new model's, on clean images.", false),
        sections.hold_section(curves, scores),
    ]
    title = f"{result.new.name} against {result.old.name}"
    write_failures_page(writer, result, title, parts, _figures(result), result.worst_failure)


def audit_sections(result: AuditResult, stored: Stored, names: Sequence[str]) -> Iterator[Section]:
    """Those that set the two models side by side, under these names."""
    if rows := [_camera_row(*camera) for camera in result.cameras.items()]:
        header = ["set", "finding", "images", "mAP50-95", "interval of the change", "recall"]
        table = Table([*header, "false detections"], rows, is_text=True)
        caveats = {name: one.change.caveat for name, one in result.cameras.items()}
        lines = [f"On {name}:{caveat}" for name, caveat in caveats.items() if caveat]
        yield Section("Accuracy on each set", _ACCURACY, tables=[table], lines=lines)
    lost = stored_gallery(result, stored, stored.table(CLEAN_FAILURES))
    yield from sections.gallery_section(LOST, _LOST, lost)
    if len(by_fault := stored.table("by_fault")):
        envelopes = dict(zip(names, result.envelopes.values(), strict=True))
        yield from envelope_section(envelopes, f"{FIRM}, on both models")
        faults, what = [*result.new_scores], f"{sections.ROBUSTNESS}."
        yield map_section(by_fault, SCORES, faults, what, result.clear_changes)
    shown = _as_reopened(shown_failures(stored), stored.table(REOPENING))
    yield from sections.gallery_section(
        "Failures", _FAILURES, stored_gallery(result, stored, shown)
    )
    scores = {name: one.old for name, one in result.by_fault.items()}, result.new_scores
    yield from sections.faults_section(
        dict(zip(names, scores, strict=True)), result.table(), _FAULTS
    )


def _as_reopened(failures: pd.DataFrame, reopening: pd.DataFrame) -> pd.DataFrame:
    """A reopened failure is shown by the fault that reopened it, which an older result lacks."""
    if reopening.empty:
        return failures
    was = failures.dropna(subset="reopened_by").drop_duplicates("reopened_by")
    was = was.set_index("reopened_by")[["origin", "status", "borderline", "description"]]
    reopened = reopening.join(was.rename(columns={"description": "reopens"}), on="id", how="inner")
    return pd.concat([failures[failures["reopened_by"].isna()], reopened])


def _camera_row(name: str, one: CameraChange) -> list[object]:
    return [
        name,
        Status(one.finding, _TONES[one.finding]),
        one.images,
        f"{two_places(one.old.map50_95)} → {two_places(one.new.map50_95)}",
        two_places(one.change.map50_95_interval),
        f"{two_places(one.old.recall)} → {two_places(one.new.recall)}",
        f"{one.old.false_detections} → {one.new.false_detections}",
    ]


def change_figure(name: str, change: float, interval: Interval) -> Figure:
    return Figure(f"{change:+.2f}", name, interval_basis(interval, "+.2f"))


def camera_figures(result: AuditResult) -> list[Figure]:
    return [
        change_figure(f"mAP50-95 on {name}", change, one.change.map50_95_interval)
        for name, one in result.cameras.items()
        if (change := one.change.map50_95) is not None
    ][:_MOST_CAMERAS]


def _figures(result: AuditResult) -> list[Figure]:
    fresh, clean, replayed = result.fresh_search, result.clean, result.replay["held_out"]
    shown = camera_figures(result)
    scores = f"{fresh.old.robustness:.2f} → {fresh.new.robustness:.2f}"
    shown.append(Figure(scores, "robustness, from 0 to 1", f"a change of {fresh.change}"))
    right = f"{fresh.old.clean_correct} → {fresh.new.clean_correct}"
    among = f"of {clean.objects} on {several(result.images or 0, 'image')}"
    shown.append(
        Figure(right, "right when clean", f"{among}: {clean.lost} lost, {clean.gained} gained")
    )
    if (false := result.false_detections) and (caused := result.spurious):
        basis = f"on clean images; {caused.old} → {caused.new} under faults"
        shown.append(Figure(f"{false.old} → {false.new}", "false detections", basis))
    unfixed = f"{replayed.reopened} reopened, {replayed.still_failing} still fail"
    return [
        *shown,
        Figure(f"{replayed.fixed} of {replayed.failures}", "old failures fixed", unfixed),
        Figure(str(result.new_failures), "new failures", "that the old model withstands"),
    ][:_MOST_FIGURES]
