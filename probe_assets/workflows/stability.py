"""How steady a model's scores and boxes are under patches that do not break it."""

from pathlib import Path

from probe_assets.analysis.stability import StabilityResult, summarise_stability
from probe_assets.catalogue.columns import OBJECT, gather
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, data_record
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.execution.unit import Unit
from probe_assets.report.page import write_page
from probe_assets.report.sections import stability_section
from probe_assets.search.stability_job import StabilityJob

_DRIFTS = {
    "candidate": "int64",
    "fails": "bool",
    "confidence_drift": "float64",
    "localization_drift": "float64",
}


def stability(model: str | Path, data: Path, out: Path, context: Context) -> StabilityResult:
    settings, found = context.settings, find_model(model, context.settings.model)
    dataset = read_dataset(data, context.progress, split=None)
    held_out, notes = unseen_images(dataset, None, [found], context.progress)
    job = StabilityJob(settings.stability.patches, settings.seed, settings.patch, settings.verdicts)

    with context.producing(out, "stability") as (writer, engine):
        loaded = engine.load(found, dataset.names)
        picked = pick_labelled(held_out, settings.stability.images, settings.seed)
        samples = with_objects(picked, [loaded])
        results = engine.run(loaded, [Unit(sample, job) for sample in samples], "Sampling patches")
        candidates = gather(samples, results, "candidates")
        objects = gather(samples, results, "objects", OBJECT | _DRIFTS)
        writer.table("candidates", candidates)
        writer.table("objects", objects)
        per_object = summarise_stability(objects, settings.stability)
        result = StabilityResult(
            finding=per_object.finding(),
            per_image=summarise_stability(candidates, settings.stability),
            per_object=per_object,
            model=loaded.record(),
            data=data_record(data, samples, dataset),
            notes=notes,
            **context.recorded("stability", "patch", "verdicts", "model"),
        )
        section = stability_section({"per image": result.per_image, "per object": per_object})
        write_page(writer, result, f"Stability of {found.name}", [section])
        return writer.record(result)
