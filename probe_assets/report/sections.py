"""The sections that several pages share, each with a sentence on how to read it."""

from collections.abc import Mapping, Sequence

import pandas as pd

from probe_assets.analysis.ranking import MEANINGS
from probe_assets.analysis.robustness import FaultScores, Scores
from probe_assets.analysis.slices import DIMENSIONS, SLICES, Slice
from probe_assets.analysis.stability import LEVELS, Stability
from probe_assets.analysis.transfer import TransferResult
from probe_assets.core.phrases import listed, percent, two_places
from probe_assets.report import plots
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import Section, Table
from probe_assets.storage.records import TextTable

WORST_FIRST = "Missed objects and wrong classes come first, and then the mildest fault."
ROBUSTNESS = "Robustness, from 0 (fails with no fault) to 1 (never broken)"
_MOST_SLICES = 5
_PLACES = {"column": "place across the frame", "row": "place down the frame"}


def scores_table(label: str, scores: Mapping[str, Scores], is_labelled: bool = True) -> Table:
    header = [label, "objects", *["right when clean"] * is_labelled, "borderline", "broken"]
    rows = [
        [
            name,
            one.objects,
            *[one.clean_correct] * is_labelled,
            one.borderline,
            one.broken,
            *map(two_places, (one.robustness, one.robustness_interval)),
        ]
        for name, one in scores.items()
    ]
    return Table([*header, "robustness score", "95% interval"], rows)


def slices_section(slices: Sequence[Slice], measure: str) -> list[Section]:
    """Those that are weak, and after them the nearest to it."""
    how = (
        f"The {measure}, by class, size, place in the frame, brightness and group of images. A "
        "slice is weak when it scores below the other objects by more than chance, so that the "
        "whole interval of the difference is below zero. The intervals allow for objects that "
        "share a scene, and for the number of slices. Two slices may hold the same objects."
    )
    weak, compared = sum(one.is_weak for one in slices), {one.dimension for one in slices}
    lines = [f"Weak beyond chance: {weak or 'none'} of {len(slices)} slices."] * bool(slices)
    if left_out := [_PLACES.get(name, name) for name in DIMENSIONS if name not in compared]:
        lines.append(f"There are too few groups of images to compare by {listed(left_out, 6)}.")
    rows = [
        [one.title, "weak" if one.is_weak else "may be chance", one.objects, one.groups]
        + [two_places(figure) for figure in (one.mean, one.rest, one.interval)]
        for one in slices
        if one.is_weak or (one.mean < one.rest and one.dimension != "group")
    ]
    scores = ["its score", "the others' score", "interval of the difference"]
    table = Table(
        ["slice", "finding", "objects", "groups", *scores], rows[: max(weak, _MOST_SLICES)]
    )
    return [Section(SLICES, how, lines=lines, tables=[table] if rows else [])]


def faults_section(
    by_model: Mapping[str, Mapping[str, FaultScores]], table: TextTable | None, more: str
) -> list[Section]:
    how = (
        f"{ROBUSTNESS}, is the worst case: the mean severity at which a search broke an object. "
        "The hold rate is the usual case: the share of objects that hold under random faults of "
        f"severity 0.4 to 1. {more}"
    )
    return (
        [Section("Faults", how, [plots.fault_scores(by_model)], [Table(*table)])] if table else []
    )


def hold_section(
    curves: Mapping[str, pd.DataFrame], scores: Mapping[str, Scores], is_labelled: bool = True
) -> Section:
    how, drawn = "The score is the mean over all the faults that were searched for.", []
    if curves := {name: curve for name, curve in curves.items() if len(curve)}:
        how += (
            " A patch is scored by its budget: the share of the frame that it covers, times its "
            "strength as a share of the most allowed. Each curve is the share of objects that no "
            "patch of up to that budget broke, with its 95% band. The area beneath is the score."
        )
        drawn = [plots.hold_curves(curves)]
    return Section("How easily it breaks", how, drawn, [scores_table("model", scores, is_labelled)])


def gallery_section(title: str, what: str, gallery: Gallery) -> list[Section]:
    if not gallery.cards:
        return []
    verdicts = {card.tags["verdict"] for card in gallery.cards}
    key = [f"{name.capitalize()}: {said}." for name, said in MEANINGS.items() if name in verdicts]
    rest = f"Milder failures that are only in the Parquet table: {gallery.unlisted:,}."
    lines = [rest] if gallery.unlisted else []
    return [Section(title, " ".join([what, gallery.legend, *key]), gallery=gallery, lines=lines)]


def stability_section(by_name: Mapping[str, Stability], title: str = "Stability") -> Section:
    rows = [
        [name, relation, one.total, one.non_failing, *drifts.counts, percent(drifts.violation_rate)]
        for name, one in by_name.items()
        for relation, drifts in one.by_relation.items()
    ]
    return Section(
        title,
        "How far confidence and IoU drift under patches that cause no failure; moderate and large "
        "drifts are violations.",
        plots=[plots.stability_levels(by_name)],
        tables=[Table(["", "relation", "total", "non-failing", *LEVELS, "violations"], rows)],
    )


def rate_matrix(cells: pd.DataFrame, column: str) -> pd.DataFrame:
    matrix = cells.pivot(index="target", columns="source", values=column)
    return matrix.reindex(index=cells["target"].unique(), columns=cells["source"].unique())


def frame_table(frame: pd.DataFrame) -> Table:
    header = [column.replace("_", " ") for column in frame.columns]
    return Table(header, [list(row) for row in frame.itertuples(index=False)])


def transfer_section(result: TransferResult) -> Section:
    cells, by_fault = pd.DataFrame(map(dict, result.cells)), result.table()
    return Section(
        "Transfer",
        "The share of the column's failures that also break the row, among the objects that the "
        "row knows and gets right when clean.",
        plots=[plots.transfer_heat_map({"": rate_matrix(cells, "rate")})],
        tables=[frame_table(cells), *([Table(*by_fault)] if by_fault else [])],
    )
