"""The plots of `simcluster fit`: faults over time, gaps beside each model, and repair times."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simcluster.fit import repairs
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.model_choice import ModelComparison
from simcluster.report import style
from simcluster.report.fit import MODEL_LABELS
from simcluster.report.text import counted
from simcluster.scenario.model import Delay
from simcluster.units import DAY, HOUR, MINUTE, YEAR, format_duration

_BARS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "30 days": 30 * DAY}
_MOST_BARS = 400
_DASHES = ("--", ":", "-.", "--")
"""The line of each model in `MODEL_LABELS`, unless it is the chosen one."""


def fit_plots(analysis: LogAnalysis) -> dict[str, style.Plot]:
    """Return, by name, the plots of a fit for which its log has enough data."""
    plots = {"faults": _over_time(analysis)}
    if comparison := analysis.choice.comparison:
        plots["gaps"] = _gaps(comparison, analysis.choice.kind)
    if analysis.repairs and analysis.repair and analysis.repair.mean > 0:
        plots["repairs"] = _repairs(analysis.repairs, analysis.repair)
    return plots


def _over_time(analysis: LogAnalysis) -> style.Plot:
    log = analysis.log
    fitting = [(name, width) for name, width in _BARS.items() if log.length / width <= _MOST_BARS]
    name, width = fitting[0] if fitting else ("year", YEAR)
    unit, unit_name = style.time_unit(log.length)
    plot, (bars, total) = style.figure("Faults over time", analysis.extent, columns=2)
    edges = np.arange(math.ceil(log.length / width) + 1) * width
    bars.stairs(np.histogram(log.times, edges)[0], edges / unit, fill=True, color=style.ACCENT)
    bars.set_ylabel(f"faults in each {name}")

    moments = np.linspace(0, log.length, 2000)
    so_far = np.searchsorted(log.times, moments, side="right")
    total.plot(moments / unit, so_far, color=style.ACCENT, label="log", drawstyle="steps-post")
    usage = log.usage
    steady = np.interp(moments, usage.times, usage.node_seconds) if usage else moments
    label = "steady per running node" if usage else "at a steady rate"
    total.plot(moments / unit, steady / steady[-1] * so_far[-1], label=label, **style.IDEAL)
    total.set_ylabel("faults so far")
    style.legend(plot)
    for axes in (bars, total):
        axes.set(xlabel=f"{unit_name} into the window", xlim=(0, log.length / unit), ylim=(0, None))
        axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return plot


def _gaps(comparison: ModelComparison, chosen: str) -> style.Plot:
    histogram = comparison.histogram
    plot, (short, long) = style.figure(
        "Gaps between faults",
        "The share of gaps that last at least so long: short gaps on the left, long on the right",
        columns=2,
    )
    edges, observed = histogram.edges[1:], histogram.observed()[1:]
    unit_name, unit = ("hours", HOUR) if edges.max(initial=0) > 3 * HOUR else ("minutes", MINUTE)
    for axes, x in ((short, edges), (long, edges / unit)):
        seen = np.where(observed > 0, observed, np.nan)
        axes.plot(x, seen, "o", color=style.INK, markersize=3, label="log", zorder=3)
        for index, (name, label) in enumerate(MODEL_LABELS.items()):
            if model := comparison.models.get(name):
                look: dict[str, Any] = {"label": label, "linestyle": _DASHES[index], "lw": 1.2}
                if name == chosen:
                    look = {"label": f"{label} (chosen)", "lw": 2}
                axes.plot(x, histogram.survival(model)[1:], color=style.SERIES[index], **look)
    _survival_axes(short, "gap")
    style.legend(plot)
    long.set(yscale="log", ylim=(0.5 / histogram.counts.sum(), 1.1), xlim=(0, None))
    long.set_xlabel(f"gap, in {unit_name}")
    long.yaxis.set_major_formatter(style.percent_ticks())
    long.yaxis.set_minor_formatter("")
    return plot


def _repairs(seen: repairs.KaplanMeier, delay: Delay) -> style.Plot:
    subtitle = (
        f"{counted(seen.ended, 'repair')}, with a mean of {format_duration(seen.mean.mean)}"
        + (f", allowing for {seen.open:,} still open" if seen.open else "")
    )
    plot, (axes,) = style.figure("Repair times", subtitle)
    lengths = seen.values[seen.values > 0]
    times = np.geomspace(lengths[0] / 2, lengths[-1] * 1.5, 1000)
    observed = np.append(1.0, seen.survival)[np.searchsorted(seen.values, times, side="right")]
    axes.plot(times, observed, color=style.INK, drawstyle="steps-post", label="log")
    fitted = repairs.survival(delay, times)
    axes.plot(times, fitted, "--", color=style.ACCENT, label=f"{delay.distribution}, as written")
    _survival_axes(axes, "time since the fault")
    axes.set_ylabel("nodes still out")
    style.legend(plot)
    return plot


def _survival_axes(axes: Axes, label: str) -> None:
    """Give a plot a logarithmic x axis of durations and a y axis of percentages."""
    axes.set(xscale="log", xlabel=label, ylim=(0, 1.02))
    style.duration_axis(axes.xaxis, most=12)
    axes.yaxis.set_major_formatter(style.percent_ticks())
