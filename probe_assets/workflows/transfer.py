"""Replay every version's catalogue on every version."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from probe_assets.analysis.transfer import TRAINED_ON, transfer_by_fault, transfer_matrix
from probe_assets.catalogue.reading import read_catalogue
from probe_assets.catalogue.replay import replay_rows
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import lineage_of
from probe_assets.report.page import write_page
from probe_assets.report.sections import transfer_section
from probe_assets.storage.results import Summary

_COLUMNS = ["target", "source", "id", "kind", "verdict", "replay_verdict", "replay_clean_verdict"]


@dataclass(frozen=True)
class Searched:
    model: Path
    data: Path
    catalogue: Path


def transfer(versions: Mapping[str, Searched], out: Path, context: Context) -> Summary:
    """Targets are the outer loop, so that each is loaded once."""
    catalogues = {name: read_catalogue(version.catalogue) for name, version in versions.items()}
    datasets = {
        data: read_dataset(data, context.progress) for data in {v.data for v in versions.values()}
    }
    with context.producing(out, "transfer") as (result, engine):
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
        cells = transfer_matrix(replays, list(versions))
        result.table("replays", replays)
        result.table("matrix", cells)
        by_fault = transfer_by_fault(replays, list(versions))
        result.summarise(
            {
                "cells": cells.to_dict("records"),
                "by_fault": {name: part.to_dict("records") for name, part in by_fault.items()},
            }
        )
        write_page(result, "Transfer between versions", [transfer_section(result.summary)])
    return result.summary


def _set_aside(rows: pd.DataFrame, reason: str) -> pd.DataFrame:
    return rows.assign(replay_verdict=reason, replay_clean_verdict=reason)
