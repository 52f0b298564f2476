"""The PROBE study's page, in the order of the paper's tables."""

import pandas as pd

from probe_assets.analysis.study import StudyResult
from probe_assets.report import plots, study_plots
from probe_assets.report.page import Section, Table
from probe_assets.report.sections import frame_table, rate_matrix, stability_section

STUDY_TABLES = ("candidates", "runs", "convergence", "transfer")


def study_sections(result: StudyResult, tables: dict[str, pd.DataFrame]) -> list[Section]:
    transfer = tables["transfer"]
    comparison = [
        [model, label, test.nsga2, test.random, test.p_value, test.effect, test.effect_size]
        for model, one in result.by_model.items()
        for label, test in (
            ("hypervolume (r)", one.hypervolume),
            ("failure rate (r)", one.failure_rate),
            ("induced failure rate (r)", one.induced_rate),
            ("budget of failing patches (Â12)", one.budget),
            ("budget of inducing patches (Â12)", one.induced_budget),
        )
    ]
    matrices = {
        name: rate_matrix(transfer[transfer["method"] == method], "failure_rate")
        for method, name in study_plots.METHOD_NAMES.items()
    }
    return [
        Section(
            "NSGA-II against random search",
            "The paper's Table 3, at equal evaluations. Its failure rate includes objects that are "
            "wrong on the clean image; the induced rate does not. A patch's budget is the share of "
            "the frame that it covers, times its strength as a share of the most allowed.",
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
            {model: one.stability for model, one in result.by_model.items()},
            "Stability in the study",
        ),
    ]
