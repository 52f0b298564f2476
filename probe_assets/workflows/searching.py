"""Search a set of images, and gather what the units found into tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from probe_assets.analysis import catalogue
from probe_assets.analysis.robustness import score_by, score_objects, size_classes
from probe_assets.core.patch import Candidate
from probe_assets.core.settings import SearchSettings, Settings
from probe_assets.core.store import Summary
from probe_assets.core.verdicts import FAILURE_TYPES
from probe_assets.datasets.dataset import Sample
from probe_assets.datasets.splits import pick
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.execution.unit import Unit
from probe_assets.search.job import SearchJob
from probe_assets.workflows.lineage import with_objects


@dataclass(frozen=True)
class SearchTables:
    failures: pd.DataFrame
    spurious: pd.DataFrame
    objects: pd.DataFrame
    images: pd.DataFrame

    def summary(self) -> Summary:
        verdicts = self.failures["verdict"]
        return {
            "images": len(self.images),
            "evaluations": self.images["evaluations"].sum(),
            "reference_passes": self.images["reference_passes"].sum(),
            **score_objects(self.objects),
            "failures": len(verdicts),
            "failures_by_type": {str(kind): (verdicts == kind).sum() for kind in FAILURE_TYPES},
            "spurious": len(self.spurious),
            "most_broken_at_once": self.images["most_broken"].max(),
            "by_class": score_by(self.objects, "true_class"),
            "by_size": score_by(self.objects, "size"),
        }


def pick_labelled(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    return pick((sample for sample in samples if len(sample.truth)), count, seed)


def search_images(
    engine: Engine,
    model: LoadedModel,
    samples: Sequence[Sample],
    settings: Settings,
    effort: SearchSettings,
    warm_start: Mapping[str, tuple[Candidate, ...]] | None = None,
) -> SearchTables:
    samples = with_objects(samples, [model])
    units = [
        Unit(
            sample,
            SearchJob(
                method=effort.method,
                evaluations=effort.evaluations_for(int(model.classes.in_scope(sample.truth).sum())),
                seed=settings.seed,
                bounds=settings.patch,
                thresholds=settings.verdicts,
                patches=effort.patches,
                population=effort.population,
                warm_start=(warm_start or {}).get(sample.sha256, ()),
            ),
        )
        for sample in samples
    ]
    results = engine.run(model, units, f"Searching {model.model.origin}")
    failures = catalogue.gather(samples, results, "failures", catalogue.FAILURES)
    spurious = catalogue.gather(samples, results, "spurious", catalogue.SPURIOUS)
    objects = catalogue.with_breaking_budgets(
        catalogue.gather(samples, results, "objects"), failures
    )
    long_sides = objects["image"].map({s.name: max(s.height, s.width) for s in samples})
    borderline = objects.set_index(catalogue.OBJECT_KEY)["borderline"]
    return SearchTables(
        catalogue.smallest_first(failures.join(borderline, on=catalogue.OBJECT_KEY)),
        catalogue.smallest_first(spurious),
        objects.assign(size=size_classes(objects, long_sides)),
        catalogue.gather(samples, results, "images"),
    )
