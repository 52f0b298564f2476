"""One search of one image for patches."""

from dataclasses import dataclass

from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.unit import Job, Subject, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.search.archive import Archive, Claim
from probe_assets.search.clean_job import clean_objects
from probe_assets.search.driver import Method, Search, drive
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.methods.targeted import Targeted
from probe_assets.search.patch_space import PatchSpace
from probe_assets.search.side_effects import MostBroken, SpuriousArchive
from probe_assets.settings.measuring import MethodName, PatchBounds


@dataclass(frozen=True)
class PatchJob(Job):
    method: MethodName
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
        evaluator = Evaluator(subject, self.thresholds)
        space = PatchSpace.around(subject.sample, self.bounds)
        archive = Archive(evaluator, _claims_of)
        spurious, most_broken = SpuriousArchive(evaluator), MostBroken(evaluator)
        method, observers = self._method(evaluator, space), (archive, spurious, most_broken)
        drive(evaluator, [Search(method, space.budget, self.evaluations, observers)])
        tables = {
            "objects": clean_objects(evaluator),
            "failures": list(archive.failures("budget")),
            "spurious": list(spurious.rows()),
        }
        effort = most_broken.row() | {
            "evaluations": self.evaluations,
            "reference_passes": evaluator.reference_passes,
        }
        return tables | {"images": [effort]}

    def _method(self, evaluator: Evaluator, space: PatchSpace) -> Method:
        seed = seed_for(self.seed, evaluator.subject.sample.sha256, self.method)
        if self.method == "targeted":
            clean, truth = evaluator.clean, evaluator.subject.truth
            return Targeted(space, truth, clean, seed, self.patches, self.warm_start)
        from probe_assets.search.methods.population import PAPER_METHODS  # pymoo loads slowly.

        return PAPER_METHODS[self.method](space, seed, self.population, self.patches)


def _claims_of(evaluation: Evaluation, row: int) -> list[Claim]:
    """An object keeps a patch for each way that it can fail."""
    return [Claim(evaluation.size, evaluation.candidate, evaluation.verdicts[row])]
