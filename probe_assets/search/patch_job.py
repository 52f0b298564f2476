"""One search of one image for patches."""

from dataclasses import dataclass

from probe_assets.core.identity import seed_for
from probe_assets.core.verdicts import Thresholds
from probe_assets.execution.unit import ImageUnderTest, Job, Tables
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.stored import candidate_to_json
from probe_assets.search.archive import Archive
from probe_assets.search.driver import Search, Task, drive
from probe_assets.search.evaluator import Evaluator
from probe_assets.search.patch_space import PatchSpace
from probe_assets.settings.measuring import MethodName, PatchBounds

_CONFIRMATIONS_AN_OBJECT = 4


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
    objects: int = 0
    scores_only: bool = False

    def cost(self) -> int:
        return self.evaluations + _CONFIRMATIONS_AN_OBJECT * self.objects

    def run(self, tested: ImageUnderTest) -> Tables:
        evaluator = Evaluator(tested, self.thresholds)
        space = PatchSpace.around(tested.sample, self.bounds, self.patches)
        seed = seed_for(self.seed, tested.sample.sha256, self.method)
        task = Task(space, evaluator, seed, self.population, self.warm_start, self.use_gradients)
        archive = Archive(evaluator, space, scores_only=self.scores_only)
        drive(evaluator, [search := Search(task.start(self.method), self.evaluations, archive)])
        tables, most = archive.confirm(), archive.most_broken()
        effort = {
            "evaluations": search.spent,
            "reference_passes": evaluator.reference_passes,
            "most_broken": int(most.induced.sum()),
            "most_broken_perturbation": candidate_to_json(most.candidate)
            if most.candidate
            else None,
        }
        return tables | {"objects": evaluator.clean_objects(), "images": [effort]}
