"""The sections that pages are made of, each with one sentence on how to read it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from probe_assets.analysis.slices import DIMENSIONS, Slice, weak_slices
from probe_assets.analysis.stability import LEVELS, RELATIONS
from probe_assets.core.arrays import Floats
from probe_assets.core.phrases import Summary, listed, percent, two_places
from probe_assets.report import plots
from probe_assets.report.cards import MEANINGS
from probe_assets.report.fault_sections import table_by_fault
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import Section, Table
from probe_assets.report.search_sentences import slice_name

WORST_FIRST = "Missed objects and wrong classes come first, and then the mildest fault."
SLICES = "Weak slices"
_MOST_SLICES = 5
_DIMENSIONS = {name: name for name in DIMENSIONS} | {
    "column": "place across the frame",
    "row": "place down the frame",
}
_SCORE_COLUMNS = {
    "objects": "objects",
    "clean_correct": "right when clean",
    "borderline": "of those, borderline",
    "broken": "broken",
    "median_breaking_budget": "median patch budget",
}


def scores_table(label: str, scores: Mapping[str, Summary]) -> Table:
    columns = {
        key: title
        for key, title in _SCORE_COLUMNS.items()
        if any(score.get(key) is not None for score in scores.values())
    }
    rows = [
        [name, *map(score.get, columns), *map(two_places, (score["robustness"], interval))]
        for name, score in scores.items()
        for interval in [score["robustness_interval"]]
    ]
    return Table([label, *columns.values(), "robustness score", "95% interval"], rows)


def slices_section(slices: Sequence[Slice], measure: str) -> list[Section]:
    """Those that are weak, and after them the nearest to it."""
    how = (
        f"The {measure}, by class, size, place in the frame, brightness and group of images. A "
        "slice is weak when it scores below the other objects by more than chance, so that the "
        "whole interval of the difference is below zero. The intervals allow for objects that "
        "share a scene, and for the number of slices. Two slices may hold the same objects."
    )
    weak, compared = weak_slices(slices), {one["dimension"] for one in slices}
    lines = [f"Weak beyond chance: {len(weak) or 'none'} of {len(slices)} slices."] * bool(slices)
    if left_out := dict.fromkeys(_DIMENSIONS[name] for name in DIMENSIONS if name not in compared):
        lines.append(f"There are too few groups of images to compare by {listed([*left_out], 6)}.")
    below = [
        one
        for one in slices
        if one in weak or (one["mean"] < one["rest"] and one["dimension"] != "group")
    ]
    rows = [
        [
            slice_name(one),
            "weak" if one in weak else "may be chance",
            one["objects"],
            one["groups"],
            two_places(one["mean"]),
            two_places(one["rest"]),
            two_places(one["interval"]),
        ]
        for one in below[: max(len(weak), _MOST_SLICES)]
    ]
    header = [
        "slice",
        "finding",
        "objects",
        "groups",
        "its score",
        "the others' score",
        "interval of the difference",
    ]
    return [Section(SLICES, how, lines=lines, tables=[Table(header, rows)] if rows else [])]


def hold_section(curves: Mapping[str, pd.DataFrame], scores: Mapping[str, Summary]) -> Section:
    table = scores_table("model", scores)
    if not (curves := {name: curve for name, curve in curves.items() if len(curve)}):
        return Section(
            "How easily it breaks", "The score is the mean over the faults.", tables=[table]
        )
    return Section(
        "How easily it breaks",
        "Each curve is the share of objects that no patch of up to that budget broke, with its 95% "
        "band: higher and further right is better. The area beneath is the patch's robustness, "
        "and the score is the mean over all faults that were searched for.",
        plots=[plots.hold_curves(curves)],
        tables=[table],
    )


def where_section(summary: Summary, title: str = "Where it breaks") -> Section:
    return Section(
        title,
        "A borderline object was already close to a threshold on the clean image: check its label "
        "before you blame the model.",
        plots=[plots.failure_types(summary["failures_by_type"])],
        tables=[
            scores_table("class", summary["by_class"]),
            scores_table("size", summary["by_size"]),
        ],
    )


def gallery_section(title: str, what: str, gallery: Gallery) -> list[Section]:
    if not gallery.cards:
        return []
    verdicts = {card.tags["verdict"] for card in gallery.cards}
    key = [f"{name.capitalize()}: {said}." for name, said in MEANINGS.items() if name in verdicts]
    return [Section(title, " ".join([what, gallery.legend, *key]), gallery=gallery)]


def stability_section(summaries: Mapping[str, Summary], title: str = "Stability") -> Section:
    rows = [
        [name, relation, one["total"], one["non_failing"]]
        + [one[relation][level] for level in LEVELS]
        + [percent(one[relation]["violation_rate"])]
        for name, one in summaries.items()
        for relation in RELATIONS
    ]
    return Section(
        title,
        "How far confidence and IoU drift under patches that cause no failure; moderate and large "
        "drifts are violations.",
        plots=[plots.stability_levels(summaries)],
        tables=[Table(["", "relation", "total", "non-failing", *LEVELS, "violations"], rows)],
    )


def rate_matrix(cells: pd.DataFrame, column: str) -> pd.DataFrame:
    matrix = cells.pivot(index="target", columns="source", values=column)
    return matrix.reindex(index=cells["target"].unique(), columns=cells["source"].unique())


def frame_table(frame: pd.DataFrame) -> Table:
    header = [column.replace("_", " ") for column in frame.columns]
    return Table(header, [list(row) for row in frame.itertuples(index=False)])


def transfer_section(summary: Summary) -> Section:
    cells, by_fault = pd.DataFrame(summary["cells"]), table_by_fault(summary)
    return Section(
        "Transfer",
        "The share of the column's failures that also break the row, among the objects that the "
        "row knows and gets right when clean.",
        plots=[plots.transfer_heat_map({"": rate_matrix(cells, "rate")})],
        tables=[frame_table(cells), *([by_fault] if by_fault else [])],
    )


def scenario_sections(summary: Summary, draws: Floats, objects: pd.DataFrame) -> list[Section]:
    first_lost = objects.groupby("transformation")["first_lost_level"]
    precision: Mapping[str, Any] = summary.get("map50_by_transformation", {})
    kept = {name: two_places(share) for name, share in summary["by_class"].items()}
    lost, shares = first_lost.count().to_dict(), summary["by_transformation"]
    rows = [
        [
            name,
            lost.get(name, 0),
            first_lost.median().get(name),
            *map(two_places, (shares[name], precision.get(name))),
        ]
        for name in sorted(shares, key=lambda name: -lost.get(name, 0))
    ]
    header = ["transformation", "objects lost", "median first level", "images that match", "mAP50"]
    return [
        Section(
            "Scenarios",
            "An image matches when its detections pair one to one with the clean image's; dark "
            "cells are where they stop doing so.",
            plots=[plots.scenario_grid(summary["by_level"]), plots.robustness_draws(draws)],
            tables=[Table(header, rows)],
        ),
        Section(
            "By class",
            "The share of levels at which a clean detection is kept, over all transformations.",
            tables=[Table(["class", "kept"], [*kept.items()])],
        ),
    ]
