"""What a new model did to an old one's failures. Replay flatters, so a fresh search leads."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import computed_field

from probe_assets.analysis.robustness import FaultScores, Scores, score_fault, score_objects
from probe_assets.analysis.strengths import severity_within
from probe_assets.catalogue.columns import FAULT_KEY, OBJECT, with_fault_and_size
from probe_assets.catalogue.failure import faults_of
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.phrases import with_interval
from probe_assets.core.verdicts import Verdict
from probe_assets.datasets.dataset import Sample
from probe_assets.evaluation.intervals import direction_of, mean_interval
from probe_assets.faults.everyday import EverydayFault
from probe_assets.faults.patch import PATCH
from probe_assets.faults.space import FaultSpace
from probe_assets.storage.records import Interval, Record

FIXED, REOPENED, STILL_FAILING, NEW = "fixed", "reopened", "still_failing", "new"
RETIRED = "retired"
REOPENING = "reopening"
"""The table of the new model's failures that reopened an old one."""
SIDES = ("old", "new")
SCORES = ("robustness_old", "robustness_new")
NEARBY_SIZE = 2.0
"""A failure is reopened if its fault breaks the object again within this multiple of its size."""


class Statuses(Record):
    """What became of some failures that were replayed on the new model."""

    failures: int
    fixed: int = 0
    reopened: int = 0
    still_failing: int = 0
    retired: int = 0
    out_of_scope: int = 0


class Gain(Record):
    gain: float
    gain_interval: Interval

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finding(self) -> str:
        return direction_of(self.gain_interval)

    @property
    def change(self) -> str:
        return with_interval(self.gain, self.gain_interval, "+.2f")


class Comparison(Gain):
    old: Scores
    new: Scores


class FaultComparison(Gain):
    old: FaultScores
    new: FaultScores
    hold_gain: float | None = None
    hold_gain_interval: Interval = None
    replay: Statuses
    new_failures: int


class Counts(Record):
    old: int
    new: int
    fall_interval: Interval
    """Of the old count less the new one, per image."""


class CleanChange(Record):
    objects: int
    lost: int
    gained: int


def with_statuses(
    replayed: pd.DataFrame, new_by_fault: pd.DataFrame, searched: Sequence[FaultSpace]
) -> pd.DataFrame:
    """Label old failures that were replayed on the new model.

    A severity is a share of a limit, and they may have been found under other limits.
    """
    afresh = new_by_fault.set_index(FAULT_KEY)[["breaking_size", "id"]].rename(
        columns={"id": "afresh"}
    )
    joined = with_fault_and_size(replayed).join(afresh, on=FAULT_KEY)
    for space in searched:
        for position, row in joined[joined["fault"] == space.name].to_dict("index").items():
            (fault,) = faults_of(row)
            assert isinstance(fault, EverydayFault)
            joined.at[position, "size"] = severity_within(space, fault)
    status = np.select(
        [
            replayed["replay_verdict"] == OUT_OF_SCOPE,
            replayed["replay_verdict"] != Verdict.CORRECT,
            joined["breaking_size"] <= NEARBY_SIZE * joined["size"],
        ],
        [OUT_OF_SCOPE, STILL_FAILING, REOPENED],
        default=FIXED,
    )
    return replayed.assign(status=status, reopened_by=joined["afresh"].where(status == REOPENED))


def new_failures(replayed_on_old: pd.DataFrame) -> pd.DataFrame:
    """The new model's failures that the old model withstands; the others it inherited."""
    withstood = replayed_on_old[replayed_on_old["replay_verdict"] == Verdict.CORRECT]
    return withstood.assign(origin="held_out", status=NEW)


def count_statuses(failures: pd.DataFrame) -> Statuses:
    return Statuses(failures=len(failures), **Counter(failures["status"]))


def pair_objects(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The objects in both models' scope, with `_old` and `_new` columns for what may differ."""
    shared = [column for column in old.columns if column in (*OBJECT, "fault", "size")]
    return old.merge(new, on=shared, suffixes=("_old", "_new"))


def one_side(paired: pd.DataFrame, side: str) -> pd.DataFrame:
    return paired.rename(columns=lambda column: column.removesuffix(f"_{side}"))


def compare_fresh_searches(paired: pd.DataFrame) -> Comparison:
    old, new = (score_objects(one_side(paired, side)) for side in SIDES)
    gain, interval = _change(paired, "robustness")
    return Comparison(old=old, new=new, gain=gain, gain_interval=interval)


def compare_fault(paired: pd.DataFrame, failures: pd.DataFrame, faults: int) -> FaultComparison:
    """From one fault's rows of two searches' paired `by_fault`, and the audit's failures.

    The intervals of the gains under all the `faults` hold together.
    """
    name, held_out = paired["fault"].iloc[0], failures[failures["origin"] == "held_out"]
    own = held_out[with_fault_and_size(held_out)["fault"] == name]
    gain, interval = _change(paired, "robustness", faults)
    hold_gain, hold_interval = (None, None) if name == PATCH else _change(paired, "hold_rate")
    return FaultComparison(
        old=score_fault(one_side(paired, "old")),
        new=score_fault(one_side(paired, "new")),
        gain=gain,
        gain_interval=interval,
        hold_gain=hold_gain,
        hold_gain_interval=hold_interval,
        replay=count_statuses(own[own["status"] != NEW]),
        new_failures=(own["status"] == NEW).sum(),
    )


def compare_clean_images(paired: pd.DataFrame) -> CleanChange:
    was, now = (paired[f"clean_verdict_{side}"] == Verdict.CORRECT for side in SIDES)
    return CleanChange(objects=len(paired), lost=(was & ~now).sum(), gained=(~was & now).sum())


def compare_counts(old: pd.DataFrame, new: pd.DataFrame, samples: Sequence[Sample]) -> Counts:
    """Of the rows that two models have on the same images."""
    names = [sample.name for sample in samples]
    was, now = (rows["image"].value_counts().reindex(names, fill_value=0) for rows in (old, new))
    interval = mean_interval(was - now, [sample.group for sample in samples])
    return Counts(old=len(old), new=len(new), fall_interval=interval)


def _change(paired: pd.DataFrame, column: str, among: int = 1) -> tuple[float, Interval]:
    gains = (paired[f"{column}_new"] - paired[f"{column}_old"]).to_numpy()
    interval = mean_interval(gains, paired["group"], among)
    return float(gains.mean()), interval and (max(interval[0], -1), min(interval[1], 1))
