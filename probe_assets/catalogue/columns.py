"""The columns of a failure catalogue, and of the tables stored beside it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.execution.unit import Tables
from probe_assets.faults.patch import PARAMETERS
from probe_assets.faults.stored import fault_name

Columns = Mapping[str, str]

CLEAN_FAILURES, CLEAN_SPURIOUS = "clean_failures", "clean_spurious"
"""The tables of what is wrong with no fault. Their rows have a catalogue's columns."""
FINDINGS = (CLEAN_FAILURES, CLEAN_SPURIOUS, "failures", "spurious")

OBJECT_KEY = ["image", "object"]
FAULT_KEY = [*OBJECT_KEY, "fault"]
IMAGE = {"image": "str", "image_sha256": "str", "group": "str"}
_BOX = dict.fromkeys(BOX_COLUMNS, "float64")
OBJECT = {**IMAGE, "object": "int64", "true_class": "str", **_BOX}
_FINDING = {
    "verdict": "str",
    "budget": "float64",
    "severity": "float64",
    "kind": "str",
    "description": "str",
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
    """Everyday faults by severity, then patches by budget."""
    return findings.sort_values(["severity", "budget", "id"], ignore_index=True)


def with_fault_and_size(findings: pd.DataFrame) -> pd.DataFrame:
    """`size` is a patch's budget or an everyday fault's severity, so it compares within a fault."""
    size = findings["budget"].fillna(findings["severity"])
    return findings.assign(fault=findings["kind"].map(fault_name).astype("str"), size=size)


def count_by_fault(findings: pd.DataFrame) -> dict[str, int]:
    return dict(Counter(map(fault_name, findings["kind"])).most_common())
