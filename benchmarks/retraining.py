"""What the default retrain gains under a fresh search, beside its controls. It can be resumed."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from probe_assets.analysis.audit import compare_fresh_searches, pair_objects
from probe_assets.catalogue.columns import FAILURES
from probe_assets.catalogue.replay import replay_rows
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.identity import digest, file_digest
from probe_assets.datasets.dataset import Dataset, Sample, content_digest
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import images_to_test, pick_labelled
from probe_assets.detectors.model import find_model
from probe_assets.execution.engine import Engine, LoadedModel
from probe_assets.search.clean_failures import judge_clean_images
from probe_assets.search.plan import SearchPlan
from probe_assets.search.tables import SearchTables, search_images
from probe_assets.settings.measuring import MethodName, SearchSettings
from probe_assets.settings.project import PerturbationSettings, TrainingSettings
from probe_assets.settings.root import Settings
from probe_assets.training.patchers import FailurePatcher, RandomPatcher
from probe_assets.training.separation import with_separation
from probe_assets.training.trainer import Retraining, TrainingJob, train
from probe_assets.training.training_set import training_images

DEFAULTS = Settings()
CHILD, CONTROLS = "failures", ("random patches", "no patches")
HEADER = "| model | right when clean | unbroken | score | the child's lead (95% interval) |"


@dataclass(frozen=True)
class Bench:
    engine: Engine
    dataset: Dataset
    held_out: list[Sample]
    cache: Path

    def retrained(self, parent: Path, source: str, seed: int) -> Path:
        settings, samples = TrainingSettings(seed=seed), training_images(self.dataset)
        data = content_digest(samples, self.dataset.names)
        key = digest(file_digest(parent), data, settings.model_dump())[:8]
        weights = self.cache / f"{source.replace(' ', '-')}-{seed}-{key}.pt"
        if not weights.exists():
            began = time.monotonic()
            failures = self._training_failures(parent)
            patchers = {
                CHILD: FailurePatcher(failures, DEFAULTS.patch, seed),
                "random patches": RandomPatcher(DEFAULTS.patch, seed),
            }
            settings = with_separation(settings, failures)
            retraining = Retraining(patchers.get(source))
            job = TrainingJob(samples, self.dataset.names, settings, parent, retraining)
            train(job, weights, self.engine.progress)
            self.engine.progress.note(f"{weights} took {time.monotonic() - began:.0f} s.")
        return weights

    def searched(self, weights: Path, method: MethodName = "targeted") -> SearchTables:
        picked = pick_labelled(self.held_out, DEFAULTS.search.images, DEFAULTS.seed)
        effort = SearchSettings(method=method)
        return search_images(self.engine, self._load(weights), picked, SearchPlan(DEFAULTS, effort))

    def under_both_searches(self, weights: Path) -> pd.DataFrame:
        ours, theirs = (self.searched(weights, method).objects for method in ("targeted", "nsga2"))
        worst = {c: np.minimum(ours[c], theirs[c]) for c in ("breaking_budget", "robustness")}
        return ours.assign(**worst, broken=ours["broken"] | theirs["broken"])

    def right_when_clean(self, weights: Path) -> str:
        model = self._load(weights)
        clean = judge_clean_images(self.engine, model, self.held_out, DEFAULTS.verdicts)
        verdicts = clean.objects["verdict"]
        return f"{(verdicts == 'correct').sum()} of {len(verdicts)}"

    def withstood(self, weights: Path, failures: pd.DataFrame) -> pd.DataFrame:
        model = self._load(weights)
        rows = replay_rows(self.engine, model, failures, self.held_out, DEFAULTS.verdicts)
        return rows.loc[rows["replay_verdict"] == "correct", list(FAILURES)]

    def _training_failures(self, parent: Path) -> pd.DataFrame:
        wanted = PerturbationSettings()
        samples = pick_labelled(training_images(self.dataset), wanted.images, DEFAULTS.seed)
        effort = SearchSettings(method=wanted.method, evaluations=wanted.evaluations)
        plan = SearchPlan(DEFAULTS, effort)
        return search_images(self.engine, self._load(parent), samples, plan).failures

    def _load(self, weights: Path) -> LoadedModel:
        return self.engine.load(find_model(weights, DEFAULTS.model), self.dataset.names)


def print_row(name: str, clean: str, objects: pd.DataFrame, child: pd.DataFrame) -> None:
    compared = compare_fresh_searches(pair_objects(objects, child))
    own, (low, high) = compared["old"], compared["gain_interval"]
    lead = "" if objects is child else f"{compared['gain']:+.3f} ({low:.3f} to {high:.3f})"
    unbroken = f"{own['clean_correct'] - own['broken']} of {own['objects']}"
    print(f"| {name} | {clean} | {unbroken} | {own['robustness']:.3f} | {lead} |", flush=True)


def against_controls(bench: Bench, parent: Path, seed: int) -> None:
    child = bench.retrained(parent, CHILD, seed)
    rivals = {"parent": parent} | {name: bench.retrained(parent, name, seed) for name in CONTROLS}
    objects = bench.searched(child).objects
    print_row(f"child, seed {seed}", bench.right_when_clean(child), objects, objects)
    for name, weights in rivals.items():
        print_row(name, bench.right_when_clean(weights), bench.searched(weights).objects, objects)


def under_both_searches(bench: Bench, parent: Path, seed: int) -> None:
    """The parent is spared NSGA-II, which could only lower its score and so raise the gain."""
    objects = bench.under_both_searches(bench.retrained(parent, CHILD, seed))
    print_row(f"child, seed {seed}, both searches", "", objects, objects)
    print_row("parent", "", bench.searched(parent).objects, objects)


def second_generation(bench: Bench, parent: Path, seed: int) -> None:
    child = bench.retrained(parent, CHILD, seed)
    grandchild = bench.retrained(child, CHILD, seed)
    fixed = bench.withstood(child, found := bench.searched(parent).failures)
    kept = f"keeps {len(bench.withstood(grandchild, fixed))} of {len(fixed)} fixes"
    name = f"grandchild, seed {seed}: {kept} ({len(found)} failures)"
    objects = bench.searched(grandchild).objects
    print_row(name, bench.right_when_clean(grandchild), objects, bench.searched(child).objects)


PARTS = {"controls": against_controls, "nsga2": under_both_searches, "again": second_generation}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test", help="choose a recipe on val")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the training")
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    with (
        TerminalProgress() as progress,
        Engine(DEFAULTS.compute, options.cache, progress) as engine,
    ):
        dataset = read_dataset(options.data, progress)
        held_out = images_to_test(dataset, options.split, progress)
        bench = Bench(engine, dataset, held_out, options.cache)
        print(HEADER, "| --- " * 5 + "|", sep="\n")
        for part in options.parts:
            for seed in options.seeds:
                PARTS[part](bench, options.model, seed)


if __name__ == "__main__":
    main()
