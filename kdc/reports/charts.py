"""The router page's charts, as SVG. No user's text enters a chart: names belong in the page's tables."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kdc.evaluation.breakdown import threshold_curves
from kdc.evaluation.routing import Outcomes, calibration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _ORANGE, _GREY = "#2f5fd0", "#d9730d", "#8a93a3"
_STYLE = {
    "figure.figsize": (4.2, 3.1),
    "figure.constrained_layout.use": True,
    "font.size": 9.5,
    "axes.axisbelow": True,
    "axes.edgecolor": "#c9ced8",
    "axes.grid": True,
    "axes.labelcolor": "#5b6475",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#edeff3",
    "legend.edgecolor": "none",
    "legend.fontsize": 8.5,
    "xtick.color": "#5b6475",
    "ytick.color": "#5b6475",
    "svg.fonttype": "none",
    "svg.hashsalt": "kdc",  # The same data give the same page.
}
_CURVES = {
    "answered": ("in scope, answered", _GREY),
    "accuracy": ("in scope, answered rightly", _BLUE),
    "oos_recall": ("out of scope, rejected", _ORANGE),
}


def svg(draw: Callable[..., None], *values: Any) -> str:
    """An `<svg>` element with what `draw(axes, *values)` draws."""
    from matplotlib import style
    from matplotlib.figure import Figure

    drawing = io.StringIO()
    with style.context(["default", _STYLE]):
        figure = Figure()
        draw(figure.subplots(), *values)
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + drawing.getvalue().partition("<svg")[2]


def reliability(axes: "Axes", inside: Outcomes) -> None:
    count, confidence, accuracy = calibration(inside)
    axes.plot([0, 1], [0, 100], color=_GREY, linestyle="--", linewidth=1)
    axes.plot(confidence, 100 * accuracy, color=_BLUE, linewidth=1)
    axes.scatter(confidence, 100 * accuracy, s=8 + 160 * count / count.max(), color=_BLUE, clip_on=False)
    axes.set(xlabel="Score of the best domain", ylabel="Top-1, %", xlim=(0, 1), ylim=(0, 102))


def rejection(axes: "Axes", outcomes: Outcomes, threshold: float) -> None:
    low, high = outcomes.scope_score.min(initial=0), outcomes.scope_score.max(initial=1)
    thresholds = np.linspace(low, high, 201)
    for key, curve in threshold_curves(outcomes, thresholds).items():
        name, colour = _CURVES[key]
        axes.plot(thresholds, curve, label=name, color=colour)
    axes.axvline(float(np.clip(threshold, low, high)), color="#1c2333", linestyle="--", linewidth=1)
    axes.set(xlabel="Threshold", ylabel="Rows, %", xlim=(low, high), ylim=(0, 102))
    axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.18), ncols=2, columnspacing=1, handlelength=1)


def spread(axes: "Axes", top1_by_domain: Sequence[float]) -> None:
    axes.hist(top1_by_domain, bins=20, range=(0, 100), color=_BLUE, rwidth=0.85)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="Top-1, %", ylabel="Domains", xlim=(0, 100))
