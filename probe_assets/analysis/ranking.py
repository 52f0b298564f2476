"""Which failures matter most, which are near-copies of one another, and each in a sentence."""

import json
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from probe_assets.analysis.audit import FIXED
from probe_assets.catalogue.failure import (
    NO_CHANGE,
    StoredRow,
    class_of,
    describe_faults,
    faults_of,
)
from probe_assets.core.arrays import Floats, Integers
from probe_assets.core.boxes import areas, pairwise_iou
from probe_assets.core.verdicts import SAME_OBJECT_IOU, SPURIOUS, Verdict
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.faults.scenarios.transformations import TRANSFORMATION
from probe_assets.storage.records import Record

MEANINGS: dict[str, str] = {
    Verdict.MISSED: "no confident box overlaps it enough",
    Verdict.MISCLASSIFIED: "it is taken for another class",
    SPURIOUS: "the box matches no object",
    Verdict.AMBIGUOUS: "it is found as two classes at once",
    Verdict.MISLOCALIZED: "its box is out of place",
}
BY_CONSEQUENCE = (*MEANINGS, Verdict.CORRECT)


class NamedFailure(Record):
    """A row of one of the result's tables. `probe replay` takes its id."""

    id: str
    image: str
    class_name: str = Field(validation_alias="true_class", serialization_alias="true_class")
    verdict: str
    """Of two models, the newer one's if that is wrong."""
    description: str = NO_CHANGE

    @classmethod
    def of(cls, row: StoredRow) -> Self:
        now, name = row.get("new_verdict"), class_of(row)
        return cls(
            id=row["id"],
            image=row["image"],
            class_name=name,
            verdict=now if now in MEANINGS else row["verdict"],
            description=describe_faults(faults_of(row), name, row["verdict"]),
        )

    @property
    def sentence(self) -> str:
        is_clean = self.description == NO_CHANGE
        cause = "with no fault at all" if is_clean else f"under {self.description}"
        if self.verdict == SPURIOUS:
            return f"The model finds one {self.class_name} too many {cause}."
        meaning = f": {MEANINGS[self.verdict]}" if self.verdict in MEANINGS else ""
        return f"The {self.class_name} is {self.verdict} {cause}{meaning}."


def worst_of(failures: pd.DataFrame) -> NamedFailure | None:
    if failures.empty:
        return None
    return NamedFailure.of(worst_first(failures).iloc[0].to_dict())


def worst_first(failures: pd.DataFrame) -> pd.DataFrame:
    """By consequence, then by mildness. Of two models, it is the newer one's verdict that counts.

    Any fault tips a borderline object over, so its mildest one shows little and comes later. So
    do the other objects that one fault costs in one frame, which would crowd out the rest. Of
    equals, the largest leads, and not a sliver at the frame's edge.
    """
    rows = failures.reset_index(drop=True)
    optional = rows.reindex(columns=["new_verdict", "status", "borderline"])
    keys = pd.DataFrame(
        {
            "now": _consequence(optional["new_verdict"].astype(object).fillna(rows["verdict"])),
            "is_fixed": optional["status"] == FIXED,
            "when_found": _consequence(rows["verdict"]),
            "is_borderline": optional["borderline"].isin([True]),
            "mildness": mildness(rows),
            "smallness": -areas(rows[BOX_COLUMNS].to_numpy(np.float64)),
        }
    )
    keys.loc[keys["now"] < BY_CONSEQUENCE.index(Verdict.CORRECT), "when_found"] = 0
    keys = keys.sort_values([*keys], kind="stable")
    in_frame = keys.drop(columns=["mildness", "smallness"]).join(rows[["image", "perturbation"]])
    keys.insert(len(keys.columns) - 2, "is_repeat", in_frame.duplicated())
    return rows.loc[keys.sort_values([*keys], kind="stable").index].reset_index(drop=True)


def mildness(failures: pd.DataFrame) -> Floats:
    """Only an order: no fault, then everyday faults, then patches, then transformations."""
    levels = [
        2 + json.loads(stored)["level"] if kind == TRANSFORMATION else np.nan
        for kind, stored in zip(failures["kind"], failures["perturbation"], strict=True)
    ]
    of_patch = (1 + failures["budget"]).where(failures["budget"] != 0, 0)
    order = failures["severity"].fillna(of_patch).fillna(pd.Series(levels, failures.index, float))
    return order.fillna(0).to_numpy(np.float64)


def near_copies(failures: pd.DataFrame) -> Integers:
    """A number for each row, shared by those of one class at one place in one group of images."""
    numbers = np.zeros(len(failures), np.int64)
    classes = failures["true_class" if "true_class" in failures else "detected_class"]
    boxes, taken = failures[BOX_COLUMNS].to_numpy(np.float64), 0
    for positions in failures.groupby([failures["group"], classes]).indices.values():
        left = np.asarray(positions)
        while len(left):
            is_copy = pairwise_iou(boxes[left[:1]], boxes[left])[0] >= SAME_OBJECT_IOU
            is_copy[0] = True
            numbers[left[is_copy]], taken, left = taken, taken + 1, left[~is_copy]
    return numbers


def one_a_place(findings: pd.DataFrame) -> pd.DataFrame:
    """In one image, what several faults conjure at one place counts once."""
    _, firsts = np.unique(near_copies(findings.assign(group=findings["image"])), return_index=True)
    return findings.iloc[np.sort(firsts)]


def _consequence(verdicts: "pd.Series[str]") -> "pd.Series[float]":
    places = {str(verdict): place for place, verdict in enumerate(BY_CONSEQUENCE)}
    return verdicts.map(places).fillna(len(places)).astype(float)
