"""One search of one image: the unit of work behind a catalogue."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.rows import object_fields
from probe_assets.execution.unit import Job, Row, Subject, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.search.archive import Archive
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.methods.targeted import targeted
from probe_assets.search.space import Space
from probe_assets.settings.measuring import Method, PatchBounds


@dataclass(frozen=True)
class SearchJob(Job):
    method: Method
    evaluations: int
    seed: int
    bounds: PatchBounds
    thresholds: Thresholds
    patches: int = 1
    population: int = 40
    warm_start: tuple[Candidate, ...] = ()

    def cost(self) -> int:
        return self.evaluations

    def run(self, subject: Subject) -> Tables:
        space = Space.around(subject.sample, self.bounds)
        evaluator = Evaluator(subject, space, self.thresholds, self.evaluations)
        findings = Archive(evaluator)
        self._search(evaluator, seed_for(self.seed, subject.sample.sha256, self.method))
        tables = {
            "objects": list(_clean_objects(evaluator)),
            "failures": list(findings.failures()),
            "spurious": list(findings.spurious()),
        }
        effort = findings.widest() | {
            "evaluations": evaluator.spent,
            "reference_passes": findings.full_passes,
        }
        return tables | {"images": [effort]}

    def _search(self, evaluator: Evaluator, seed: int) -> None:
        if self.method == "targeted":
            targeted(evaluator, seed, self.patches, self.warm_start)
            return
        from probe_assets.search.methods.population import nsga2, random_search

        method = nsga2 if self.method == "nsga2" else random_search
        deque(method(evaluator, seed, self.population, self.patches), maxlen=0)


def _clean_objects(evaluator: Evaluator) -> Iterator[Row]:
    subject, clean = evaluator.subject, evaluator.clean
    confidence, iou = clean.matches.best_of_same_class()
    is_firm = clean.matches.are_decisive(evaluator.thresholds, evaluator.thresholds.borderline)
    for row, verdict in enumerate(clean.verdicts):
        yield object_fields(subject, row) | {
            "clean_verdict": str(verdict),
            "clean_confidence": confidence[row],
            "clean_iou": iou[row],
            "borderline": not is_firm[row],
        }
