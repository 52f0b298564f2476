"""Replay every version's catalogue on every version."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from probe_assets.analysis.transfer import (
    TRAINED_ON,
    TransferResult,
    transfer_cells,
    transfer_finding,
)
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.replay import replay_rows
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import lineage_of
from probe_assets.faults.stored import fault_name
from probe_assets.report.page import write_page
from probe_assets.report.sections import transfer_section

_COLUMNS = ["target", "source", "id", "kind", "verdict", "replay_verdict", "replay_clean_verdict"]


@dataclass(frozen=True)
class Searched:
    model: Path
    data: Path
    catalogue: Path


def transfer(versions: Mapping[str, Searched], out: Path, context: Context) -> TransferResult:
    """Targets are the outer loop, so that each is loaded once."""
    catalogues = {name: read_catalogue(version.catalogue) for name, version in versions.items()}
    datasets = {
        data: read_dataset(data, context.progress) for data in {v.data for v in versions.values()}
    }
    with context.producing(out, "transfer") as (writer, engine):
        parts = []
        for target, version in versions.items():
            model = find_model(version.model, context.settings.model)
            lineage = lineage_of(model)
            for source, failures in catalogues.items():
                dataset = datasets[versions[source].data]
                rows = failures.assign(target=target, source=source)
                is_unseen = rows["image"].isin([s.name for s in lineage.unseen(dataset.samples)])
                parts.append(_set_aside(rows[~is_unseen], TRAINED_ON))
                try:
                    loaded = engine.load(model, dataset.names)
                except NoSharedClassError:
                    parts.append(_set_aside(rows[is_unseen], OUT_OF_SCOPE))
                    continue
                thresholds = context.settings.verdicts
                parts.append(
                    replay_rows(engine, loaded, rows[is_unseen], dataset.samples, thresholds)
                )
        replays = pd.concat(parts)[_COLUMNS]
        cells = transfer_cells(replays, [*versions])
        by_fault = replays.groupby(replays["kind"].map(fault_name))
        result = TransferResult(
            finding=transfer_finding(cells),
            cells=cells,
            by_fault={str(name): transfer_cells(rows, [*versions]) for name, rows in by_fault},
            **context.recorded("verdicts", "model"),
        )
        writer.table("replays", replays)
        writer.table("matrix", pd.DataFrame(map(dict, cells)).astype({"rate": "float64"}))
        write_page(writer, result, "Transfer between versions", [transfer_section(result)])
        return writer.record(result)


def _set_aside(rows: pd.DataFrame, reason: str) -> pd.DataFrame:
    return rows.assign(replay_verdict=reason, replay_clean_verdict=reason)
