"""What a check is: a value for each model on each object or image, and the failures behind it."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.faults.registry import ChosenFaults
from probe_assets.gate.measuring import Measurements


@dataclass(frozen=True)
class Check:
    measure: str
    pair: Callable[[Measurements, Measurements], pd.DataFrame]
    """Rows with a `baseline` and a `candidate`: overall, and again with a `class` or a `fault`."""
    failures: Callable[[Measurements], pd.DataFrame]
    """A model's rows that a red gate can name."""
    failure_key: str = "id"
    """The column that leads from a pair to those rows."""
    more_is_worse: bool = False
    is_optional: bool = False
    applies: Callable[[ChosenFaults], bool] = lambda _: True


def pair_values(
    baseline: pd.DataFrame, candidate: pd.DataFrame, column: str, key: list[str] = OBJECT_KEY
) -> pd.DataFrame:
    """The baseline decides what is in scope: a candidate that lacks a class has lost it."""
    rows = baseline.drop(columns="id").rename(columns={column: "baseline"})
    rows = rows.merge(candidate[[*key, "id", column]], how="left", on=key)
    return rows.assign(candidate=rows[column].fillna(0))


def overall_and_by_class(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.drop(columns="fault", errors="ignore")
    return pd.concat([rows, rows.rename(columns={"true_class": "class"})])
