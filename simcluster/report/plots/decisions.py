"""The plots of decisions: cost against finish time, a search's curve, and what to fix first."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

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
from simcluster.report.gains import amount
from simcluster.report.optimize import tolerance_words
from simcluster.report.plots.estimates import forest_plot
from simcluster.report.plots.marks import mark_deadlines
from simcluster.report.plots.sweep import draw_estimates
from simcluster.report.plots.sweep_axes import tick_values
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate
from simcluster.units import format_duration

_MOST_POINTS = 16
_HOLLOW = " A hollow point misses a requirement."
_TITLES: dict[By, str] = {
    "goodput": "Goodput",
    "cost": "Cost",
    "finish": "Finish time",
    "deadline": "The chance of meeting the deadline",
}


def cost_plot(view: ResultView) -> style.Plot:
    """Plot each policy's cost against its finish time or, without the same work, its goodput."""
    found = view.choice
    assert found
    moving, chosen = [own for own in found.policies if not own.stalls], view.main_row.policy
    policies = enumerate(moving or found.policies)
    shown = [own for place, own in policies if place < _MOST_POINTS or own.policy == chosen]
    along: By = "finish" if found.fastest else "goodput"
    subtitle = "Means, with 95% confidence intervals." + _HOLLOW * bool(found.require)
    if len(shown) < len(found.policies):
        subtitle += f" These are {len(shown)} of the {len(found.policies)} policies."
    title = f"Cost against {'finish time' if found.fastest else 'goodput'}"
    plot, (axes,) = style.figure(title, subtitle)
    places = [own.finish_s if found.fastest and own.finish_s else own.goodput for own in shown]
    unit = _scale(axes.xaxis, along, min(each.mean for each in places))
    _scale(axes.yaxis, "cost", 0, choice.cost_unit(found))
    key = []
    for own, place in zip(shown, places, strict=True):
        look: dict[str, Any] = style.series(view.policies.index(own.policy)) | {"markersize": 7}
        look.update(linestyle="", markerfacecolor=look["color"] if own.eligible else "white")
        cost = own.figure("cost")
        at = place.mean / unit, cost.mean
        axes.errorbar(*at, xerr=place.margin / unit, yerr=cost.margin, color=look["color"])
        key += axes.plot(*at, label=style.literal(own.policy), **look)
    axes.margins(0.15)
    axes.grid(axis="x")
    if along == "finish":
        mark_deadlines(axes.xaxis, view.rows, lambda _, time: time / unit)
    style.legend(plot, key)
    return plot


def sensitivity_plot(view: ResultView) -> style.Plot:
    """Plot what each twofold improvement gains."""
    found = view.findings
    assert isinstance(found, Sensitivity)
    entries = [(each.key, each.by_objective) for each in found.gains]
    subtitle = "Each made twice as good, with 95% confidence intervals."
    if found.retuned:
        entries.insert(0, ("re-tuning the interval alone", found.retuned.by_objective))
        subtitle += " The other lines assume the best save interval."
    share = view.measure if found.by == "goodput" else "runs on time"
    measure = f"gain in {share} (percentage points)"
    if found.by in ("cost", "finish"):  # The plot takes changes, of which a saving is below 0.
        measure = f"change in {_TITLES[found.by].lower()}"
        ends = ((-x.mean, x.high and -x.high, x.low and -x.low) for _, x in entries)
        entries = [(name, Estimate.of(*x)) for (name, _), x in zip(entries, ends, strict=True)]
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
    seen = {name: at for name, at in named.items() if at and first <= at <= last}
    marks = {f"{name} {format_duration(at)}": at for name, at in seen.items()}
    _mark(axes, found.by, marks, job.flat_range_s[0] or first, job.flat_range_s[1] or last)
    style.duration_axis(axes.xaxis, most=8)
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
        by, subtitle = found.choice.by, subtitle + _HOLLOW * bool(found.choice.require)
        costs = choice.cost_unit(found.choice.model_copy(update={"cost_per": found.cost_per}))
        name = _TITLES[by]
    plot, (axes,) = style.figure(f"{name} by {found.key}", subtitle)
    whole = isinstance(found, TargetValue) or by == "deadline"
    depth = np.inf if whole else 0.05 if isinstance(found, BestSpares) else 0.3
    curve, look = _worth_showing(found.curve, list(marks.values()), depth), style.series(0)
    unit = _scale(axes.yaxis, by, curve[0].figure.mean, costs)
    draw_estimates(axes, [(p.value, p.figure.scaled(1 / unit)) for p in curve], look)
    for point in (point for point in curve if not point.eligible):
        axes.plot(point.value, point.figure.mean / unit, **{**look, "markerfacecolor": "white"})
    if isinstance(found, TargetValue):
        axes.axhline(found.target, color=style.BAD, linewidth=1, linestyle="--")
    if by == "finish":
        mark_deadlines(axes.yaxis, view.rows, lambda _, time: time / unit)
    tick_values(axes, {point.value: point.text or f"{point.value:,}" for point in curve})
    _mark(axes, by, marks, *found.flat_range if isinstance(found, BestSpares) else ())
    axes.set_xlabel(style.literal(found.key, 100))
    if by == "goodput":
        axes.set_ylabel(name.lower())
    return plot


def _worth_showing(curve: list[CurvePoint], marked: list[float], depth: float) -> list[CurvePoint]:
    """Drop a curve's level ends, and points that differ from the marked one by a share `depth`."""
    from_zero = len(curve) > 2 and not curve[0].value and 0 not in marked
    if from_zero and curve[-1].value > 1000 * curve[1].value:
        curve = curve[1:]  # It would rule out a log scale.
    if top := next((point.figure.mean for point in curve if point.value in marked), None):
        curve = [point for point in curve if abs(point.figure.mean / top - 1) <= depth]
    means = np.array([point.figure.mean for point in curve])
    left, right = (np.flatnonzero(abs(means - means[end]) > np.ptp(means) / 100) for end in (0, -1))
    if not len(left):
        return curve
    ends = [curve[left[0] - 1].value, curve[right[-1] + 1].value, *marked]
    return [point for point in curve if min(ends) <= point.value <= max(ends)]


def _mark(axes: Axes, by: By, marks: dict[str, float], *band: float) -> None:
    """Draw a labelled line at each mark, and shade a band. Labels are staggered to keep apart."""
    top = 0.92 if by in ("cost", "finish") else 0.08 * len(marks)  # Above a valley, below a peak.
    if band:
        axes.axvspan(band[0], band[1], color=style.ACCENT, alpha=0.1, linewidth=0)
    left, right = axes.get_xlim()
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    for place, (label, at) in enumerate(marks.items()):
        height, colour = top - 0.08 * place, style.MUTED if place else style.INK
        axes.axvline(at, color=colour, linewidth=0.7, linestyle=":" if place else "-")
        look: dict[str, Any] = style.LABEL | {"color": colour, "bbox": paper, "va": "center"}
        look.update(xycoords=("data", "axes fraction"), textcoords="offset points")
        low, middle, high = axes.xaxis.get_transform().transform([left, at, right])
        room = style.width_of(axes) * (high - middle) / (high - low)
        side, gap = ("left", 5) if room > style.inches(label) + 0.1 else ("right", -5)
        axes.annotate(style.literal(label), (at, height), (gap, 0), ha=side, **look)


def _scale(axis: Axis, by: By, typical: float, cost_unit: str = "") -> float:
    """Label an axis for an objective, and return what its values are to be divided by."""
    if by == "finish":
        unit, name = style.time_unit(typical)
        axis.set_label_text(f"{name} to finish")
        return unit
    if by == "cost":
        axis.set_major_formatter(FuncFormatter(lambda value, _: amount(max(value, 0), 4)))
    else:
        style.share_axis(axis, most=6)
    axis.set_label_text({"cost": f"cost ({cost_unit})", "deadline": "deadline met"}.get(by, by))
    return 1
