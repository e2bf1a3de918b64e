"""The plots of `optimize` and `sensitivity`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simcluster.decide.search_findings import (
    BestInterval,
    BestSpares,
    BestValue,
    Sensitivity,
    TargetPoint,
    TargetValue,
)
from simcluster.report import style
from simcluster.report.optimize import tolerance_words
from simcluster.report.plots.choice import TITLES, value_plot
from simcluster.report.plots.estimates import forest_plot
from simcluster.report.plots.rows import MOST_ROWS
from simcluster.report.plots.sweep import draw_estimates
from simcluster.report.plots.sweep_axes import tick_values
from simcluster.report.sensitivity import relative_gain
from simcluster.report.view import ResultView
from simcluster.units import DAY, HOUR, MINUTE, format_duration

_ROUND_TIMES = [
    *(n * 10.0**power for power in range(-3, 1) for n in (1, 2, 5)),
    *(10, 20, 30),
    *(MINUTE * n for n in (1, 2, 5, 10, 20, 30)),
    *(HOUR * n for n in (1, 2, 4, 8, 12)),
    *(DAY * n for n in (1, 2, 4, 7, 14, 30, 90, 365)),
]
_SEEN_POINTS = 0.03
"""The range of goodput that a plot of spares shows. With too few, goodput falls to nothing."""


def sensitivity_plot(view: ResultView) -> style.Plot:
    """Plot what each twofold improvement gains."""
    found = view.findings
    assert isinstance(found, Sensitivity)
    entries = [(each.key, relative_gain(found, each)) for each in found.gains[:MOST_ROWS]]
    subtitle = "Each made twice as good, with 95% confidence intervals."
    if found.retuned:
        entries.insert(0, ("re-tuning the interval alone", relative_gain(found, found.retuned)))
        subtitle += " The gains below the first line come on top of re-tuning."
    measure = {
        "goodput": f"gain in {view.measure} (percentage points)",
        "cost": "cost saved (%)",
        "finish": "time saved (%)",
        "deadline": "gain in the chance of meeting the deadline (percentage points)",
    }[found.by]
    plot = forest_plot("What to fix first", subtitle, entries, measure)
    if found.retuned:
        plot.axes[0].axhline(0.5, color=style.MUTED, linewidth=0.6)
    return plot


def optimum_plot(view: ResultView) -> style.Plot:
    """Plot the result at each value that `optimize` tried, with the best or the target marked."""
    if isinstance(found := view.findings, TargetValue):
        return _target(view, found)
    if isinstance(found, BestValue):
        return value_plot(found)
    assert isinstance(found, BestInterval | BestSpares)
    return _interval(found) if isinstance(found, BestInterval) else _spares(found)


def _interval(found: BestInterval) -> style.Plot:
    job = next(job for job in found.jobs if job.job == found.job)
    whose = f" of job {job.job}" if found.jobs[1:] and found.by == "goodput" else ""
    subtitle = f"Relative to the best. The band is within {tolerance_words(found.by)} of it."
    plot, axes = _figure(f"{TITLES[found.by]}{whose} by checkpoint interval", subtitle)
    scale, unit = 1.0, "percentage points"
    if found.choice and found.by in ("cost", "finish"):
        scale, unit = 1 / (found.choice.policies[0].figure(found.by).mean or 1), "%"
    curve = [(point.interval_s, point.difference.scaled(scale)) for point in job.curve]
    axes.set(xscale="log", xlabel="checkpoint interval", ylabel=f"difference ({unit})")
    if not curve or not job.flat_range_s:
        return plot
    draw_estimates(axes, curve, style.series(0))
    first, last = curve[0][0], curve[-1][0]
    low, high = job.flat_range_s
    _band(axes, low or first, high or last)
    # Young's and Daly's intervals are for a fixed schedule and their own local tier.
    plain = job.schedule == "fixed" and job.local_interval_s is None
    marks = {each.policy: each.interval_s for each in found.others if plain}
    _vertical_lines(axes, {"best": job.interval_s, **marks}, first, last, format_duration)
    ticks = [time for time in _ROUND_TIMES if first <= time <= last] or [first, last]
    tick_values(axes, {time: format_duration(time) for time in ticks})
    axes.minorticks_off()
    style.points_axis(axes.yaxis, most=6)
    return plot


def _spares(found: BestSpares) -> style.Plot:
    subtitle = "Over all GPUs paid for, spares included. The band is within 0.1 point of the best."
    plot, axes = _figure(f"Goodput by {found.noun}s", subtitle)
    curve = [(point.value, point.paid_goodput) for point in found.curve]
    top = max(estimate.mean for _, estimate in curve)
    near = [index for index, (_, each) in enumerate(curve) if each.mean >= top - _SEEN_POINTS]
    curve = curve[max(near[0] - 1, 0) : near[-1] + 2]
    draw_estimates(axes, curve, style.series(0))
    _band(axes, *found.flat_range)
    _vertical_lines(axes, {"best": found.value}, curve[0][0], curve[-1][0], "{:,}".format)
    floor = max(top - _SEEN_POINTS, axes.get_ylim()[0])
    axes.set(xlabel=f"{found.noun}s", ylabel="paid goodput", ylim=(floor, top + (top - floor) / 10))
    axes.locator_params(axis="x", integer=True)
    style.share_axis(axes.yaxis, most=6)
    return plot


def _target(view: ResultView, found: TargetValue) -> style.Plot:
    subtitle = "With 95% confidence intervals. The dashed line is the target."
    plot, axes = _figure(f"{view.measure.capitalize()} by {found.key}", subtitle)
    shown, curve = found.shown, _changing_part(found)
    draw_estimates(axes, [(point.value, point.headline) for point in curve], style.series(0))
    tick_values(axes, {point.value: point.text for point in curve})
    axes.axhline(found.target, color=style.BAD, linewidth=1, linestyle="--")
    if found.outcome == "reached":
        ends = {end.value: end.text for both in found.reached_in for end in both if end}
        names = {text: value for value, text in (ends or {shown.value: shown.text}).items()}
        _vertical_lines(axes, names, curve[0].value, curve[-1].value, lambda _: "")
    axes.set(xlabel=style.literal(found.key, 100), ylabel=view.measure)
    style.share_axis(axes.yaxis, most=6)
    return plot


def _changing_part(found: TargetValue) -> list[TargetPoint]:
    """Return the curve without its flat ends, and without a 0 that would rule out a log scale."""
    curve = found.curve
    if len(curve) > 2 and not curve[0].value and curve[-1].value > 1000 * curve[1].value:
        curve = curve[1:]
    means = np.array([point.headline.mean for point in curve])
    moved = [np.flatnonzero(abs(means - means[end]) > np.ptp(means) / 100) for end in (0, -1)]
    if not len(moved[0]):
        return curve
    ends = [end.value for both in found.reached_in for end in both if end]
    low = min([curve[moved[0][0] - 1].value, *ends])
    high = max([curve[moved[1][-1] + 1].value, *ends])
    return [point for point in curve if low <= point.value <= high]


def _figure(title: str, subtitle: str) -> tuple[style.Plot, Axes]:
    plot, (axes,) = style.figure(title, subtitle)
    axes.grid(axis="y")
    return plot, axes


def _band(axes: Axes, low: float, high: float) -> None:
    axes.axvspan(low, high, color=style.ACCENT, alpha=0.1, linewidth=0)


def _vertical_lines(
    axes: Axes, marks: dict[str, Any], low: float, high: float, write: Callable[[Any], str]
) -> None:
    """Draw a line for each mark in range. Marks often lie close, so labels are staggered."""
    inside = {name: at for name, at in marks.items() if at is not None and low <= at <= high}
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    for place, (name, at) in enumerate(inside.items()):
        height, colour = 0.08 * (len(inside) - place), style.MUTED if place else style.INK
        axes.axvline(at, color=colour, linewidth=0.7, linestyle=":" if place else "-")
        spot: dict[str, Any] = {
            "xycoords": ("data", "axes fraction"),
            "textcoords": "offset points",
        }
        look: dict[str, Any] = style.LABEL | {"color": colour, "bbox": paper, "va": "center"}
        axes.annotate(style.literal(f"{name} {write(at)}"), (at, height), (5, 0), **spot, **look)
