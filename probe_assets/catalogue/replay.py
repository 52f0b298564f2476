"""Replay a catalogue's rows on a model."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.failure import StoredRow, box_of, class_of
from probe_assets.catalogue.replay_job import Replay, ReplayJob, Target
from probe_assets.core.verdicts import SPURIOUS, Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit

JUDGED = ("verdict", "detections", "clean_verdict", "clean_detections")
"""A replayed failure gains each of these, after `replay_`."""
_OF_FAILURES = {f"replay_{column}": "str" for column in JUDGED}
_OF_IMAGES = dict.fromkeys(("in_scope", "fails", "induced"), "bool")


def replay_rows(
    engine: Engine,
    model: LoadedModel,
    rows: pd.DataFrame,
    samples: Sequence[Sample],
    thresholds: Thresholds,
    own_labels_from: float | None = None,
) -> pd.DataFrame:
    """The rows, each with the outcome of its `perturbation` on its box, or else on its `image`."""
    rows = rows.reset_index(drop=True)
    by_name, units, positions = {sample.name: sample for sample in samples}, [], []
    for name, part in rows.groupby("image"):
        replays = tuple(map(_replay_of, part.to_dict("records")))
        job = ReplayJob(replays, thresholds, Path.cwd(), own_labels_from)
        units.append(Unit(by_name[str(name)], job))
        positions += part.index.tolist()
    results = engine.run(model, units, f"Replaying on {model.model.origin}")
    outcomes = [outcome for tables in results for outcome in tables["replays"]]
    columns = _OF_FAILURES if "x1" in rows else _OF_IMAGES
    replayed = pd.DataFrame(outcomes, index=positions, columns=[*columns]).astype(columns)
    return rows.drop(columns=[*columns], errors="ignore").join(replayed)


def _replay_of(row: StoredRow) -> Replay:
    target = Target(box_of(row), class_of(row), row["verdict"] == SPURIOUS) if "x1" in row else None
    return Replay(row["kind"], row["perturbation"], target)


def side_by_side(replayed: pd.DataFrame, *, found_on: str, replayed_on: str) -> pd.DataFrame:
    """With `old_` and `new_` columns, which show two models on one picture."""
    return replayed.assign(
        **{f"{found_on}_{column}": replayed[column] for column in ("verdict", "detections")},
        **{f"{replayed_on}_{c}": replayed[f"replay_{c}"] for c in ("verdict", "detections")},
    )
