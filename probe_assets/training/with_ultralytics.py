"""The built-in trainer: a version and its controls, each validated alike and resumable."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from probe_assets.core.identity import digest
from probe_assets.datasets.dataset import content_digest
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.settings.project import CURVES, WEIGHTS, TrainingSettings, control_file
from probe_assets.settings.ultralytics import UltralyticsArguments
from probe_assets.storage.results import ResultWriter
from probe_assets.training.curves import curves_csv
from probe_assets.training.recipe import control_for, retraining_on
from probe_assets.training.run import TrainingRun, record_validation, validator_for
from probe_assets.training.separation import with_separation
from probe_assets.training.trainer import TrainingJob, train
from probe_assets.training.training_set import case_repeats

_OWN_SETTINGS = TrainingSettings.model_fields.keys() - UltralyticsArguments.model_fields


@dataclass(frozen=True)
class UltralyticsTrainer:
    context: Context
    engine: Engine
    work: Path
    """Outlives a kill, and goes when the result is written."""

    def __call__(self, run: TrainingRun, result: ResultWriter) -> Path:
        settings, progress = self.context.settings, self.context.progress
        training = with_separation(run.training, run.usable_failures)
        validator = validator_for(run, self.engine, self.context)
        job = TrainingJob(
            samples=run.learnt.images,
            names=run.names,
            settings=training,
            start=run.start.path if run.start else None,
            device=settings.compute.device,
            model=settings.model,
            cases=run.learnt.cases,
            validator=validator if validator.objects else None,
        )
        recipe = run.perturbations, settings.patch, training.seed
        if run.failures is not None:
            job = replace(job, retraining=retraining_on(run.usable_failures, *recipe))
        kept = self.work / f"epochs-{self._key(run, job)}"
        trained = train(job, result.folder / WEIGHTS, progress, kept / WEIGHTS)
        for name in dict.fromkeys(run.controls):
            control = replace(job, retraining=control_for(name, *recipe))
            progress.note(f"The control with {name.replace('_', ' ')} is trained next.")
            train(control, result.folder / control_file(name), progress, kept / name)

        first, best = trained.curves[0], trained.kept
        start = None if first["epoch"] else first
        record_validation(result, validator, (start, best) if job.validator else None)
        result.text(CURVES, curves_csv(trained.curves, best["epoch"]))
        used = training.model_dump(include=_OWN_SETTINGS)
        result.summarise(
            {
                "training": used | {"learning_rate": trained.arguments["lr0"]},
                "ultralytics": trained.arguments,
                "imgsz": trained.imgsz,
                "steps": trained.steps,
                "epochs_run": trained.curves[-1]["epoch"],
                "kept_epoch": best["epoch"],
                "case_repeats": case_repeats(len(job.samples), len(job.cases), training.case_share),
            }
        )
        return result.folder / WEIGHTS

    def _key(self, run: TrainingRun, job: TrainingJob) -> str:
        """Epochs are reused only by the same training."""
        return digest(
            [version(package) for package in ("probe-assets", "ultralytics")],
            content_digest(job.epoch, job.names),
            [sample.sha256 for sample in job.epoch],
            run.start and run.start.sha256,
            run.failures is not None and run.usable_failures["id"].tolist(),
            job.validator and job.validator.key,
            job.settings.model_dump(exclude={"controls"}),
            run.perturbations.model_dump(exclude={"controls"}),
            self.context.settings.model_dump(include={"patch", "model"}),
        )[:16]
