"""The page of `probe drift`: has it drifted, why, which boxes are wrong, and what to label."""

from itertools import chain, zip_longest

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats, Image
from probe_assets.core.phrases import percent, two_places
from probe_assets.datasets.dataset import Sample
from probe_assets.drift.assessment import Assessment, Observed
from probe_assets.drift.causes import SCALE, UNITS, Cause
from probe_assets.drift.measures import LOOKS
from probe_assets.drift.painting import with_causes
from probe_assets.drift.result import ANSWERS, DriftResult
from probe_assets.drift.views import View
from probe_assets.report.briefing import Exhibit, Figure
from probe_assets.report.cards import Panel, boxed_picture
from probe_assets.report.page import PictureRow, Section, Status, Table, write_page
from probe_assets.storage.results import ResultWriter

_TYPICAL, _SUSPECTS, _MOST_TO_LABEL, _MOST_SHIFTS = 6, 12, 28, 10


def write_drift_page(
    writer: ResultWriter, result: DriftResult, assessment: Assessment | None = None
) -> None:
    if assessment is None or result.new_data is None:
        write_page(writer, result, f"A monitor for {result.model.name}", [_envelope(result)])
        return
    old, new = _typical(assessment.reference), _typical(assessment.new)
    suspects = {is_detected: _suspects(assessment, is_detected) for is_detected in (True, False)}
    panels = [boxed_picture(old[0], "held out"), boxed_picture(new[0], "new")]
    exhibit = Exhibit(
        "Old and new, side by side",
        panels + (suspects[True] or suspects[False])[:1],
        result.why() or "A typical frame of each.",
    )
    sections = [
        _changes(result),
        _causes(result, assessment, old, new),
        Section(
            "Suspect boxes",
            "The model saw each frame again, a fifth smaller. These boxes are in only one of the "
            "two views. They are likely failures, but no label confirms them.",
            rows=[
                PictureRow(title, suspects[is_detected])
                for is_detected, title in ((True, "False or misplaced"), (False, "Perhaps missed"))
                if suspects[is_detected]
            ],
        ),
        _to_label(result, assessment.new),
        _envelope(result),
    ]
    title = f"Drift of {result.model.name} on {result.new_data.name}"
    write_page(writer, result, title, sections, _figures(result), exhibit)


def _figures(result: DriftResult) -> list[Figure]:
    assert result.overall
    old, new = result.overall.reference, result.overall.new
    held_out = sum(one.held_out for one in result.to_label)
    cause = result.causes[0] if result.causes else None
    return [
        Figure(
            ANSWERS[result.looks_different],
            "Looks different",
            f"{result.scenes} scenes against {result.reference_scenes}",
        ),
        Figure(
            ANSWERS[result.less_reliable],
            "Less reliable",
            f"confidence {two_places(old.confidence)} → {two_places(new.confidence)}",
        ),
        Figure(
            cause.name.replace("_", " ") if cause else "none",
            "Strongest cause",
            cause.description if cause else "of the camera's faults",
        ),
        Figure(
            f"{result.suspects:,}",
            "Suspect boxes",
            f"unsteady: {percent(old.disagreement)} → {percent(new.disagreement)}",
        ),
        Figure(
            str(len(result.to_label) - held_out),
            "Frames to label",
            f"and {held_out} to measure with",
        ),
    ]


def _changes(result: DriftResult) -> Section:
    shifts = [
        (one.description, one.class_name or "all", f"{abs(one.deviations):.1f}")
        for one in result.shifts[:_MOST_SHIFTS]
    ]
    tables = [Table(*by_class)] if (by_class := result.table()) else []
    tables += [Table(("change", "class", "standard deviations"), shifts)] if shifts else []
    how = (
        "Each figure goes from the held-out images to the new frames. A box is unsteady if a "
        "second view of its frame lacks it. The largest changes that chance does not explain are "
        "given in standard deviations among the held-out scenes."
    )
    return Section("What changed", how, tables=tables)


def _causes(
    result: DriftResult, assessment: Assessment, old: list[Image], new: list[Image]
) -> Section:
    rows = {"Held-out images": old}
    if result.causes:
        rng, long_side = np.random.default_rng(0), assessment.new.measurer.long_side
        view = View(next((one.amount for one in result.causes if one.name == SCALE), 1))
        rows["The same, with these causes painted on"] = [
            with_causes(view.of(image), result.causes, long_side, rng) for image in old
        ]
    rows["New frames"] = new
    causes = [(one.description, *_against_envelope(one)) for one in result.causes]
    return Section(
        "Causes",
        "These faults, painted on the held-out images, bring them closest to the new frames.",
        lines=[result.why() or "No change in the frames' looks is shown."],
        tables=[Table(("cause", "envelope", "the model holds"), causes, True)] if causes else [],
        rows=[
            PictureRow(title, [boxed_picture(image, "") for image in images])
            for title, images in rows.items()
        ],
    )


def _against_envelope(cause: Cause) -> tuple[Status, str]:
    if cause.envelope is None:
        return Status("unknown", "unknown"), "too few objects to tell"
    status = Status("outside", "bad") if cause.outside_envelope else Status("inside", "good")
    return status, _span(cause.name, cause.envelope)


def _envelope(result: DriftResult) -> Section:
    rows = [(name.replace("_", " "), _span(name, span)) for name, span in result.envelope.items()]
    return Section(
        "Operating envelope",
        "The amounts of each fault under which 95% of the objects that the model gets firmly right "
        "stay right, on some of the held-out images.",
        tables=[Table(("fault", "the model holds"), rows, True)] if rows else [],
        lines=[] if rows else ["The model gets too few labelled objects right to measure it."],
    )


def _span(name: str, span: tuple[float, float]) -> str:
    if span[0] == span[1]:
        return "not even under the mildest that was tried"
    return f"from {span[0]:.3g} to {span[1]:.3g} ({UNITS[name]})"


def _to_label(result: DriftResult, new: Observed) -> Section:
    rows, samples = [], {sample.name: sample for sample in new.samples}
    for held_out, title in ((False, "To train on"), (True, "Held out, to measure with")):
        pictures = [
            boxed_picture(samples[one.image].read_image(), f"risk {one.risk:.1f}", one.image)
            for one in [one for one in result.to_label if one.held_out == held_out][:_MOST_TO_LABEL]
        ]
        rows += [PictureRow(title, pictures)] if pictures else []
    how = (
        "All are drawn at random, scene by scene, and those to train on cover every class. A "
        "frame's risk is about how many errors the model makes in it."
    )
    return Section("Frames to label", how, rows=rows)


def _typical(frames: Observed) -> list[Image]:
    """Those whose looks rank nearest the middle."""
    ranks = frames.values[:, : len(LOOKS)].argsort(axis=0).argsort(axis=0)
    order = abs(ranks - ranks.mean()).sum(axis=1).argsort()
    return [frames.samples[row].read_image() for row in order[:_TYPICAL]]


def _suspects(assessment: Assessment, is_detected: bool) -> list[Panel]:
    """The surest boxes that the other view lacks. Classes take turns, each with one box a scene."""
    by_class: dict[float, dict[str, tuple[Sample, Floats]]] = {}
    candidates = [
        (sample, box)
        for sample, rated in zip(assessment.new.samples, assessment.new.rated, strict=True)
        for box in rated.boxes[rated.are_suspect & (rated.is_detected == is_detected)]
    ]
    for sample, box in sorted(candidates, key=lambda one: -one[1][CONFIDENCE]):
        by_class.setdefault(box[CLASS], {}).setdefault(sample.group, (sample, box))
    turns = zip_longest(*(scenes.values() for scenes in by_class.values()))
    return [
        boxed_picture(
            sample.read_image(),
            f"{'suspect' if is_detected else 'missed?'} {assessment.names[int(box[CLASS])]} "
            f"{box[CONFIDENCE]:.2f}",
            found=box[None],
            focus=box,
        )
        for sample, box in [*filter(None, chain(*turns))][:_SUSPECTS]
    ]
