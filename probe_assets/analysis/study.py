"""The PROBE paper's Tables 3 to 5 and Figure 3, from the results of its runs."""

from typing import Any

import numpy as np
import pandas as pd

from probe_assets.analysis.contrasts import FALSE_CLAIMS
from probe_assets.analysis.stability import Stability, summarise_stability
from probe_assets.analysis.statistics import MethodComparison, budget_test, hypervolume, paired_test
from probe_assets.core.arrays import Floats
from probe_assets.core.phrases import listed, percent
from probe_assets.core.verdicts import FAILURE_TYPES
from probe_assets.settings.measuring import StabilitySettings
from probe_assets.storage.records import DataRecord, Finding, Measure, Record, Result

RUN_KEY = ["model", "image", "method", "run"]
TYPES = [str(verdict) for verdict in FAILURE_TYPES]


class StudySize(Record):
    images: int
    transfer_images: int
    runs: int
    generations: int


class ModelStudy(Record):
    images: int
    hypervolume: MethodComparison
    failure_rate: MethodComparison
    induced_rate: MethodComparison
    budget: MethodComparison
    induced_budget: MethodComparison
    occurrences_per_image: dict[str, float]
    stability: Stability
    sha256: str | None


class CandidateTransfer(Record):
    method: str
    target: str
    source: str
    candidates: int
    out_of_scope: int
    failure_rate: Measure
    induced_rate: Measure


class StudyResult(Result):
    kind: str = "study"
    by_model: dict[str, ModelStudy]
    transfer: list[CandidateTransfer]
    size: StudySize
    data: DataRecord

    def headline(self) -> list[str]:
        return [
            f"{name}: {percent(one.failure_rate.nsga2)} of NSGA-II's results fail, against "
            f"{percent(one.failure_rate.random)} of random search's (induced: "
            f"{percent(one.induced_rate.nsga2)} against {percent(one.induced_rate.random)})."
            for name, one in self.by_model.items()
        ]


def study_finding(by_model: dict[str, ModelStudy]) -> Finding:
    p_values = {name: one.induced_rate.p_value for name, one in by_model.items()}
    if ahead := [name for name, p in p_values.items() if p is not None and p < FALSE_CLAIMS]:
        said = f"NSGA-II induces more failures than random search on {listed(ahead)}."
        return Finding(tone="good", label="NSGA-II finds more", sentence=said)
    said = "On no model does NSGA-II induce clearly more failures than random search."
    return Finding(tone="unknown", label="No clear difference", sentence=said)


def front_of(objectives: Floats) -> Floats:
    from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

    return np.asarray(
        objectives[NonDominatedSorting().do(objectives, only_non_dominated_front=True)]
    )


def with_hypervolumes(convergence: pd.DataFrame) -> pd.DataFrame:
    """Each model's objectives are scaled by the extremes of all its final fronts."""
    parts = []
    for _, rows in convergence.groupby("model", sort=False):
        fronts = [front_of(np.array(objectives)) for objectives in rows["objectives"]]
        is_final = rows["evaluations"] == rows["evaluations"].max()
        final = np.vstack([front for front, last in zip(fronts, is_final, strict=True) if last])
        volumes = [hypervolume(front, final.min(axis=0), final.max(axis=0)) for front in fronts]
        parts.append(rows[[*RUN_KEY, "evaluations"]].assign(hypervolume=volumes))
    return pd.concat(parts, ignore_index=True)


def runs_table(candidates: pd.DataFrame, convergence: pd.DataFrame) -> pd.DataFrame:
    """A row a run: its hypervolume, its failure rates, and its failure occurrences by type."""
    grouped = candidates.groupby(RUN_KEY, sort=False)
    rates = grouped.agg(failure_rate=("fails", "mean"), induced_rate=("induced", "mean"))
    final = convergence.sort_values("evaluations").groupby(RUN_KEY)["hypervolume"].last()
    return rates.join(final).join(grouped[TYPES].sum()).reset_index()


def summarise_model(
    candidates: pd.DataFrame, runs: pd.DataFrame, stability: StabilitySettings, sha256: str | None
) -> ModelStudy:
    paired = runs.pivot(index=["image", "run"], columns="method")
    probe, random = (candidates[candidates["method"] == name] for name in ("nsga2", "random"))
    probe_runs = runs[runs["method"] == "nsga2"]

    def sides(measure: str) -> tuple[Any, Any]:
        return paired[measure, "nsga2"], paired[measure, "random"]

    return ModelStudy(
        images=runs["image"].nunique(),
        hypervolume=paired_test(*sides("hypervolume"), "two-sided"),
        failure_rate=paired_test(*sides("failure_rate"), "greater"),
        induced_rate=paired_test(*sides("induced_rate"), "greater"),
        budget=budget_test(probe["f3"][probe["fails"]], random["f3"][random["fails"]]),
        induced_budget=budget_test(probe["f3"][probe["induced"]], random["f3"][random["induced"]]),
        occurrences_per_image={name: probe_runs[name].mean() for name in TYPES},
        stability=summarise_stability(probe, stability),
        sha256=sha256,
    )


def candidate_transfer(replays: pd.DataFrame) -> pd.DataFrame:
    """Table 4. Candidates on images with no object that the target knows are only counted."""
    cell = ["method", "target", "source"]
    judged = replays[replays["in_scope"]].groupby(cell, sort=False)
    rates = judged.agg(failure_rate=("fails", "mean"), induced_rate=("induced", "mean"))
    counts = replays.assign(out_of_scope=~replays["in_scope"]).groupby(cell, sort=False)
    totals = counts.agg(candidates=("fails", "size"), out_of_scope=("out_of_scope", "sum"))
    return totals.join(rates).reset_index()
