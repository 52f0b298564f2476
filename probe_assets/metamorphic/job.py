"""Every scenario on one image: the unit of work behind `probe metamorphic`."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.catalogue.columns import FAILURES, gather
from probe_assets.catalogue.failure import failure_row
from probe_assets.catalogue.trial import Trial, reference_trial
from probe_assets.core.arrays import ANY_CLASS, CLASS, CONFIDENCE, Detections
from probe_assets.core.verdicts import Matches, Thresholds, are_in_crowds
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.base import batches
from probe_assets.execution.rows import box_fields
from probe_assets.execution.unit import ImageUnderTest, Job, Row, Tables
from probe_assets.faults.scenarios.geometry import moved_boxes
from probe_assets.faults.scenarios.transformations import BUILT_IN, Scenario, ScenarioFault
from probe_assets.metamorphic.matching import pair_up, rank_for_precision

CLEAN = Scenario("clean", 0, 0)
_BATCH = 8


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
        return replace(self, thresholds=thresholds)._run(tested)

    def _run(self, tested: ImageUnderTest) -> Tables:
        trials = dict(self._trials(tested))
        clean = self._confident(tested.clean)
        tables: Tables = defaultdict(list)
        tables["images"].append({"clean_detections": len(clean)})
        if len(clean):
            self._compare(tested, clean, trials, tables)
        if not self.catalogues:
            return dict(tables)
        if self.is_labelled:
            on_clean = Trial(tested.clean, None, tested.image.shape[:2])
            for scenario, trial in ({CLEAN: on_clean} | trials).items():
                tables["ranked"] += self._ranked(tested, scenario, trial)
        tables["failures"] += self._violations(tested, clean, trials)
        return dict(tables)

    def _trials(self, tested: ImageUnderTest) -> Iterator[tuple[Scenario, Trial]]:
        for batch in batches(self.scenarios, _BATCH):
            changed = [s.apply(tested.image, tested.sample.sha256, self.folder) for s in batch]
            detected = tested.detect([image for image, _ in changed])
            for scenario, (image, matrix), found in zip(batch, changed, detected, strict=True):
                yield scenario, Trial(found, matrix, image.shape[:2])

    def _confident(self, found: Detections) -> Detections:
        return np.asarray(found[self.thresholds.are_confident(found)])

    def _compare(
        self,
        tested: ImageUnderTest,
        clean: Detections,
        trials: dict[Scenario, Trial],
        tables: Tables,
    ) -> None:
        fates: dict[tuple[str, int], list[tuple[int, bool]]] = defaultdict(list)
        for scenario, trial in trials.items():
            found = self._confident(trial.found)
            overlap = trial.overlap(clean, found)
            pairing = pair_up(clean, found, overlap, self.thresholds.iou)
            tables["trials"].append(
                _named(scenario)
                | {
                    "matches": pairing.matches,
                    "lost": int(pairing.lost.sum()),
                    "extra": pairing.extra,
                    "excused": int(overlap.excused.sum()),
                }
            )
            for row in np.flatnonzero(~overlap.excused).tolist():
                fates[scenario.name, row].append((scenario.level, bool(pairing.lost[row])))
        for (name, row), fate in fates.items():
            lost_at = [level for level, lost in fate if lost]
            tables["objects"].append(
                {
                    "transformation": name,
                    "detection": row,
                    "class": tested.classes.names[int(clean[row, CLASS])],
                    **box_fields(clean[row]),
                    "levels_in_frame": len(fate),
                    "levels_kept": len(fate) - len(lost_at),
                    "first_lost_level": min(lost_at, default=None),
                }
            )

    def _ranked(self, tested: ImageUnderTest, scenario: Scenario, trial: Trial) -> Iterator[Row]:
        truth = tested.truth.copy()
        if tested.classes.is_agnostic:
            truth[:, CLASS] = ANY_CLASS
        overlap = trial.overlap(truth)
        outcomes = rank_for_precision(truth, trial.found, overlap, self.thresholds.iou)
        crowds = moved_boxes(tested.sample.crowds, trial.matrix)
        outcomes[(outcomes == 0) & are_in_crowds(trial.found, crowds)] = -1
        required = truth[~overlap.excused, CLASS]
        for class_id in sorted({*required, *trial.found[:, CLASS]}):
            counted = (trial.found[:, CLASS] == class_id) & (outcomes >= 0)
            yield _named(scenario) | {
                "class": tested.classes.names[int(class_id)],
                "objects": int((required == class_id).sum()),
                "confidences": trial.found[counted, CONFIDENCE].tolist(),
                "hits": outcomes[counted].tolist(),
            }

    def _violations(
        self, tested: ImageUnderTest, clean: Detections, trials: dict[Scenario, Trial]
    ) -> Iterator[Row]:
        """For each object and transformation, the mildest level that a full pass confirms.

        Without labels, the clean image's detections stand in for them.
        """
        truth, objects = tested.truth, tested.objects
        if not self.is_labelled:
            truth, objects = clean[:, [0, 1, 2, 3, CLASS]], np.arange(len(clean))
        was_right = ~Matches(truth, tested.clean).are_wrong(self.thresholds)
        unbroken = {scenario.name: was_right.copy() for scenario in trials}
        for scenario, trial in trials.items():
            matches, excused = trial.against(truth)
            suspects = unbroken[scenario.name] & ~excused & matches.are_wrong(self.thresholds)
            if not suspects.any():
                continue
            candidate = (ScenarioFault(scenario, tested.sample.sha256, self.folder),)
            matches, _ = reference_trial(tested, candidate).against(truth)
            verdicts = matches.verdicts(self.thresholds)
            decisive = matches.are_decisive(self.thresholds, self.thresholds.clearance)
            for row in np.flatnonzero(suspects & decisive & matches.are_wrong(self.thresholds)):
                unbroken[scenario.name][row] = False
                box, verdict = truth[row], verdicts[row]
                yield failure_row(tested, box, verdict, candidate, trial.found, trial.matrix) | {
                    "object": int(objects[row]),
                    "true_class": tested.classes.names[int(box[CLASS])],
                    "labelled": self.is_labelled,
                }


def _named(scenario: Scenario) -> Row:
    return {"transformation": scenario.name, "level": scenario.level}


def violations(samples: Sequence[Sample], results: Sequence[Tables]) -> pd.DataFrame:
    """In the catalogue's columns, mildest first."""
    failures = gather(samples, results, "failures", FAILURES)
    levels = [json.loads(perturbation)["level"] for perturbation in failures["perturbation"]]
    return failures.assign(level=levels).sort_values(["level", "id"]).drop(columns="level")
