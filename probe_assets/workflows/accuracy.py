"""`probe accuracy`: precision, recall and mAP on a whole split, untouched."""

from pathlib import Path

import pandas as pd

from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.execution.lineage import unseen_images, with_objects
from probe_assets.execution.unit import Unit
from probe_assets.report.page import Section, Table, write_page
from probe_assets.settings.files import override
from probe_assets.settings.model import ModelSettings
from probe_assets.storage.results import Summary
from probe_assets.training.accuracy import MEASURES, AccuracyJob, summarise_accuracy

_FLOOR = 0.001
"""mAP is quoted with the faintest detections in, which a search has no use for."""
_HOW_TO_READ = (
    "Precision and recall count detections of confidence {confidence:g} or more, at an IoU of 0.5. "
    "mAP is COCO's, of every detection above {floor:g}."
)


def accuracy(
    model: str | Path, data: Path, out: Path, context: Context, split: str | None = None
) -> Summary:
    settings = context.settings
    running, confidence = settings.model, settings.verdicts.confidence
    if running.confidence_floor == ModelSettings().confidence_floor:
        running = running.model_copy(update={"confidence_floor": _FLOOR})
    split = override(settings, "search.split", split).search.split  # Checks its spelling.
    found = find_model(model, running)
    dataset = read_dataset(data, context.progress, split=split)
    samples, notes = unseen_images(dataset, split, [found], context.progress)

    with context.producing(out, "accuracy") as (result, engine):
        loaded = engine.load(found, dataset.names)
        with_objects(samples, [loaded])  # Images with none still count their false alarms.
        results = engine.run(loaded, [Unit(one, AccuracyJob()) for one in samples], "Detecting")
        measured = summarise_accuracy(results, loaded.classes, confidence)
        if unknown := sum(len(one.truth) for one in samples) - measured["objects"]:
            notes.append(f"Objects that are left out, of classes that the model lacks: {unknown}.")
        rows = [
            (name, one["objects"], *(one[key] for key in MEASURES))
            for name, one in measured["by_class"].items()
        ]
        table = pd.DataFrame(rows, columns=["class_name", "objects", *MEASURES])
        result.table("by_class", table.astype(dict.fromkeys(MEASURES, "float64")))
        made_from = {"model": loaded.provenance(), "data": describe_data(data, samples, dataset)}
        result.summarise({"images": len(samples), **measured, **made_from, "notes": notes})
        result.summarise(context.recorded("verdicts", "model"))
        header = ("class", "objects", "precision", "recall", "mAP50", "mAP50-95")
        how = _HOW_TO_READ.format(confidence=confidence, floor=running.confidence_floor)
        section = Section("By class", how, tables=[Table(header, rows)])
        write_page(result, f"Accuracy of {found.origin}", [section])
    return result.summary
