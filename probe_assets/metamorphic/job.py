"""Every scenario on one image: the unit of work behind `probe metamorphic`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.catalogue.trial import Trial
from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.base import batches
from probe_assets.evaluation.matching import FALSE
from probe_assets.execution.rows import box_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.scenarios.transformations import BUILT_IN, Scenario
from probe_assets.metamorphic.matching import pair_up
from probe_assets.search.archive import Archive
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.space import ScenarioSpace

CLEAN = Scenario("clean", 0, 0)
_BATCH = 8
Trials = dict[Scenario, Trial]


@dataclass(frozen=True)
class MetamorphicJob(Job):
    scenarios: tuple[Scenario, ...]
    thresholds: Thresholds
    is_labelled: bool
    folder: Path = field(repr=False)
    """Where users' own transformations are imported from."""
    catalogues: bool = True
    """False for the matching alone, with no precision and no failures."""

    def cost(self) -> int:
        return len(self.scenarios)

    def is_repeatable(self) -> bool:
        return all(scenario.name in BUILT_IN for scenario in self.scenarios)

    def run(self, tested: ImageUnderTest) -> Tables:
        thresholds = self.thresholds.for_classes(tested.classes.names)
        trials, clean = dict(self._trials(tested)), tested.clean
        clean = clean[thresholds.are_confident(clean)]
        tables = _compared(tested, clean, trials if len(clean) else {}, thresholds)
        tables["images"] = [{"clean_detections": len(clean)}]
        if not self.catalogues:
            return tables
        if self.is_labelled:
            with_clean = {CLEAN: Trial(tested.clean, None, tested.image.shape[:2])} | trials
            tables["ranked"] = [row for one in with_clean.items() for row in _ranked(tested, *one)]
        else:
            truth, objects = clean[:, [0, 1, 2, 3, CLASS]], np.arange(len(clean))
            tested = replace(tested, sample=replace(tested.sample, truth=truth, objects=objects))
        failures = _mildest_failures(Evaluator(tested, thresholds), trials)
        return tables | {"failures": [row | {"labelled": self.is_labelled} for row in failures]}

    def _trials(self, tested: ImageUnderTest) -> Iterator[tuple[Scenario, Trial]]:
        scenarios = [one.on(tested.sample.sha256, self.folder) for one in self.scenarios]
        for batch in batches(scenarios, _BATCH):
            changed = [scenario.render(tested.image) for scenario in batch]
            detected = tested.detect([image for image, _ in changed])
            for scenario, (image, matrix), found in zip(batch, changed, detected, strict=True):
                yield scenario, Trial(found, matrix, image.shape[:2])


def violations(samples: Sequence[Sample], results: Sequence[Tables]) -> pd.DataFrame:
    """In the catalogue's columns, mildest first."""
    failures = gather(samples, results, "failures", FAILURES | {"level": "int64"})
    return failures.sort_values(["level", "id"]).drop(columns="level")


def _compared(
    tested: ImageUnderTest, clean: Detections, trials: Trials, thresholds: Thresholds
) -> Tables:
    """Whether each trial gave the `clean` detections, and at which levels each was lost."""
    rows, lost_by_level = [], defaultdict[tuple[str, int], dict[int, bool]](dict)
    for scenario, trial in trials.items():
        confident = replace(trial, found=trial.found[thresholds.are_confident(trial.found)])
        taken, lost, excused = pair_up(clean, confident, thresholds.iou)
        counts = {"lost": int(lost.sum()), "extra": int((taken == FALSE).sum())}
        matches = not any(counts.values())
        rows.append(_named(scenario) | counts | {"matches": matches, "excused": int(excused.sum())})
        for row in np.flatnonzero(~excused).tolist():
            lost_by_level[scenario.name, row][scenario.level] = bool(lost[row])
    objects = [
        {
            "transformation": name,
            "detection": row,
            "class": tested.classes.names[int(clean[row, CLASS])],
            **box_fields(clean[row]),
            "levels_in_frame": len(levels),
            "levels_kept": len(levels) - sum(levels.values()),
            "first_lost_level": min(filter(levels.get, levels), default=None),
        }
        for (name, row), levels in lost_by_level.items()
    ]
    return {"trials": rows, "objects": objects}


def _ranked(tested: ImageUnderTest, scenario: Scenario, trial: Trial) -> Iterator[Row]:
    """For each class, what its average precision is computed from."""
    truth = tested.truth.copy()
    if tested.classes.is_agnostic:
        truth[:, CLASS] = ANY_CLASS
    taken, _, excused = pair_up(truth, trial, crowds=tested.sample.crowds)
    required, classes = truth[~excused, CLASS], trial.found[:, CLASS]
    for class_id in sorted({*required, *classes}):
        counted = (classes == class_id) & (taken >= FALSE)
        yield _named(scenario) | {
            "class": tested.classes.names[int(class_id)],
            "objects": int((required == class_id).sum()),
            "confidences": trial.found[counted, CONFIDENCE].tolist(),
            "hits": (taken[counted] >= 0).astype(int).tolist(),
        }


def _mildest_failures(evaluator: Evaluator, trials: Trials) -> list[Row]:
    """For each object and transformation."""
    archives = defaultdict[str, Archive](
        lambda: Archive(evaluator, ScenarioSpace(), scores_only=True)
    )
    for scenario, trial in trials.items():
        archives[scenario.name].observe(evaluator.judge((scenario,), trial))
    return [row for archive in archives.values() for row in archive.confirm()["failures"]]


def _named(scenario: Scenario) -> Row:
    return {"transformation": scenario.name, "level": scenario.level}
