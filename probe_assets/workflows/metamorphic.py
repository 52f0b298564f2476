"""`probe metamorphic`: test a model under rotation, tilt, blur, darkness and weather.
No labels are needed."""

from pathlib import Path

import pandas as pd

from probe_assets.analysis import metamorphic as measures
from probe_assets.analysis.guard import guard
from probe_assets.analysis.metamorphic_result import MetamorphicResult, conclude_metamorphic
from probe_assets.analysis.stored import Stored
from probe_assets.analysis.suites import catalogue_suites
from probe_assets.catalogue.columns import gather
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import with_faint_detections
from probe_assets.evaluation.intervals import share_interval
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.lineage import unseen_images
from probe_assets.execution.unit import Unit
from probe_assets.faults.scenarios.transformations import plan_scenarios
from probe_assets.metamorphic.job import MetamorphicJob, violations
from probe_assets.report.pages.metamorphic import write_metamorphic_page
from probe_assets.storage.records import Skipped
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import Data, Model

_SECTIONS = ("metamorphic", "verdicts", "model")


def metamorphic(
    model: Model, data: Data, out: Path, context: Context
) -> MetamorphicResult | Skipped:
    settings, wanted = context.settings, context.settings.metamorphic
    found = find_model(model, with_faint_detections(settings.model))
    scenarios = plan_scenarios(wanted, settings.seed, Path.cwd())
    dataset = read_dataset(data, context.progress, need_labels=False, split=wanted.split)
    held_out, notes = unseen_images(dataset, wanted.split, [found], context.progress)
    samples = pick(held_out, wanted.images, settings.seed)
    is_labelled = any(len(sample.truth) for sample in samples)
    job = MetamorphicJob(tuple(scenarios), settings.verdicts, is_labelled, Path.cwd())

    with context.producing(out, "metamorphic") as (writer, engine):
        loaded = engine.load(found, dataset.names if is_labelled else {})
        results = engine.run(loaded, [Unit(sample, job) for sample in samples], "Transforming")
        images, trials, objects = (
            gather(samples, results, n) for n in ("images", "trials", "objects")
        )
        if objects.empty:
            cause = f"detects nothing to compare on the {len(samples)} clean images"
            if context.state is None:
                raise ProbeError(found.origin, cause, "Check the model, the images and --imgsz.")
            # In a project, one blind version must not hold up the others.
            return writer.record(Skipped(kind="metamorphic", skipped=f"The model {cause}."))

        failures, per_image = violations(samples, results), measures.share_matching(trials)
        draws = measures.draw_robustness(trials, wanted, settings.seed)
        matching = trials.groupby(["transformation", "level"], sort=False)["matches"].mean()
        names = trials["transformation"].unique()
        writer.table("images", images)
        writer.table("trials", trials)
        writer.table("objects", objects.astype({"first_lost_level": "float64"}))
        writer.table("failures", failures)
        writer.table("draws", pd.DataFrame({"robustness": draws}))
        result = MetamorphicResult(
            model=loaded.record(),
            data=data_record(data, samples, dataset),
            images=len(samples),
            images_scored=(images["clean_detections"] > 0).sum(),
            evaluations=len(samples) * len(scenarios),
            failures=len(failures),
            robustness=draws.mean(),
            robustness_std=draws.std(),
            robustness_range=(draws.min(), draws.max()),
            robustness_interval=share_interval(
                per_image, per_image.index.get_level_values("group")
            ),
            by_transformation={name: matching[name].mean() for name in names},
            by_level={name: matching[name].to_dict() for name in names},
            by_class={str(n): kept for n, kept in measures.share_kept(objects, ["class"]).items()},
            notes=notes,
            **context.recorded(*_SECTIONS),
        )
        if is_labelled and any(loaded.classes.in_scope(sample.truth).any() for sample in samples):
            table = measures.precision_table(gather(samples, results, "ranked"))
            writer.table("precision", table)
            quality = guard(catalogue_suites(failures, dataset), writer, out, context)
            precision = measures.summarise_precision(table)
            result = result.model_copy(update={"quality": quality, **precision})
        stored = Stored.by(writer, out, data, dataset, result)
        result = conclude_metamorphic(result, stored)
        write_metamorphic_page(writer, result, stored)
        return writer.record(result)


COMMAND = Command(
    metamorphic,
    example="probe metamorphic best.pt photos/ --out scenarios --preset indoor",
    settings=("seed", *_SECTIONS),
    flags=(
        flags.split("metamorphic"),
        flags.images("metamorphic"),
        flags.Flag("--preset", ["metamorphic.preset"], str, "P", "paper (the default) or indoor."),
        flags.SEED,
        *flags.RUNNING,
    ),
    stage=Stage(
        "How its detections hold when the frame is turned, tilted, blurred or darkened.",
        check="Does it keep its detections at the mildest level of every transformation?",
    ),
)
