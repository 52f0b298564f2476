"""How many of one version's failures also break another."""

from itertools import product

import pandas as pd

from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.phrases import percent
from probe_assets.core.verdicts import Verdict
from probe_assets.storage.records import Finding, Record, Result, TextTable

TRAINED_ON = "trained_on"
_MOST_NAMED = 12


class TransferCell(Record):
    target: str
    source: str
    failures: int
    out_of_scope: int
    trained_on: int
    wrong_on_clean: int
    judged: int
    transferred: int
    rate: float | None
    """Of the objects that the target gets right on the clean image."""

    @property
    def sentence(self) -> str:
        return f"{percent(self.rate)} of {self.source}'s failures also break {self.target}."


class TransferResult(Result):
    kind: str = "transfer"
    cells: list[TransferCell]
    by_fault: dict[str, list[TransferCell]]

    def headline(self) -> list[str]:
        said = [cell.sentence for cell in _across(self.cells)[:_MOST_NAMED]]
        return said or [transfer_finding(self.cells).sentence]

    def table(self) -> TextTable | None:
        rows = [
            [f"{cells[0].source} on {cells[0].target}", *(percent(one.rate) for one in cells)]
            for cells in zip(*self.by_fault.values(), strict=True)
            if cells[0].source != cells[0].target
        ]
        return TextTable(["failures of", *self.by_fault], rows) if len(self.by_fault) > 1 else None


def transfer_finding(cells: list[TransferCell]) -> Finding:
    if not (most := max(_across(cells), key=lambda cell: cell.rate or 0, default=None)):
        said = "No failure could be replayed on another version."
        return Finding(tone="unknown", label="Nothing to compare", sentence=said)
    if 2 * most.transferred > most.judged:
        return Finding(tone="warning", label="Versions share failures", sentence=most.sentence)
    return Finding(tone="good", label="Most failures do not carry over", sentence=most.sentence)


def transfer_cells(replays: pd.DataFrame, versions: list[str]) -> list[TransferCell]:
    parts, cells = dict(iter(replays.groupby(["target", "source"]))), []
    for target, source in product(versions, versions):
        rows = parts.get((target, source), replays.iloc[:0])
        clean = rows["replay_clean_verdict"]
        judged = rows[clean == Verdict.CORRECT]
        transferred = (judged["replay_verdict"] != Verdict.CORRECT).sum()
        cells.append(
            TransferCell(
                target=target,
                source=source,
                failures=len(rows),
                out_of_scope=(clean == OUT_OF_SCOPE).sum(),
                trained_on=(clean == TRAINED_ON).sum(),
                wrong_on_clean=(~clean.isin([Verdict.CORRECT, OUT_OF_SCOPE, TRAINED_ON])).sum(),
                judged=len(judged),
                transferred=transferred,
                rate=transferred / len(judged) if len(judged) else None,
            )
        )
    return cells


def _across(cells: list[TransferCell]) -> list[TransferCell]:
    return [cell for cell in cells if cell.source != cell.target and cell.judged]
