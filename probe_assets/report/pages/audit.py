"""An audit's page."""

from collections.abc import Sequence

import pandas as pd

from probe_assets.analysis.audit import REOPENING, SIDES, one_side
from probe_assets.analysis.audit_result import LOST, AuditResult, shown_failures
from probe_assets.analysis.cameras import CameraChange
from probe_assets.analysis.contrasts import BETTER, UNCLEAR, WORSE
from probe_assets.analysis.robustness import hold_curve
from probe_assets.analysis.stored import Stored
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.phrases import several, two_places
from probe_assets.report import sections
from probe_assets.report.briefing import Exhibit, Figure, interval_basis
from probe_assets.report.envelope_sections import change_map_section, envelope_section
from probe_assets.report.gallery import Gallery, stored_gallery
from probe_assets.report.page import Section, Status, Table, write_page
from probe_assets.report.pages.search import FIRM
from probe_assets.report.picture import write_picture
from probe_assets.storage.records import Tone
from probe_assets.storage.results import ResultWriter

_TONES: dict[str, Tone] = {BETTER: "good", WORSE: "bad", UNCLEAR: "unknown"}
_MOST_FIGURES = 5


def write_audit_page(writer: ResultWriter, result: AuditResult, stored: Stored) -> None:
    page, paired, fresh = AuditPage(result, stored), stored.table("objects"), result.fresh_search
    write_picture(writer, Gallery([*page.lost.leading(1), *page.failures.leading(3)]))
    false = stored_gallery(result, stored, stored.table(CLEAN_SPURIOUS))
    curves = {side: hold_curve(one_side(paired, side)) for side in SIDES}
    scores = {"old": fresh.old, "new": fresh.new} | {
        f"control: {name.replace('_', ' ')}": one.old for name, one in result.controls.items()
    }
    lost = "Objects that the old model gets right with no fault, and the new one does not."
    parts = [
        *page.accuracy_section(),
        *sections.gallery_section(LOST, lost, page.lost),
        *page.envelope(SIDES),
        *sections.slices_section(result.slices, "new model's robustness score"),
        *page.failure_sections("Failures", "Faults"),
        *sections.gallery_section("False detections", "The new model's, on clean images.", false),
        sections.hold_section(curves, scores),
    ]
    exhibit = Exhibit.named(result.worst_failure, [page.lost, page.failures, false])
    title = f"{result.new.name} against {result.old.name}"
    write_page(writer, result, title, parts, _figures(result), exhibit)


class AuditPage:
    """Its parts, which a project's page shows too."""

    def __init__(self, result: AuditResult, stored: Stored) -> None:
        self.result, self.stored = result, stored
        self.lost = stored_gallery(result, stored, stored.table(CLEAN_FAILURES))
        rows = _as_reopened(shown_failures(stored), stored.table(REOPENING))
        self.failures = stored_gallery(result, stored, rows)

    def accuracy_section(self) -> list[Section]:
        result = self.result
        cameras = {"the new camera": result.new_camera, "the old camera": result.old_camera}
        rows = [
            _camera_row(name, one) for name, one in (cameras | result.by_test_set).items() if one
        ]
        header = ["set", "finding", "images", "mAP50-95", "interval of the change", "recall"]
        how = (
            "Both models on the same untouched, held-out images. A set is better or worse when "
            "the paired 95% interval of the change in mAP50-95 leaves out zero."
        )
        table = Table([*header, "false detections"], rows, is_text=True)
        return [Section("Accuracy on each set", how, tables=[table])] if rows else []

    def envelope(self, names: Sequence[str]) -> list[Section]:
        if (rows := self.stored.table("by_fault")).empty:
            return []
        envelopes = dict(zip(names, self.result.envelopes.values(), strict=True))
        faults, what = [*self.result.new_scores], f"{sections.ROBUSTNESS}, on the audit's images."
        return [
            *envelope_section(envelopes, f"{FIRM}, on both models"),
            change_map_section(rows, "robustness_old", "robustness_new", faults, what),
        ]

    def failure_sections(self, title: str, faults_title: str) -> list[Section]:
        what = (
            "What the new model gets wrong comes first. Reopened means that the old fault no "
            "longer works, but the fresh search found one of its kind, at most twice as strong, "
            "that does; new, that only the new model fails."
        )
        more = (
            "A fault is better or worse when the 95% interval of its gain leaves out zero, which "
            "happens by chance for about one fault in twenty."
        )
        old = {name: one.old for name, one in self.result.by_fault.items()}
        sides = {"old": old, "new": self.result.new_scores}
        return [
            *sections.gallery_section(title, what, self.failures),
            *sections.faults_section(faults_title, sides, self.result.table(), more),
        ]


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


def gain_figure(result: AuditResult, name: str) -> Figure:
    fresh = result.fresh_search
    return Figure(f"{fresh.gain:+.2f}", name, interval_basis(fresh.gain_interval, "+.2f"))


def _figures(result: AuditResult) -> list[Figure]:
    fresh, clean, replayed = result.fresh_search, result.clean, result.replay["held_out"]
    cameras = {"new": result.new_camera, "old": result.old_camera}
    shown = [
        Figure(
            f"{one.change.map50_95:+.2f}",
            f"mAP50-95 on the {name} camera",
            interval_basis(one.change.map50_95_interval, "+.2f"),
        )
        for name, one in cameras.items()
        if one and one.change.map50_95 is not None
    ]
    images = several(result.images or 0, "image")
    change = f"a change of {fresh.change}"
    shown += [
        Figure(
            f"{fresh.old.robustness:.2f} → {fresh.new.robustness:.2f}",
            "robustness, from 0 to 1",
            change,
        ),
        Figure(
            f"{fresh.old.clean_correct} → {fresh.new.clean_correct}",
            "right when clean",
            f"of {clean.objects} on {images}: {clean.lost} lost, {clean.gained} gained",
        ),
    ]
    if (false := result.false_detections) and (caused := result.spurious):
        basis = f"on clean images; {caused.old} → {caused.new} under faults"
        shown.append(Figure(f"{false.old} → {false.new}", "false detections", basis))
    unfixed = f"{replayed.reopened} reopened, {replayed.still_failing} still fail"
    return [
        *shown,
        Figure(f"{replayed.fixed} of {replayed.failures}", "old failures fixed", unfixed),
        Figure(str(result.new_failures), "new failures", "that the old model withstands"),
    ][:_MOST_FIGURES]
