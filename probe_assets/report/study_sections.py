"""The PROBE study's page, in the order of the paper's tables."""

import pandas as pd

from probe_assets.core.phrases import Summary
from probe_assets.report import plots, study_plots
from probe_assets.report.page import Section, Table
from probe_assets.report.sections import frame_table, rate_matrix, stability_section

STUDY_TABLES = ("candidates", "runs", "convergence", "transfer")
_MEASURES = {
    "hypervolume": "hypervolume (r)",
    "failure_rate": "failure rate (r)",
    "induced_rate": "induced failure rate (r)",
    "budget": "budget of failing patches (Â12)",
    "induced_budget": "budget of inducing patches (Â12)",
}
_RESULT = ("nsga2", "random", "p_value", "effect", "effect_size")


def study_sections(summary: Summary, tables: dict[str, pd.DataFrame]) -> list[Section]:
    models, transfer = summary["by_model"], tables["transfer"]
    comparison = [
        [model, label, *(found[measure][key] for key in _RESULT)]
        for model, found in models.items()
        for measure, label in _MEASURES.items()
    ]
    matrices = {
        name: rate_matrix(transfer[transfer["method"] == method], "failure_rate")
        for method, name in study_plots.METHOD_NAMES.items()
    }
    return [
        Section(
            "NSGA-II against random search",
            "The paper's Table 3, at equal evaluations. Its failure rate includes objects that are "
            "wrong on the clean image; the induced rate does not.",
            plots=[study_plots.convergence(tables["convergence"])],
            tables=[
                Table(["model", "measure", "NSGA-II", "random", "p", "effect", "size"], comparison)
            ],
        ),
        Section(
            "Pareto fronts",
            "The first run on the first image: down and to the left is more harm for less change.",
            plots=[study_plots.pareto_fronts(tables["candidates"])],
        ),
        Section(
            "Transfer of the study's results",
            "The paper's Table 4: on held-out images, the share of the column's result candidates "
            "that fail on the row.",
            plots=[plots.transfer_heat_map(matrices)],
            tables=[frame_table(transfer)],
        ),
        Section(
            "Failure occurrences",
            "The paper's Figure 3: objects that fail in each way, summed over NSGA-II's result.",
            plots=[study_plots.failure_occurrences(tables["runs"])],
        ),
        stability_section(
            {model: found["stability"] for model, found in models.items()}, "Stability in the study"
        ),
    ]
