"""The plots of `optimize` and `sensitivity`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simcluster.decide.findings import By
from simcluster.decide.search_findings import (
    BestInterval,
    BestSpares,
    BestValue,
    CurvePoint,
    KeyOptimum,
    Sensitivity,
    TargetValue,
)
from simcluster.report import choice, style
from simcluster.report.optimize import tolerance_words
from simcluster.report.plots.choice import HOLLOW, scale_axis
from simcluster.report.plots.estimates import forest_plot
from simcluster.report.plots.rows import MOST_ROWS
from simcluster.report.plots.sweep import draw_estimates
from simcluster.report.plots.sweep_axes import tick_values
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate
from simcluster.units import DAY, HOUR, MINUTE, format_duration

_ROUND_TIMES = [
    *(n * 10.0**power for power in range(-3, 1) for n in (1, 2, 5)),
    *(10, 20, 30),
    *(MINUTE * n for n in (1, 2, 5, 10, 20, 30)),
    *(HOUR * n for n in (1, 2, 4, 8, 12)),
    *(DAY * n for n in (1, 2, 4, 7, 14, 30, 90, 365)),
]
_TITLES: dict[By, str] = {
    "goodput": "Goodput",
    "cost": "Cost",
    "finish": "Finish time",
    "deadline": "The chance of meeting the deadline",
}


def sensitivity_plot(view: ResultView) -> style.Plot:
    """Plot what each twofold improvement gains."""
    found = view.findings
    assert isinstance(found, Sensitivity)
    entries = [(each.key, each.by_objective) for each in found.gains[:MOST_ROWS]]
    subtitle = "Each made twice as good, with 95% confidence intervals."
    if found.retuned:
        entries.insert(0, ("re-tuning the interval alone", found.retuned.by_objective))
        subtitle += " The gains below the first line come on top of re-tuning."
    if found.by in ("cost", "finish"):  # The plot takes changes, of which a saving is below 0.
        entries = [
            (name, Estimate.of(-x.mean, x.high and -x.high, x.low and -x.low))
            for name, x in entries
        ]
    measure = {
        "goodput": f"gain in {view.measure} (percentage points)",
        "cost": "change in cost",
        "finish": "change in finish time",
        "deadline": "gain in the chance of meeting the deadline (percentage points)",
    }[found.by]
    plot = forest_plot("What to fix first", subtitle, entries, measure, found.by)
    if found.retuned:
        plot.axes[0].axhline(0.5, color=style.MUTED, linewidth=0.6)
    return plot


def optimum_plot(view: ResultView) -> style.Plot:
    """Plot the result at each value that `optimize` tried, with the best or the target marked."""
    found = view.findings
    assert isinstance(found, BestInterval | KeyOptimum)
    return _interval(found) if isinstance(found, BestInterval) else _along_key(view, found)


def _interval(found: BestInterval) -> style.Plot:
    job = next(job for job in found.jobs if job.job == found.job)
    whose = f" of job {job.job}" if found.jobs[1:] and found.by == "goodput" else ""
    subtitle = f"Relative to the best. The band is within {tolerance_words(found.by)} of it."
    plot, (axes,) = style.figure(f"{_TITLES[found.by]}{whose} by checkpoint interval", subtitle)
    scale, unit = 1.0, "percentage points"
    if found.choice and found.by in ("cost", "finish"):
        scale, unit = 1 / (found.choice.policies[0].figure(found.by).mean or 1), "%"
    curve = [(point.interval_s, point.difference.scaled(scale)) for point in job.curve]
    axes.set(xscale="log", xlabel="checkpoint interval", ylabel=f"difference ({unit})")
    if not curve or not job.flat_range_s:
        return plot
    draw_estimates(axes, curve, style.series(0))
    first, last = curve[0][0], curve[-1][0]
    # Young's and Daly's intervals are for a fixed schedule and their own local tier.
    plain = job.schedule == "fixed" and job.local_interval_s is None
    named = {"best": job.interval_s} | {x.policy: x.interval_s for x in found.others if plain}
    marks = {
        f"{name} {format_duration(at)}": at
        for name, at in named.items()
        if at and first <= at <= last
    }
    _mark(axes, marks, job.flat_range_s[0] or first, job.flat_range_s[1] or last)
    ticks = [time for time in _ROUND_TIMES if first <= time <= last] or [first, last]
    tick_values(axes, {time: format_duration(time) for time in ticks})
    axes.minorticks_off()
    style.points_axis(axes.yaxis, most=6)
    return plot


def _along_key(view: ResultView, found: KeyOptimum) -> style.Plot:
    by: By = "goodput"
    name, subtitle, costs = view.measure.capitalize(), "Means, with 95% confidence intervals.", ""
    marks = {p.text or f"{p.value:,}": p.value for p in found.curve if p.value == found.value}
    if isinstance(found, TargetValue):
        subtitle += " The dashed line is the target."
        marks = {end.text: end.value for ends in found.reached_in for end in ends if end}
    elif isinstance(found, BestSpares):
        name, subtitle = "Paid goodput", f"{subtitle} The band is within 0.1 point of the best."
    elif isinstance(found, BestValue):
        by, subtitle = found.choice.by, subtitle + HOLLOW * bool(found.choice.require)
        costs = choice.cost_unit(found.choice.model_copy(update={"cost_per": found.cost_per}))
        name = _TITLES[by]
    plot, (axes,) = style.figure(f"{name} by {found.key}", subtitle)
    curve, look = _worth_showing(found, list(marks.values())), style.series(0)
    unit = scale_axis(axes.yaxis, by, curve[0].figure.mean, costs)
    draw_estimates(axes, [(p.value, p.figure.scaled(1 / unit)) for p in curve], look)
    for point in (point for point in curve if not point.eligible):
        axes.plot(point.value, point.figure.mean / unit, **{**look, "markerfacecolor": "white"})
    if isinstance(found, TargetValue):
        axes.axhline(found.target, color=style.BAD, linewidth=1, linestyle="--")
    _mark(axes, marks, *found.flat_range if isinstance(found, BestSpares) else ())
    tick_values(axes, {point.value: point.text or f"{point.value:,}" for point in curve})
    axes.set(
        xlabel=style.literal(found.key, 100), **{"ylabel": name.lower()} if by == "goodput" else {}
    )
    return plot


def _worth_showing(found: KeyOptimum, marked: list[float]) -> list[CurvePoint]:
    """Return the curve without its level ends, nor values far worse than the best."""
    curve = found.curve
    if len(curve) > 2 and not curve[0].value and curve[-1].value > 1000 * curve[1].value:
        curve = curve[1:]  # It would rule out a log scale.
    whole = isinstance(found, TargetValue) or (
        isinstance(found, BestValue) and found.choice.by == "deadline"
    )
    if not whole and (top := next((p.figure.mean for p in curve if p.value in marked), None)):
        seen = 0.05 if isinstance(found, BestSpares) else 0.3
        curve = [point for point in curve if abs(point.figure.mean - top) <= seen * top]
    means = np.array([point.figure.mean for point in curve])
    left, right = (np.flatnonzero(abs(means - means[end]) > np.ptp(means) / 100) for end in (0, -1))
    if not len(left):
        return curve
    low, high = (
        min(curve[left[0] - 1].value, *marked, np.inf),
        max(curve[right[-1] + 1].value, *marked, 0),
    )
    return [point for point in curve if low <= point.value <= high]


def _mark(axes: Axes, marks: dict[str, float], *band: float) -> None:
    """Draw a labelled line at each mark, and shade a band. Labels are staggered to keep apart."""
    axes.grid(axis="y")
    if band:
        axes.axvspan(band[0], band[1], color=style.ACCENT, alpha=0.1, linewidth=0)
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    for place, (label, at) in enumerate(marks.items()):
        height, colour = 0.08 * (len(marks) - place), style.MUTED if place else style.INK
        axes.axvline(at, color=colour, linewidth=0.7, linestyle=":" if place else "-")
        look: dict[str, Any] = style.LABEL | {"color": colour, "bbox": paper, "va": "center"}
        look.update(xycoords=("data", "axes fraction"), textcoords="offset points")
        axes.annotate(style.literal(label), (at, height), (5, 0), **look)
