"""`probe study`: repeat the PROBE paper's experiments, NSGA-II against random search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd

from probe_assets.analysis import study as measures
from probe_assets.analysis.study import StudyResult, StudySize
from probe_assets.catalogue.columns import gather
from probe_assets.catalogue.replay import replay_rows
from probe_assets.core.paths import shown_path
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.execution.unit import Unit
from probe_assets.report.page import write_page
from probe_assets.report.study_sections import STUDY_TABLES, study_sections
from probe_assets.search.study_job import StudyJob, StudyMethod
from probe_assets.settings.measuring import StudySettings
from probe_assets.settings.root import Settings
from probe_assets.workflows.command import Command, flags
from probe_assets.workflows.command.inputs import Data, Input, Model

_METHODS: tuple[StudyMethod, ...] = ("nsga2", "random")
_SECTIONS = ("study", "stability", "patch", "verdicts", "model")
_PAPER_NMS_IOU = 0.5
PRESETS = {
    "quick": StudySize(images=6, transfer_images=2, runs=2, generations=10),
    # The paper takes every training photograph; its largest set has 400.
    "paper": StudySize(images=400, transfer_images=25, runs=10, generations=500),
}


def size_of(study: StudySettings) -> StudySize:
    given = study.model_dump(include=set(StudySize.model_fields), exclude_none=True)
    return PRESETS[study.preset].model_copy(update=given)


def study_on_one_dataset(
    model: Model,
    data: Data,
    out: Path,
    context: Context,
    also: Annotated[
        Sequence[str | Path], Input("MODEL", "Another model to study; repeatable.")
    ] = (),
) -> StudyResult:
    return study({shown_path(one): (one, data) for one in (model, *also)}, data, out, context)


COMMAND = Command(
    study_on_one_dataset,
    example="probe study best.pt data.yaml --also last-week.pt --out studied",
    settings=("seed", *_SECTIONS),
    flags=(
        flags.Flag("--preset", ["study.preset"], str, "P", "quick (the default) or paper."),
        flags.images("study"),
        flags.Flag("--runs", ["study.runs"], int, "N", "Seeded runs per image."),
        flags.Flag("--generations", ["study.generations"], int, "N", "Of 40 evaluations each."),
        flags.SEED,
        *flags.RUNNING,
    ),
)


def study(
    studied: Mapping[str, tuple[str | Path, Path]], common: Path, out: Path, context: Context
) -> StudyResult:
    """`studied` gives each model with its own data; `common` has the images for transfer."""
    context = replace(context, settings=_with_the_papers_nms(context.settings))
    settings, size = context.settings, size_of(context.settings.study)
    models = {name: find_model(model, settings.model) for name, (model, _) in studied.items()}
    paths = {common, *(data for _, data in studied.values())}
    datasets = {path: read_dataset(path, context.progress) for path in paths}
    held_out, notes = unseen_images(datasets[common], None, [*models.values()], context.progress)

    with context.producing(out, "study") as (writer, engine):
        on_common = {name: engine.load(models[name], datasets[common].names) for name in models}
        usable = with_objects(held_out, [*on_common.values()])
        shared = pick_labelled(usable, size.transfer_images, settings.seed)
        own, for_transfer = [], []
        for name, (_, data) in studied.items():
            loaded = engine.load(models[name], datasets[data].names)
            usable = with_objects(_training_split(datasets[data], notes), [loaded])
            samples = pick_labelled(usable, size.images, settings.seed)
            own.append(_runs(engine, name, loaded, samples, settings, size))
            for_transfer.append(_runs(engine, name, on_common[name], shared, settings, size)[0])
        replays = [
            replay_rows(engine, loaded, source, shared, settings.verdicts).assign(target=name)
            for name, loaded in on_common.items()
            for source in (rows.assign(kind="patch", source=rows["model"]) for rows in for_transfer)
        ]

        candidates = pd.concat([rows for rows, _ in own], ignore_index=True)
        convergence = measures.with_hypervolumes(pd.concat([rows for _, rows in own]))
        runs = measures.runs_table(candidates, convergence)
        transfer = measures.candidate_transfer(pd.concat(replays))
        tables = dict(zip(STUDY_TABLES, (candidates, runs, convergence, transfer), strict=True))
        for name, table in tables.items():
            writer.table(name, table)
        by_model = {
            name: measures.summarise_model(
                candidates[candidates["model"] == name],
                runs[runs["model"] == name],
                settings.stability,
                models[name].sha256,
            )
            for name in studied
        }
        result = StudyResult(
            finding=measures.study_finding(by_model),
            by_model=by_model,
            transfer=[*map(measures.CandidateTransfer.model_validate, transfer.to_dict("records"))],
            size=size,
            data=data_record(common, shared, datasets[common]),
            notes=list(dict.fromkeys(notes)),
            **context.recorded(*_SECTIONS),
        )
        write_page(writer, result, "The PROBE study", study_sections(result, tables))
        return writer.record(result)


def _with_the_papers_nms(settings: Settings) -> Settings:
    """Everywhere else a model keeps the NMS that it ships with."""
    if settings.model.nms_iou is not None:
        return settings
    model = settings.model.model_copy(update={"nms_iou": _PAPER_NMS_IOU})
    return settings.model_copy(update={"model": model})


def _training_split(dataset: Dataset, notes: list[str]) -> Sequence[Sample]:
    if samples := dataset.in_split("train"):
        return samples
    notes.append("The dataset has no training split, so all its images stand in for one.")
    return dataset.samples


def _runs(
    engine: Engine,
    name: str,
    model: LoadedModel,
    samples: Sequence[Sample],
    settings: Settings,
    size: StudySize,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    shared = (
        size.generations,
        settings.study.population,
        settings.seed,
        settings.patch,
        settings.verdicts,
    )
    units = [
        Unit(sample, StudyJob(method, run, *shared))
        for sample, method, run in product(samples, _METHODS, range(size.runs))
    ]
    results, images = engine.run(model, units, f"Studying {name}"), [unit.sample for unit in units]
    return (
        gather(images, results, "candidates").assign(model=name),
        gather(images, results, "convergence").assign(model=name),
    )
