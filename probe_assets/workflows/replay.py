"""`probe replay` and `probe history`: one stored failure, drawn as each of some models sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import pandas as pd

from probe_assets.analysis.audit import REOPENING
from probe_assets.analysis.replay import Replayed, ReplayResult, replay_finding
from probe_assets.catalogue.columns import FINDINGS
from probe_assets.catalogue.failure import class_of, describe_faults, faults_of
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.catalogue.single_replay_job import SingleReplayJob
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import real_path, shown_path
from probe_assets.core.verdicts import SPURIOUS
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import NO_SPLIT, read_dataset
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import Model, find_model
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.execution.unit import Unit
from probe_assets.faults.protocol import render
from probe_assets.report.cards import Card, make_card
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import write_page
from probe_assets.report.picture import write_picture
from probe_assets.report.sections import gallery_section
from probe_assets.storage.records import ModelRecord
from probe_assets.storage.results import Summary, models_of, read_summary, read_table, stored_kind


@dataclass(frozen=True)
class StoredFailure:
    row: pd.DataFrame
    summary: Summary
    """Of the result that holds it."""

    @property
    def models(self) -> list[ModelRecord]:
        return [*map(ModelRecord.model_validate, models_of(self.summary))]

    @property
    def data(self) -> Path:
        """A field case names its own."""
        name = self.row["data"].iloc[0] if "data" in self.row else self.summary["data"]["name"]
        return Path(real_path(name))

    @property
    def own_labels_from(self) -> float | None:
        if self.summary.get("labelled", True):
            return None
        return float(self.summary["settings"]["search"]["label_confidence"])

    @property
    def has_label(self) -> bool:
        return "labelled" in self.row and bool(self.row["labelled"].iloc[0])


@dataclass(frozen=True)
class ReplayTarget:
    model: str | Path
    later_data: Path | None = None
    """A newer dataset, whose label counts, and in which the object may be gone."""


def find_failure(failure_id: str, places: Iterable[Path]) -> StoredFailure:
    folders = [place.parent if place.suffix == ".parquet" else place for place in places]
    for folder in folders:
        for table in (*FINDINGS, REOPENING):
            if (kind := stored_kind(folder)) and (folder / f"{table}.parquet").exists():
                rows = read_table(folder, table)
                if len(row := rows[rows["id"] == failure_id]):
                    return StoredFailure(row.iloc[:1], read_summary(folder, kind))
    where = folders[0] if len(folders) == 1 else "this project's results"
    remedy = "Give the whole id, and its result folder with --failures."
    raise ProbeError(failure_id, f"is not a failure in {where}", remedy)


def replay(
    failure: StoredFailure,
    targets: Mapping[str, ReplayTarget],
    data: Path,
    out: Path,
    context: Context,
) -> ReplayResult:
    models = {name: find_model(one.model, context.settings.model) for name, one in targets.items()}
    paths = {data, *(one.later_data for one in targets.values() if one.later_data)}
    datasets = {
        path: read_dataset(path, context.progress, need_labels=False, split=NO_SPLIT)
        for path in paths
    }
    original, (stored,) = _sample_of(failure.row, datasets[data]), failure.row.to_dict("records")
    faults = faults_of(stored)

    with context.producing(out, "replay") as (writer, engine):
        outcomes, cards = {}, []
        for name, target in targets.items():
            row, dataset, is_retired = failure.row, datasets[data], False
            if target.later_data and failure.has_label:
                present, _ = relocate(row, datasets[target.later_data])
                if not (is_retired := present.empty):
                    row, dataset = present, datasets[target.later_data]
            outcome, card = _put_before(
                engine, models[name], shown_path(name), replace(failure, row=row), dataset, context
            )
            outcomes[shown_path(name)] = outcome.model_copy(update={"retired": is_retired})
            cards += card

        image, _ = render(original.read_image(), faults)
        (writer.folder / "perturbed.png").write_bytes(cv2.imencode(".png", image)[1].data)
        hashes = {shown_path(one.name): one.sha256 for one in failure.models}
        result = ReplayResult(
            id=stored["id"],
            image=original.name,
            class_name=class_of(stored),
            verdict=stored["verdict"],
            fault=stored["kind"],
            description=describe_faults(faults, class_of(stored)),
            perturbation=stored["perturbation"],
            by_model=outcomes,
            finding=replay_finding(outcomes),
            notes=[
                f"{model.name} is no longer the file that this result was made with."
                for model in models.values()
                if hashes.get(model.name, model.sha256) != model.sha256
            ],
            **context.recorded("verdicts", "model"),
        )
        gallery = Gallery(cards)
        write_picture(writer, gallery, most=len(cards))
        shown = f"The same {'perturbation' if faults else 'image'} on each model."
        write_page(
            writer, result, f"Failure {result.id}", gallery_section("Replayed", shown, gallery)
        )
        return writer.record(result)


def _sample_of(row: pd.DataFrame, dataset: Dataset) -> Sample:
    for sample in dataset.samples:
        if sample.sha256 == row["image_sha256"].iloc[0]:
            return sample
    cause = f"does not hold the failure's image, {row['image'].iloc[0]}"
    raise ProbeError(dataset.root, cause, "Name the dataset that it was found on with --data.")


def _put_before(
    engine: Engine,
    model: Model,
    name: str,
    failure: StoredFailure,
    dataset: Dataset,
    context: Context,
) -> tuple[Replayed, list[Card]]:
    (stored,), sample = failure.row.to_dict("records"), _sample_of(failure.row, dataset)
    class_name = class_of(stored)
    try:
        loaded = engine.load(model, dataset.names if class_name in dataset.names.values() else {})
    except NoSharedClassError:
        return Replayed(clean_verdict=OUT_OF_SCOPE, verdict=OUT_OF_SCOPE, sha256=model.sha256), []
    thresholds = context.settings.verdicts
    job = SingleReplayJob(
        kind=stored["kind"],
        perturbation=stored["perturbation"],
        xyxy=tuple(stored[edge] for edge in BOX_COLUMNS),
        class_name=class_name,
        is_spurious=stored["verdict"] == SPURIOUS,
        thresholds=thresholds,
        folder=Path.cwd(),
        own_labels_from=failure.own_labels_from,
    )
    (outcome,) = engine.run(loaded, [Unit(sample, job)], f"Replaying on {name}")[0]["outcomes"]
    shared = ("id", "image", "image_sha256", "kind", "perturbation", "labelled", *BOX_COLUMNS)
    shown: dict[Any, Any] = {key: stored[key] for key in shared if key in stored}
    shown |= outcome | {
        "model": name,
        "detected_class" if job.is_spurious else "true_class": class_name,
    }
    card = make_card(shown, sample.read_image(), thresholds)
    return Replayed.model_validate(outcome | {"sha256": model.sha256}), [card]
