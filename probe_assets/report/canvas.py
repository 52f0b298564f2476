"""The look that all plots share, and their rendering to SVG."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from probe_assets.report.page import Plot

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser has the fonts for any script.
    "svg.hashsalt": "probe",
    "text.parse_math": False,  # A `$` in a class name is just a `$`.
}

Arguments = ParamSpec("Arguments")


def plot(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Plot]:
    """Turn a function that draws a figure into one that gives a `Plot` of the function's name."""

    @wraps(draw)
    def rendered(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plot:
        with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
            svg = io.BytesIO()
            metadata = {"Date": None, "Creator": None}
            draw(*args, **kwargs).savefig(svg, format="svg", metadata=metadata, bbox_inches="tight")
        return Plot(draw.__name__, svg.getvalue())

    return rendered


def panels(columns: int, size: tuple[float, float], rows: int = 1) -> tuple[Figure, Any]:
    """A figure, and its axes in a flat array."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def log_x(axes: Any) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
