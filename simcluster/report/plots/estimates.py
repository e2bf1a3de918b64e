"""Dot plots with 95% intervals: differences between policies, and availability."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from simcluster.decide.findings import By
from simcluster.report import choice, style
from simcluster.report.gains import signed
from simcluster.report.plots.marks import mark_deadlines
from simcluster.report.plots.rows import MOST_ROWS, row_figure, variants_figure, write_right
from simcluster.report.text import margin, points, shorten, usual_decimals, with_margin
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate

_PAIRED = "With 95% intervals, paired on the same faults. A hollow mark's interval includes 0."


def differences_plot(view: ResultView) -> style.Plot:
    """Plot each policy's goodput against the baseline's or, by another objective, the leader's."""
    if view.choice and (by := view.choice.by) != "goodput":
        first, *others = view.choice.policies
        others = [own for own in others if by == "deadline" or not own.stalls]
        gaps = [(own.policy + " (not eligible)" * (not own.eligible), own.behind) for own in others]
        figures = {"cost": view.choice.cost_title, "finish": "mean finish time"}
        figure = figures.get(by, "runs on time (percentage points)")
        title = f"Difference from the first-ranked policy, “{shorten(first.policy, 36)}”"
        if gaps:
            plot = forest_plot(title, _PAIRED, gaps, f"difference in {figure}", by)
            if by == "finish":
                unit, zero = _time_unit(gaps)[0], first.figure(by).mean
                mark_deadlines(plot.axes[0].xaxis, view.rows, lambda _, time: (time - zero) / unit)
            return plot
    rows = [(r, r.difference) for r in view.rows if r.policy != view.policies[0] and r.difference]
    rows.sort(key=lambda each: (view.jobs.index(each[0].job), -each[1].mean))
    differences = [(view.series(row), gap) for row, gap in rows]
    measure = f"difference in {view.measure} (percentage points)"
    return forest_plot(against_baseline(view), _PAIRED, differences, measure)


def against_baseline(view: ResultView) -> str:
    """Return the title of a plot of differences from the baseline policy."""
    return f"{view.measure.capitalize()} against the baseline, “{shorten(view.policies[0], 36)}”"


def forest_plot(
    title: str,
    subtitle: str,
    differences: Sequence[tuple[str, Estimate]],
    measure: str,
    by: By = "goodput",
) -> style.Plot:
    """Plot named differences in an objective's figure, as dots with their confidence intervals."""
    if len(differences) > MOST_ROWS:
        subtitle += f" The first {MOST_ROWS} of {len(differences)}."
        differences = differences[:MOST_ROWS]
    decimals = usual_decimals([difference for _, difference in differences])
    names = [name for name, _ in differences]
    plot, axes = row_figure(title, subtitle, names, band=int(len(names) > 3))
    axes.axvline(0, color=style.INK, linewidth=0.8)
    of_shares, unit, suffix = by in ("goodput", "deadline"), 1.0, ""
    if by == "finish":
        unit, name = _time_unit(differences)
        suffix = f" ({name})"
    size = partial(choice.figure, by)
    for place, (_, difference) in enumerate(differences):
        mean, clear = difference.mean, difference.excludes_zero
        colour = (style.GOOD if (mean > 0) == of_shares else style.BAD) if clear else style.MUTED
        _dot(axes, place, difference.scaled(1 / unit), colour, filled=clear)
        figures = f"{points(mean, decimals)} {margin(difference, decimals)}"
        write_right(axes, place, figures if of_shares else signed(mean, size))
    axes.set_xlabel(measure + suffix)
    axes.xaxis.set_major_locator(style.round_ticks(axes.xaxis, 8))
    if of_shares:
        style.points_axis(axes.xaxis, most=8)
    elif by == "cost":
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: signed(value)))
    return plot


def _time_unit(differences: Sequence[tuple[str, Estimate]]) -> tuple[float, str]:
    return style.time_unit(max(abs(each.mean) for _, each in differences[:MOST_ROWS]))


def availability_plot(view: ResultView) -> style.Plot:
    """Plot simulated availability beside that of the k-of-n formula."""
    title = "Simulated availability, beside the k-of-n formula"
    subtitle = "Dots are simulated, with 95% intervals. Crosses assume independent failures."
    plot, axes, rows = variants_figure(view, view.serving, title, subtitle)
    for place, row in enumerate(rows):
        _dot(axes, place, row.availability, style.ACCENT, filled=True)
        write_right(axes, place, with_margin(row.availability, view.decimals))
    formula = [row.independent_availability for row in rows]
    axes.plot(formula, np.arange(len(rows)), "x", color=style.INK, markersize=6, clip_on=False)
    axes.set_xlabel("share of the time with enough replicas up")
    style.share_axis(axes.xaxis, most=6)
    return plot


def _dot(axes: Axes, place: int, estimate: Estimate, colour: str, *, filled: bool) -> None:
    mean, half = estimate.mean, estimate.margin
    axes.plot(
        [mean - half, mean, mean + half],
        [place] * 3,
        color=colour,
        linewidth=1.6,
        solid_capstyle="butt",
        marker="o",
        markevery=[1],
        markersize=5.5,
        markerfacecolor=colour if filled else "white",
    )
