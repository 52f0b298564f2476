"""The columns of a failure catalogue, and of the tables stored beside it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.execution.unit import Tables
from probe_assets.faults.patch import PARAMETERS

Columns = Mapping[str, str]

OBJECT_KEY = ["image", "object"]
IMAGE = {"image": "str", "image_sha256": "str", "group": "str"}
_BOX = dict.fromkeys(BOX_COLUMNS, "float64")
OBJECT = {**IMAGE, "object": "int64", "true_class": "str", **_BOX}
_FINDING = {
    "verdict": "str",
    "budget": "float64",
    "kind": "str",
    "perturbation": "str",
    **dict.fromkeys(PARAMETERS, "float64"),
    "confidence": "float64",
    "detections": "str",
    "clean_detections": "str",
}
FAILURES = {"id": "str", **OBJECT, **_FINDING, "iou": "float64", "labelled": "bool"}
SPURIOUS = {"id": "str", **IMAGE, "detected_class": "str", **_BOX, **_FINDING}


COMPARED = [
    *(column for column in FAILURES if column not in ("detections", "confidence", "iou")),
    *(f"{side}_{column}" for column in ("verdict", "detections") for side in ("old", "new")),
]
"""Of a failure that two models were shown, in an audit or at the gate."""


def gather(
    samples: Sequence[Sample], results: Iterable[Tables], name: str, columns: Columns | None = None
) -> pd.DataFrame:
    """One table from many units. With `columns`, even an empty one has its columns and types."""
    rows: list[dict[str, Any]] = [
        {"image": sample.name, "image_sha256": sample.sha256, "group": sample.group, **row}
        for sample, tables in zip(samples, results, strict=True)
        for row in tables.get(name, [])
    ]
    if columns is None:
        return pd.DataFrame(rows)
    return pd.DataFrame(rows, columns=list(columns)).astype(dict(columns))


def smallest_first(findings: pd.DataFrame) -> pd.DataFrame:
    return findings.sort_values(["budget", "id"], ignore_index=True)


def with_breaking_budgets(objects: pd.DataFrame, failures: pd.DataFrame) -> pd.DataFrame:
    """Zero for an object that is wrong on the clean image; infinite for one that never broke."""
    smallest = failures.groupby(OBJECT_KEY)["budget"].min().rename("breaking_budget")
    joined = objects.join(smallest, on=OBJECT_KEY)
    is_right = joined["clean_verdict"] == Verdict.CORRECT
    return joined.assign(
        breaking_budget=joined["breaking_budget"].fillna(np.inf).where(is_right, 0)
    )
