"""What the gate compares: for each check, the baseline's and the candidate's values, paired."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.analysis.metamorphic import share_kept, share_matching
from probe_assets.catalogue.columns import FAULT_KEY, OBJECT_KEY
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.patch import PATCH

COLUMNS = ["check", "class", "fault", "image", "group", "object", "id", "baseline", "candidate"]
"""`class` and `fault` are missing in an overall check; `id` names the candidate's failure."""


@dataclass(frozen=True)
class Measurements:
    """One model's tables."""

    images: pd.DataFrame
    """Every held-out image, empty frames included."""
    clean: pd.DataFrame
    spurious: pd.DataFrame
    searched: pd.DataFrame
    """A row for each object and fault."""
    failures: pd.DataFrame
    trials: pd.DataFrame
    kept: pd.DataFrame
    violations: pd.DataFrame
    replays: pd.DataFrame


def pair_measurements(
    baseline: Measurements, candidate: Measurements, classes: Sequence[str]
) -> pd.DataFrame:
    pairs = {
        "clean": _by_object(_right(baseline.clean), _right(candidate.clean)),
        "spurious": _spurious(baseline, candidate, classes),
        "search": _by_object(_under_patch(baseline), _under_patch(candidate)),
        "everyday": _everyday(baseline, candidate),
        "metamorphic": _metamorphic(baseline, candidate),
        "fixed": _once_fixed(baseline.replays, candidate.replays),
    }
    tables = [rows.assign(check=check).reindex(columns=COLUMNS) for check, rows in pairs.items()]
    return pd.concat(tables, ignore_index=True).astype({"baseline": float, "candidate": float})


def _right(clean: pd.DataFrame) -> pd.DataFrame:
    return clean.assign(value=(clean["verdict"] == Verdict.CORRECT).astype(float))


def _under_patch(model: Measurements) -> pd.DataFrame:
    rows = model.searched[model.searched["fault"] == PATCH]
    return rows.assign(value=rows["robustness"]).drop(columns="fault")


def _everyday(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    """Also by fault, or a loss under one would be lost in the mean of fourteen."""
    old, new = (
        model.searched[model.searched["fault"] != PATCH].rename(columns={"hold_rate": "value"})
        for model in (baseline, candidate)
    )
    rows = _paired(old, new, key=FAULT_KEY)
    return pd.concat([_overall_and_by_class(rows.drop(columns="fault")), rows])


def _by_object(baseline: pd.DataFrame, candidate: pd.DataFrame) -> pd.DataFrame:
    return _overall_and_by_class(_paired(baseline, candidate, key=OBJECT_KEY))


def _paired(baseline: pd.DataFrame, candidate: pd.DataFrame, *, key: list[str]) -> pd.DataFrame:
    """The baseline decides what is in scope: a candidate that lacks a class has lost it."""
    rows = baseline.drop(columns="id").rename(columns={"value": "baseline"})
    rows = rows.merge(candidate[[*key, "id", "value"]], how="left", on=key)
    return rows.assign(candidate=rows["value"].fillna(0))


def _once_fixed(baseline: pd.DataFrame, candidate: pd.DataFrame) -> pd.DataFrame:
    rows = baseline.assign(baseline=1.0, candidate=candidate["replay_verdict"] == Verdict.CORRECT)
    return _overall_and_by_class(rows[rows["replay_verdict"] == Verdict.CORRECT])


def _overall_and_by_class(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([rows, rows.rename(columns={"true_class": "class"})])


def _spurious(
    baseline: Measurements, candidate: Measurements, classes: Sequence[str]
) -> pd.DataFrame:
    def counts(name: str | None) -> pd.DataFrame:
        rows = baseline.images.assign(**{"class": name})
        for side, model in (("baseline", baseline), ("candidate", candidate)):
            found = model.spurious
            found = found if name is None else found[found["detected_class"] == name]
            rows[side] = rows["image"].map(found["image"].value_counts()).fillna(0)
        return rows

    return pd.concat(map(counts, [None, *classes]))


def _metamorphic(baseline: Measurements, candidate: Measurements) -> pd.DataFrame:
    """Only where both detect something when clean, or a blind model would look robust."""
    if baseline.kept.empty or candidate.kept.empty:
        return pd.DataFrame()
    views = (
        [share_matching(model.trials) for model in (baseline, candidate)],
        [share_kept(model.kept, ["image", "group", "class"]) for model in (baseline, candidate)],
    )
    return pd.concat(
        pd.concat(sides, axis=1, keys=["baseline", "candidate"]).dropna().reset_index()
        for sides in views
    )
