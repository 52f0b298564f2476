"""How many of one version's failures also break another."""

from itertools import product

import pandas as pd

from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.verdicts import Verdict
from probe_assets.faults.stored import fault_name

TRAINED_ON = "trained_on"


def transfer_matrix(replays: pd.DataFrame, versions: list[str]) -> pd.DataFrame:
    """A row a cell. The rate is over the objects that the target gets right on the clean image."""
    cells = dict(list(replays.groupby(["target", "source"])))
    rows = []
    for target, source in product(versions, versions):
        cell = cells.get((target, source), replays.iloc[:0])
        clean = cell["replay_clean_verdict"]
        judged = cell[clean == Verdict.CORRECT]
        transferred = int((judged["replay_verdict"] != Verdict.CORRECT).sum())
        set_aside = {reason: int((clean == reason).sum()) for reason in (OUT_OF_SCOPE, TRAINED_ON)}
        rows.append(
            {
                "target": target,
                "source": source,
                "failures": len(cell),
                **set_aside,
                "wrong_on_clean": len(cell) - len(judged) - sum(set_aside.values()),
                "judged": len(judged),
                "transferred": transferred,
                "rate": transferred / len(judged) if len(judged) else float("nan"),
            }
        )
    return pd.DataFrame(rows)


def transfer_by_fault(replays: pd.DataFrame, versions: list[str]) -> dict[str, pd.DataFrame]:
    parts = replays.groupby(replays["kind"].map(fault_name))
    return {str(name): transfer_matrix(rows, versions) for name, rows in parts}
