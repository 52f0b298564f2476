"""How the benchmarks of hardening measure a model. Every model meets the same faults."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import second_painter

from probe_assets.catalogue.columns import OBJECT_KEY, gather
from probe_assets.core.boxes import sides
from probe_assets.core.identity import rng_for
from probe_assets.core.phrases import with_interval
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import measure_accuracy
from probe_assets.evaluation.intervals import mean_interval
from probe_assets.evaluation.predictions import ImagePredictions, predict
from probe_assets.execution.engine import Engine
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Tables, Unit
from probe_assets.faults.registry import ChosenFaults, choose_faults
from probe_assets.search.clean_failures import clean_tables
from probe_assets.search.plan import SearchPlan, median_side_share
from probe_assets.search.tables import search_images
from probe_assets.settings.root import Settings
from probe_assets.training.validation import load_faintly

Measures = dict[str, pd.Series]
"""Under each measure's name, a value for each object, indexed by its group and its key."""
_INDEX = ["group", *OBJECT_KEY]
_SECOND_FAULTS = [*second_painter.SURFACE_FAULTS, *second_painter.FAULTS[:-2]]


@dataclass(frozen=True)
class SecondPainterJob(Job):
    faults: tuple[str, ...]
    thresholds: Thresholds

    def run(self, tested: ImageUnderTest) -> Tables:
        sample, rows = tested.sample, []
        for fault in self.faults if len(tested.truth) else ():
            rng, boxes = rng_for(sample.sha256, fault), sample.truth
            severity = rng.uniform(0.4, 1)
            if fault in second_painter.SURFACE_FAULTS:
                image = second_painter.on_objects(tested.image, boxes, fault, severity, rng)
            else:
                amount = second_painter.amount_of(fault, severity, np.median(sides(boxes)))
                image, _ = second_painter.painted(
                    tested.image, boxes, fault, amount, rng.random(), rng
                )
            found = ImagePredictions(sample, tested.detect([image])[0], tested.classes)
            rows += [
                object_fields(tested, row) | {"fault": fault, "second_painter": float(held)}
                for row, held in enumerate(found.are_right(self.thresholds))
            ]
        return {"holds": rows}


@dataclass(frozen=True)
class Bench:
    engine: Engine
    settings: Settings
    names: dict[int, str]
    held_out: list[Sample]
    search_images: int
    turns: int = 1
    """Each image meets only every so-manyth fault, which is that many times quicker."""

    def measure(self, weights: Path) -> Measures:
        engine, settings, samples = self.engine, self.settings, self.held_out
        faint = load_faintly(engine, str(weights), settings, self.names)
        predictions = predict(engine, faint, samples)
        clean = clean_tables(predictions, settings.verdicts).objects.set_index(_INDEX)
        accuracy = measure_accuracy(predictions, settings.verdicts, intervals=False)
        measures = {
            "mAP50-95": pd.Series([accuracy.map50_95]),
            "right when clean": (clean["verdict"] == "correct").astype(float),
        }
        model = engine.load(find_model(weights, settings.model), self.names)
        everyday = choose_faults(["everyday"], {}, Path.cwd()).everyday
        searched = choose_faults(settings.search.faults, {}, Path.cwd())
        plan = SearchPlan(settings, settings.search, searched, median_side_share(samples))
        own, second = [], []
        for number, one in enumerate(samples):
            turn = slice(number % self.turns, None, self.turns)
            job = replace(plan, faults=ChosenFaults(everyday=everyday)).everyday_job(one)
            evaluations = (0,) * len(everyday[turn])
            job = replace(
                job, faults=everyday[turn], evaluations=evaluations, draws=1, catalogues=False
            )
            own.append(Unit(one, job))
            second.append(Unit(one, SecondPainterJob((*_SECOND_FAULTS[turn],), settings.verdicts)))
        for column, units in (("hold_rate", own), ("second_painter", second)):
            results = engine.run(model, units, "Random faults")
            measures |= _by_fault(gather(samples, results, "holds"), column)
        if self.search_images:
            picked = pick_labelled(samples, self.search_images, settings.seed)
            measures |= _by_fault(search_images(engine, model, picked, plan).by_fault, "robustness")
        return measures


def _by_fault(rows: pd.DataFrame, column: str) -> Measures:
    table, name = rows.pivot_table(column, _INDEX, "fault"), column.replace("_", " ")
    return {name: table.mean(axis=1)} | {f"{name}, {f}": table[f].dropna() for f in table}


def lead(ours: list[Measures], theirs: list[Measures], measure: str) -> str:
    """Of the seeds' means. Its interval resamples only the scenes."""
    first, second = (
        pd.concat([s[measure] for s in seeds], axis=1).mean(axis=1) for seeds in (ours, theirs)
    )
    gains = (first - second).dropna()
    if "group" not in gains.index.names:
        return f"{gains.mean():+.3f}"
    interval = mean_interval(gains, gains.index.get_level_values("group"))
    return with_interval(gains.mean(), interval, "+.3f")
