"""Plots of searches, stability, transfer and metamorphic scenarios."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from probe_assets.analysis.robustness import FaultScores, weakest_first
from probe_assets.analysis.stability import LEVELS, Stability
from probe_assets.core.arrays import Floats
from probe_assets.core.errors import printable
from probe_assets.report.canvas import colour, log_x, panels, plot

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
_LEVEL_COLOURS = ("#0072b2", "#56b4e9", "#e69f00", "#d55e00")


@plot
def hold_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (axes,) = panels(1, (6, 3.3))
    for index, (name, curve) in enumerate(curves.items()):
        style = {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
        axes.plot(curve["budget"], curve["holding"], label=name, **style)
        axes.fill_between(
            curve["budget"], curve["low"], curve["high"], alpha=0.12, lw=0, color=colour(index)
        )
    log_x(axes)
    axes.set(xlabel="budget", ylabel="share of objects that hold", ylim=(0, 1.02), xlim=(1e-4, 1))
    if len(curves) > 1:
        axes.legend()
    return figure


@plot
def fault_scores(by_model: Mapping[str, Mapping[str, FaultScores]]) -> Figure:
    faults = [*weakest_first([*by_model.values()][-1])]
    figure, sides = panels(2, (4.8, 1.2 + (0.2 + 0.06 * len(by_model)) * len(faults)))
    for index, (model, scores) in enumerate(by_model.items()):
        style = {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)], "ls": ""}
        for row, one in ((row, scores[name]) for row, name in enumerate(faults) if name in scores):
            height = row + 0.7 * ((index + 0.5) / len(by_model) - 0.5)
            points = (
                (one.robustness, one.robustness_interval),
                (one.hold_rate, one.hold_rate_interval),
            )
            for axes, (value, interval) in zip(sides, points, strict=True):
                axes.plot([np.nan if value is None else value], [height], **style)
                if interval:
                    axes.hlines(height, *interval, alpha=0.5, color=colour(index))
        sides[0].plot([], [], label=printable(model), **style)
    for axes, measure in zip(sides, ("robustness", "hold rate"), strict=True):
        axes.set_yticks(range(len(faults)), map(printable, faults))
        axes.set(xlim=(0, 1.02), ylim=(len(faults) - 0.5, -0.5))
        axes.set_xlabel(f"{measure}, with its 95% interval")
        axes.grid(axis="x", alpha=0.3)
    if len(by_model) > 1:
        figure.legend(*sides[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


@plot
def lineage(parents: Mapping[str, str], scores: Mapping[str, float]) -> Figure:
    figure, (axes,) = panels(1, (max(3.5, 1.5 + 0.45 * len(scores)), 3.3))
    places = {name: (index, score) for index, (name, score) in enumerate(scores.items())}
    arrow = {"arrowstyle": "->", "color": "#55606e", "shrinkA": 6, "shrinkB": 6}
    for name, place in places.items():
        if parents[name] in places:
            axes.annotate("", place, places[parents[name]], arrowprops=arrow)
    axes.scatter(range(len(scores)), list(scores.values()), zorder=3)
    axes.set_xticks(range(len(scores)), list(scores), rotation=30, ha="right")
    axes.set(ylabel="robustness score", ylim=(0, 1.02), xlim=(-0.5, len(scores) - 0.5))
    return figure


@plot
def failure_types(counts: Mapping[str, int]) -> Figure:
    figure, (axes,) = panels(1, (4, 3.3))
    axes.bar_label(axes.barh(list(counts)[::-1], list(counts.values())[::-1]), padding=3)
    axes.set(xlabel="failures", xlim=(0, 1.1 * max(*counts.values(), 1)))
    axes.locator_params(axis="x", integer=True)
    return figure


@plot
def stability_levels(by_name: Mapping[str, Stability]) -> Figure:
    figure, sides = panels(2, (4.6, 1.3 + 0.35 * len(by_name)))
    for axes, relation in zip(sides, ("confidence", "localization"), strict=True):
        counts = np.array([one.by_relation[relation].counts for one in by_name.values()])
        shares, start = counts.T / counts.sum(axis=1).clip(min=1), np.zeros(len(by_name))
        for level, fill, share in zip(LEVELS, _LEVEL_COLOURS, shares, strict=True):
            axes.barh([*map(printable, by_name)], share, left=start, color=fill, label=level)
            start += share
        axes.set(title=f"{relation} drift", xlim=(0, 1))
        axes.invert_yaxis()
    figure.legend(*sides[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@plot
def transfer_heat_map(matrices: Mapping[str, pd.DataFrame]) -> Figure:
    side = 2.4 + 0.5 * max(map(len, matrices.values()))
    figure, sides = panels(len(matrices), (side + 0.4, side))
    for axes, (title, matrix) in zip(sides, matrices.items(), strict=True):
        rates = matrix.to_numpy(dtype=np.float64)
        axes.imshow(rates, cmap="Blues", vmin=0, vmax=1)
        for (row, column), rate in np.ndenumerate(rates):
            text, ink = (
                "n/a" if np.isnan(rate) else f"{rate:.0%}",
                "white" if rate > 0.6 else "black",
            )
            axes.text(column, row, text, ha="center", va="center", color=ink)
        axes.set_xticks(
            range(matrix.shape[1]), map(printable, matrix.columns), rotation=30, ha="right"
        )
        axes.set_yticks(range(matrix.shape[0]), map(printable, matrix.index))
        axes.set(title=title, xlabel="found on", ylabel="replayed on")
    return figure


@plot
def scenario_grid(by_level: Mapping[str, Mapping[int, float]]) -> Figure:
    figure, (axes,) = panels(1, (7, 1.1 + 0.3 * len(by_level)))
    for row, levels in enumerate(by_level.values()):
        extent = (0, 1, row + 0.45, row - 0.45)
        cells = axes.imshow([list(levels.values())], extent=extent, cmap="cividis", vmin=0, vmax=1)
    labels = [f"{name} ({len(levels)})" for name, levels in by_level.items()]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_xticks([0, 1], ["mildest level", "strongest"])
    axes.set(ylim=(len(labels) - 0.5, -0.5), aspect="auto")
    figure.colorbar(cells, ax=axes, label="share of images that match")
    return figure


@plot
def training_curves(curves: pd.DataFrame) -> Figure:
    groups = {
        "loss": {"box_loss": "box", "class_loss": "class"},
        "share": {
            "clean_share": "right when clean",
            "hold_rate": "hold rate",
            "map50_95": "mAP50-95",
        },
    }
    filled = curves.dropna(axis="columns", how="all")
    groups = {unit: lines for unit, lines in groups.items() if lines.keys() & set(filled)}
    figure, sides = panels(max(len(groups), 1), (5, 3.3))
    for axes, (unit, lines) in zip(sides, groups.items(), strict=False):
        for index, column in enumerate(name for name in lines if name in filled):
            style = {"marker": _MARKERS[index], "markersize": 4, "label": lines[column]}
            axes.plot(curves["epoch"], curves[column], **style)
        for epoch in curves.loc[curves["kept"], "epoch"]:
            axes.axvline(epoch, color="#55606e", linestyle=":")
        axes.set(xlabel="epoch", ylabel=unit, xlim=(-0.2, curves["epoch"].max() + 0.2))
        axes.locator_params(axis="x", integer=True)
        axes.legend()
    return figure


@plot
def robustness_draws(draws: Floats) -> Figure:
    figure, (axes,) = panels(1, (3.8, 3.3))
    axes.hist(draws, bins=15, range=(draws.min() - 0.005, draws.max() + 0.005))
    axes.axvline(draws.mean(), color=colour(1), label=f"mean {draws.mean():.3f}")
    axes.set(xlabel="R of one draw of images", ylabel="draws")
    axes.legend()
    return figure
