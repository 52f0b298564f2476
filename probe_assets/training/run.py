"""A training from end to end: the weights, any controls, and the record of what they saw."""

from dataclasses import dataclass, replace

import pandas as pd

from probe_assets.catalogue.columns import FAILURES
from probe_assets.core.identity import file_digest
from probe_assets.datasets.dataset import content_digest
from probe_assets.datasets.snapshot import images_table
from probe_assets.detectors.model import Model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import SEEN_COLUMNS, Lineage, lineage_of
from probe_assets.settings.project import CONTROLS, WEIGHTS, PerturbationSettings, TrainingSettings
from probe_assets.storage.results import ResultWriter
from probe_assets.training.recipe import controls_for, retraining_on
from probe_assets.training.separation import with_separation
from probe_assets.training.trainer import TrainingJob, train
from probe_assets.training.training_set import TrainingSet, case_repeats


@dataclass(frozen=True)
class TrainingRun:
    start: Model | None
    learnt: TrainingSet
    names: dict[int, str]
    training: TrainingSettings
    failures: pd.DataFrame | None
    """With none, it is a plain training."""
    perturbations: PerturbationSettings
    controls: bool = False


def run_training(run: TrainingRun, result: ResultWriter, context: Context) -> Lineage:
    settings, images, cases = context.settings, run.learnt.images, run.learnt.cases
    failures = pd.DataFrame(columns=list(FAILURES)) if run.failures is None else run.failures
    failures = failures[failures["image_sha256"].isin([s.sha256 for s in (*images, *cases)])]
    training = with_separation(run.training, failures)
    job = TrainingJob(
        samples=images,
        names=run.names,
        settings=training,
        start=run.start.path if run.start else None,
        device=settings.compute.device,
        model=settings.model,
        cases=cases,
    )
    if run.failures is not None:
        retraining = retraining_on(failures, run.perturbations, settings.patch, training.seed)
        job = replace(job, retraining=retraining)
    effort = train(job, result.folder / WEIGHTS, context.progress)
    if run.controls:
        controls = controls_for(run.perturbations, settings.patch, training.seed)
        for file, control in zip(CONTROLS.values(), controls, strict=True):
            train(replace(job, retraining=control), result.folder / file, context.progress)

    table = images_table([*images, *cases]).assign(case=[False] * len(images) + [True] * len(cases))
    result.table("training_set", table.drop(columns="appearance"))
    earlier = lineage_of(run.start) if run.start else Lineage(table[SEEN_COLUMNS][:0], True)
    seen = pd.concat([table[SEEN_COLUMNS], earlier.seen]).drop_duplicates()
    result.table("seen", seen)
    result.summarise(
        {
            "origin": "trained" if run.failures is None else "retrained",
            "start": run.start.path.name if run.start else None,
            "start_sha256": run.start.sha256 if run.start else None,
            "sha256": file_digest(result.folder / WEIGHTS),
            "training_images_known": earlier.is_complete,
            "data_sha256": content_digest([*images, *cases], run.names),
            "images": len(images),
            "failures": len(failures),
            "cases_trained_on": len(cases),
            "case_repeats": case_repeats(len(images), len(cases), training.case_share),
            "notes": run.learnt.notes,
            "training": training.model_dump(include=set(TrainingSettings.model_fields)),
            **effort,
            **context.recorded("patch"),
        }
    )
    return Lineage(seen, earlier.is_complete)
