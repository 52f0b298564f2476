"""Replay a catalogue's rows on a model."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from probe_assets.catalogue.replay_job import Replay, ReplayJob
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit

_OUTCOME = {
    **dict.fromkeys(("in_scope", "fails", "induced"), "bool"),
    **dict.fromkeys(("replay_verdict", "replay_clean_verdict", "replay_detections"), "str"),
}


def replay_rows(
    engine: Engine,
    model: LoadedModel,
    rows: pd.DataFrame,
    samples: Sequence[Sample],
    thresholds: Thresholds,
) -> pd.DataFrame:
    """The rows, each with the outcome of its `perturbation` on its `image` and any `object`."""
    rows = rows.reset_index(drop=True)
    by_name = {sample.name: sample for sample in samples}
    units, positions = [], []
    for name, part in rows.groupby("image"):
        targets = part["object"].tolist() if "object" in part else [None] * len(part)
        replays = tuple(map(Replay, part["kind"], part["perturbation"], targets))
        units.append(Unit(by_name[str(name)], ReplayJob(replays, thresholds, Path.cwd())))
        positions += part.index.tolist()
    results = engine.run(model, units, f"Replaying on {model.model.origin}")
    outcomes = [outcome for tables in results for outcome in tables["replays"]]
    replayed = pd.DataFrame(outcomes, index=positions, columns=list(_OUTCOME)).astype(_OUTCOME)
    return rows.drop(columns=list(_OUTCOME), errors="ignore").join(replayed)


def side_by_side(replayed: pd.DataFrame, *, found_on: str, replayed_on: str) -> pd.DataFrame:
    """With `old_` and `new_` columns, which show two models on one picture."""
    return replayed.assign(
        **{f"{found_on}_{column}": replayed[column] for column in ("verdict", "detections")},
        **{f"{replayed_on}_{c}": replayed[f"replay_{c}"] for c in ("verdict", "detections")},
    )
