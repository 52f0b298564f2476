"""`probe replay` and `probe history`: one stored failure, drawn as each of some models sees it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import pandas as pd

from probe_assets.analysis.audit import REOPENING
from probe_assets.analysis.replay import Replayed, ReplayResult, replay_finding
from probe_assets.catalogue.columns import FINDINGS
from probe_assets.catalogue.failure import class_of, describe_faults, faults_of
from probe_assets.catalogue.reading import Origin, folder_of
from probe_assets.catalogue.relocation import relocate
from probe_assets.catalogue.replay import JUDGED, replay_rows
from probe_assets.catalogue.replay_job import OUT_OF_SCOPE
from probe_assets.core.errors import ProbeError
from probe_assets.core.paths import real_path, shown_path
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import NO_SPLIT, read_dataset
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.detectors.class_map import NoSharedClassError
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.faults.protocol import render
from probe_assets.report.cards import make_card
from probe_assets.report.gallery import Gallery
from probe_assets.report.page import write_page
from probe_assets.report.picture import write_picture
from probe_assets.report.sections import gallery_section
from probe_assets.storage.records import ModelRecord
from probe_assets.storage.results import read_table, stored_kind

_SHOWN = (
    *("id", "image", "image_sha256", "true_class", "detected_class", *BOX_COLUMNS),
    *("kind", "perturbation", "labelled"),
)
"""The rest of a stored row tells what an earlier model made of it."""


@dataclass(frozen=True)
class StoredFailure:
    row: pd.DataFrame
    origin: Origin

    @property
    def models(self) -> list[ModelRecord]:
        return self.origin.measured

    @property
    def data(self) -> Path:
        """A field case names its own."""
        if "data" in self.row or self.origin.data is None:
            return Path(real_path(self.row["data"].iloc[0]))
        return Path(real_path(self.origin.data.name))


@dataclass(frozen=True)
class ReplayTarget:
    model: str | Path
    later_data: Path | None = None
    """A newer dataset, whose label counts, and in which the object may be gone."""


def find_failure(failure_id: str, places: Iterable[Path]) -> StoredFailure:
    folders = [*map(folder_of, places)]
    for folder in folders:
        for table in (*FINDINGS, REOPENING):
            if stored_kind(folder) and (folder / f"{table}.parquet").exists():
                rows = read_table(folder, table)
                if len(row := rows[rows["id"] == failure_id]):
                    return StoredFailure(row.iloc[:1], Origin.of(folder))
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
    faults, class_name, thresholds = faults_of(stored), class_of(stored), context.settings.verdicts
    origin = failure.origin
    own_labels_from = None if origin.labelled else origin.settings["search"]["label_confidence"]

    with context.producing(out, "replay") as (writer, engine):
        outcomes, cards = {}, []
        for name, target in targets.items():
            row, dataset, is_retired = failure.row, datasets[data], False
            if target.later_data and stored.get("labelled"):
                present, _ = relocate(row, datasets[target.later_data])
                if not (is_retired := present.empty):
                    row, dataset = present, datasets[target.later_data]
            sample, sha256 = _sample_of(row, dataset), models[name].sha256
            names = dataset.names if class_name in dataset.names.values() else {}
            outcome = dict.fromkeys(("verdict", "clean_verdict"), OUT_OF_SCOPE)
            with suppress(NoSharedClassError):
                loaded, row = engine.load(models[name], names), row.assign(image=sample.name)
                replayed = replay_rows(engine, loaded, row, [sample], thresholds, own_labels_from)
                outcome = {column: replayed[f"replay_{column}"].iloc[0] for column in JUDGED}
                shown = row.filter(_SHOWN).assign(**outcome, model=shown_path(name))
                cards.append(make_card(shown.iloc[0].to_dict(), sample.read_image(), thresholds))
            outcomes[shown_path(name)] = Replayed.model_validate(
                outcome | {"sha256": sha256, "retired": is_retired}
            )

        image, _ = render(original.read_image(), faults)
        (writer.folder / "perturbed.png").write_bytes(cv2.imencode(".png", image)[1].data)
        hashes = {shown_path(one.name): one.sha256 for one in failure.models}
        result = ReplayResult(
            id=stored["id"],
            image=original.name,
            class_name=class_name,
            verdict=stored["verdict"],
            fault=stored["kind"],
            description=describe_faults(faults, class_name, stored["verdict"]),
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
        how = f"The same {'perturbation' if faults else 'image'} on each model."
        write_page(
            writer, result, f"Failure {result.id}", gallery_section("Replayed", how, gallery)
        )
        return writer.record(result)


def _sample_of(row: pd.DataFrame, dataset: Dataset) -> Sample:
    for sample in dataset.samples:
        if sample.sha256 == row["image_sha256"].iloc[0]:
            return sample
    cause = f"does not hold the failure's image, {row['image'].iloc[0]}"
    raise ProbeError(dataset.root, cause, "Name the dataset that it was found on with --data.")
