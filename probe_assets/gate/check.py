"""What a check is: a value for each model on each object or image, and the failures behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.datasets.dataset import Sample
from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.comparison import Comparison

Step = Callable[[Comparison, Sequence[Sample]], pd.DataFrame]


@dataclass(frozen=True)
class Check:
    title: str
    measure: str
    images: Callable[[Comparison], Sequence[Sample]]
    """All that it may use, in the order in which they are added."""
    pair: Step
    """Rows with a `baseline` and a `candidate`: overall, and again with a `class` or a `fault`.

    A row that stands for several objects holds their sums, and their number as its `weight`.
    """
    failures: Step
    """The candidate's rows that the result can name."""
    failure_key: tuple[str, ...] = ("id",)
    """The columns that lead from a pair to those rows."""
    most_explained: int | None = None
    """How many of the worst images `failures` is asked about, where that is new work."""
    one_failure: float = 1.0
    """The most that a pair loses by one failure."""
    is_sequential: bool = True
    """Otherwise it is cheap enough to take all images at once, and every test set too."""
    more_is_worse: bool = False
    is_optional: bool = False
    applies: Callable[[ChosenFaults], bool] = lambda _: True


def within_effort(comparison: Comparison) -> Sequence[Sample]:
    return comparison.in_order[: comparison.settings.gate.images]


def pair_values(
    baseline: pd.DataFrame, candidate: pd.DataFrame, column: str, key: list[str] = OBJECT_KEY
) -> pd.DataFrame:
    """The baseline decides what is in scope: a candidate that lacks a class has lost it."""
    rows = baseline.drop(columns="id", errors="ignore").rename(columns={column: "baseline"})
    rows = rows.merge(candidate.filter([*key, "id", column]), how="left", on=key)
    return rows.assign(candidate=rows[column].fillna(0))


def overall_and_by_class(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.drop(columns="fault", errors="ignore")
    return pd.concat([rows, rows.rename(columns={"true_class": "class"})])
