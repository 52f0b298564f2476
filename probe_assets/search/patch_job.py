"""One search of one image for patches."""

from dataclasses import dataclass
from functools import partial

from probe_assets.core.arrays import Floats
from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.unit import ImageUnderTest, Job, Tables
from probe_assets.faults.patch import patches_in
from probe_assets.faults.protocol import Candidate
from probe_assets.search.archive import Archive, Claim
from probe_assets.search.blame import Suspects, nearest_patch
from probe_assets.search.clean_job import clean_objects
from probe_assets.search.driver import Method, Search, drive
from probe_assets.search.evaluator import Evaluation, Evaluator
from probe_assets.search.methods.guided import Guided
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
    use_gradients: bool = False
    revision: int = 1
    """The method's, so that a result that an older one found is not reused."""

    def cost(self) -> int:
        return self.evaluations

    def run(self, tested: ImageUnderTest) -> Tables:
        evaluator = Evaluator(tested, self.thresholds)
        space = PatchSpace.around(tested.sample, self.bounds)
        archive = Archive(evaluator, _claims_of)
        most_broken = MostBroken(evaluator, self.patches)
        search = Search(self._method(evaluator, space), space.budget, self.evaluations)
        if self.method == "guided":
            spurious = SpuriousArchive(evaluator, partial(_nearest_patch_alone, space))
            suspects = Suspects(evaluator, space)
            search.observers = suspects, spurious, most_broken
            drive(evaluator, [search], is_rough=True)
            suspects.try_alone()
            for alone in evaluator.confirmed:
                archive.observe(alone)
                most_broken.observe(alone)
        else:
            spurious = SpuriousArchive(evaluator, _whole_candidate)
            search.observers = archive, spurious, most_broken
            drive(evaluator, [search])
        tables = {
            "objects": clean_objects(evaluator),
            "failures": list(archive.failures("budget")),
            "spurious": list(spurious.rows()),
        }
        effort = most_broken.row() | {
            "evaluations": self.evaluations,
            "reference_passes": len(evaluator.confirmed),
        }
        return tables | {"images": [effort]}

    def _method(self, evaluator: Evaluator, space: PatchSpace) -> Method:
        seed = seed_for(self.seed, evaluator.tested.sample.sha256, self.method)
        start = space, evaluator, seed, self.patches, self.warm_start
        if self.method == "guided":
            return Guided(*start, use_gradients=self.use_gradients)
        if self.method == "targeted":
            return Targeted(*start)
        from probe_assets.search.methods.population import PAPER_METHODS  # pymoo loads slowly.

        return PAPER_METHODS[self.method](space, seed, self.population, self.patches)


def _claims_of(evaluation: Evaluation, row: int) -> list[Claim]:
    """An object keeps a patch for each way that it can fail."""
    return [Claim(evaluation.size, evaluation.candidate, evaluation.verdicts[row])]


def _whole_candidate(evaluation: Evaluation, _box: Floats) -> Claim:
    return Claim(evaluation.size, evaluation.candidate)


def _nearest_patch_alone(space: PatchSpace, evaluation: Evaluation, box: Floats) -> Claim:
    alone = (nearest_patch(patches_in(evaluation.candidate), box),)
    return Claim(space.budget(alone), alone)
