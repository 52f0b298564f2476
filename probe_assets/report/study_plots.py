"""Plots of the PROBE study, with a panel or a row of panels for each model."""

import pandas as pd
from matplotlib.figure import Figure

from probe_assets.analysis.study import TYPES, front_of
from probe_assets.core.errors import printable
from probe_assets.report.canvas import colour, log_x, panels, plot
from probe_assets.search.study_job import OBJECTIVES

METHOD_NAMES = {"nsga2": "NSGA-II", "random": "random search"}
_MARKERS = "ox^s"


@plot
def pareto_fronts(candidates: pd.DataFrame) -> Figure:
    figure, grid = panels(2, (4.6, 2.6), rows=candidates["model"].nunique())
    for row, (model, rows) in enumerate(candidates.groupby("model", sort=False)):
        first = rows[(rows["image"] == rows["image"].iloc[0]) & (rows["run"] == 0)]
        for index, (method, name) in enumerate(METHOD_NAMES.items()):
            front = front_of(first[first["method"] == method][OBJECTIVES].to_numpy())
            for column, label in enumerate(("f1, confidence", "f2, IoU")):
                axes = grid[2 * row + column]
                budgets = front[:, 2].clip(min=1e-6)
                axes.scatter(budgets, front[:, column], s=18, marker=_MARKERS[index], label=name)
                axes.set(title=printable(str(model)), xlabel="f3, budget", ylabel=label)
                log_x(axes)
    grid[0].legend()
    return figure


@plot
def convergence(volumes: pd.DataFrame) -> Figure:
    figure, grid = panels(volumes["model"].nunique(), (3.7, 2.9))
    for axes, (model, rows) in zip(grid, volumes.groupby("model", sort=False), strict=True):
        for index, (method, name) in enumerate(METHOD_NAMES.items()):
            means = rows[rows["method"] == method].groupby("evaluations")["hypervolume"].mean()
            axes.plot(means.index, means, marker=_MARKERS[index], label=name)
        axes.set(title=printable(str(model)), xlabel="evaluations", ylabel="mean hypervolume")
    grid[0].legend()
    return figure


@plot
def failure_occurrences(runs: pd.DataFrame) -> Figure:
    figure, grid = panels(2, (4.9, 2.6), rows=runs["model"].nunique())
    for row, (model, rows) in enumerate(
        runs[runs["method"] == "nsga2"].groupby("model", sort=False)
    ):
        by_image, by_run = grid[2 * row], grid[2 * row + 1]
        by_image.boxplot(rows.groupby("image")[TYPES].mean().to_numpy(), tick_labels=TYPES)
        by_image.set(title=f"{printable(str(model))}: across images", ylabel="count per image")
        means = rows.groupby("run")[TYPES].mean()
        for index, name in enumerate(TYPES):
            style = {"marker": _MARKERS[index], "color": colour(index), "label": name}
            by_run.plot(means.index + 1, means[name], **style)
        by_run.set(title="across runs", xlabel="run", xticks=means.index + 1)
    figure.legend(*grid[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
