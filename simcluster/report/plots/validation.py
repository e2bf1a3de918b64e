"""The plots of `simcluster validate`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from simcluster.report import style
from simcluster.report.plots.rows import bars, row_figure, write_right
from simcluster.report.text import percent, points
from simcluster.report.waterfall import checkpoint_words, job_name
from simcluster.units import HOUR, format_duration
from simcluster.validation import departures as base
from simcluster.validation.checks import Check
from simcluster.validation.departures import Departure
from simcluster.validation.first_order import ONE_POINT, shortfall
from simcluster.validation.waterfall import JobWaterfall, Waterfalls

_GOODPUTS = ("daly", "exact", "renewal")
_COLUMNS = 3


def waterfall(found: Waterfalls, job: JobWaterfall) -> style.Plot:
    """Plot a bar for each cause of the gap between the calculator's goodput and the simulated."""
    steps, start, end = job.waterfall, job.calculator, job.simulated.mean
    labels = ["the calculator", *(step.cause for step in steps), "simulated"]
    plot, axes = row_figure(
        f"From the calculator's {percent(start, 1)} to a simulated {percent(end, 1)}",
        f"{job_name(found, job)}: {checkpoint_words(job)}. Changes are in points of goodput.",
        labels,
    )
    levels = [start, *(step.goodput for step in steps)]
    for row, step in enumerate(steps, 1):
        colour = style.GOOD if step.change >= 0 else style.BAD
        bars(axes, levels[row - 1], levels[row], row, facecolor=colour, linewidth=0)
        write_right(axes, row, points(step.change))
    axes.vlines(levels, range(len(levels)), range(1, len(labels)), color=style.MUTED, linewidth=0.7)
    for row, goodput in ((0, start), (len(labels) - 1, end)):
        axes.plot(goodput, row, "o", color=style.INK)
        write_right(axes, row, percent(goodput))
    span = max(max(levels) - min(levels), 0.005)
    axes.set(xlim=(min(levels) - 0.08 * span, max(levels) + 0.08 * span), xlabel="goodput")
    style.share_axis(axes.xaxis, most=7)
    return plot


def agreement(checks: list[Check]) -> style.Plot:
    """Plot simulated goodput against the formulas', and each check's gap over its tolerance."""
    failed = sum(not check.agrees for check in checks)
    title = f"{failed:,} of {len(checks):,} checks disagree" if failed else ""
    plot, (values, gaps) = style.figure(
        title or f"All {len(checks):,} checks agree",
        "Goodput where the formulas hold, and then each check's gap over its tolerance.",
        height=3.3,
        columns=2,
    )
    values.plot([0, 1], [0, 1], color=style.GRID)
    for index, group in enumerate(_GOODPUTS):
        pairs = [(c.expected, c.simulated) for c in checks if c.group == group]
        look = style.series(index)
        look.update(linestyle="", markersize=3)
        values.plot(*zip(*pairs, strict=True), **look, label=group)
    values.set(xlabel="formula", ylabel="simulated")
    for axis in (values.xaxis, values.yaxis):
        axis.set_major_formatter(style.percent_ticks())
    style.legend(plot)
    _gaps(gaps, checks)
    return plot


def _gaps(axes: Axes, checks: list[Check]) -> None:
    groups = list(dict.fromkeys(check.group for check in checks))
    spread = np.arange(len(checks)) * 0.618 % 1 * 0.6 - 0.3
    rows = [groups.index(check.group) for check in checks] + spread
    gaps = np.array([check.simulated - check.expected for check in checks])
    shares = gaps / np.maximum([check.tolerance for check in checks], 1e-100)
    colours = [style.GOOD if check.agrees else style.BAD for check in checks]
    axes.axvspan(-1, 1, color=style.GRID, alpha=0.6, linewidth=0)
    axes.scatter(shares.clip(-1.9, 1.9), rows, s=7, c=colours, linewidths=0)
    axes.set(xlim=(-2, 2), ylim=(len(groups) - 0.5, -0.5), xlabel="simulated minus expected")
    axes.set_xticks([-1.9, -1, 0, 1, 1.9], ["beyond", "−1", "0", "+1", "beyond"])
    axes.set_yticks(range(len(groups)), groups)


def departures(experiments: list[Departure]) -> style.Plot:
    """Plot the calculator's error and regret, with a panel for each assumption that is broken."""
    rows = -(-len(experiments) // _COLUMNS)
    plot, panels = style.figure(
        "The calculator's error and regret as its assumptions are broken, in points",
        "MTBF {}, pause {}, restart {}, over {}. Error is its goodput minus the simulated one; "
        "regret is what its interval loses.".format(
            *map(format_duration, (base.MTBF, base.PAUSE, base.RESTART, base.HORIZON))
        ),
        height=2.3 * rows - 0.5,
        rows=rows,
        columns=_COLUMNS,
    )
    for axes, experiment in zip(panels, experiments, strict=False):
        _departure(axes, experiment)
    style.legend(plot)
    return plot


def _departure(axes: Axes, experiment: Departure) -> None:
    levels = experiment.levels
    values = [level.value for level in levels]
    errors = [100 * level.error for level in levels]
    margins = [100 * level.simulated.margin for level in levels]
    regrets = [100 * level.regret.loss.mean for level in levels]
    axes.axhline(0, color=style.MUTED, linewidth=0.6)
    axes.errorbar(values, errors, margins, **style.series(0), label="error")
    axes.errorbar(values, regrets, **style.series(1), label="regret")
    axes.set_title(experiment.title, loc="left", wrap=True, **style.LABEL)
    axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.set_xlabel(experiment.axis)
    axes.xaxis.set_inverted(values[0] > values[-1])


def first_order_map() -> style.Plot:
    """Plot contours of the first-order formula's error, over δ/M and R/M."""
    plot, (axes,) = style.figure(
        "Where the first-order formula is off by more than a point",
        "Points below Daly's formula, at Young's interval. Dots: 50,000 h a GPU, a 1 min pause "
        "and a 10 min restart.",
        height=3.8,
    )
    pauses, recoveries = np.geomspace(1e-5, 0.3, 120), np.geomspace(1e-3, 1, 120)
    errors = 100 * np.vectorize(shortfall)(*np.meshgrid(pauses, recoveries))
    limit = 100 * ONE_POINT
    axes.contourf(pauses, recoveries, errors, [limit, np.inf], colors=[style.BAD], alpha=0.18)
    levels = [0.01, 0.1, limit, 3, 10, 30]
    colours = [style.BAD if level == limit else style.MUTED for level in levels]
    widths = [2 if level == limit else 0.7 for level in levels]
    lines = axes.contour(pauses, recoveries, errors, levels, colors=colours, linewidths=widths)
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="checkpoint pause ÷ MTBF (δ/M)", ylabel="recovery ÷ MTBF (R/M)")
    axes.grid(visible=False)
    axes.clabel(lines, fmt="%g", fontsize=style.FONT_SIZE)
    for gpus in (16_384, 100_000):
        mtbf = 50_000 * HOUR / gpus
        place = base.PAUSE / mtbf, base.RESTART / mtbf
        axes.plot(*place, "o", color=style.ACCENT)
        label = f"{gpus:,} GPUs"
        axes.annotate(label, place, (6, 4), textcoords="offset points", size=style.FONT_SIZE)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.5f}".rstrip("0.") or "0"))
    return plot
