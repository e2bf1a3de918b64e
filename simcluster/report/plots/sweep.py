"""Plot a metric as lines along an axis of a sweep."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from simcluster.decide.sweep.grid import grouped
from simcluster.decide.sweep.metrics import BEST_POLICY, SweepMetric
from simcluster.report import style
from simcluster.report.plots.estimates import against_baseline
from simcluster.report.plots.heat_map import heat_map
from simcluster.report.plots.marks import line_looks, mark_deadlines
from simcluster.report.plots.sweep_axes import held_rows, metric_ticks, set_x_axis, tick_values
from simcluster.report.readings import target_words, with_unit
from simcluster.report.text import capitalized
from simcluster.report.view import ResultView, evenly, held_words, mean
from simcluster.stats.estimates import Estimate
from simcluster.store.summary import Row
from simcluster.units import format_duration

LineStyles = dict[str, dict[str, Any]]
"""The Matplotlib keywords of each line, by its name."""

_MOST_PANELS, _MOST_MARKERS = 3, 40
_UNNAMED = {"color": "#c9ced6", "linewidth": 0.9, "marker": ".", "markersize": 3, "zorder": 1}
_RING: dict[str, Any] = {"markersize": 9, "markeredgewidth": 0.6, "fillstyle": "none"}


def sweep_plot(view: ResultView, *, differences: bool = False) -> style.Plot:
    """Plot a line for each policy and job along `x`, with a panel for some values of `y`.

    With only one policy and job, the values of `y` are the lines.
    """
    chosen, grid = view.slice, view.grid
    metric = grid.metrics["difference"] if differences else chosen.metric
    target = None if differences else chosen.target
    if metric.name == BEST_POLICY:
        return heat_map(view)
    series = [a for a in (grid.policy, grid.job) if a and a is not chosen.x and a not in chosen.at]
    across = None if chosen.y in series else chosen.second()
    held = chosen.held(chosen.x, across, *series)
    rows, notes = held_rows(view, held), [f"at {held_words(held)}"] if held else []
    panels = [rows]
    if series and across:
        steps = evenly(range(len(across)), _MOST_PANELS)
        if across.own not in steps:
            steps[1] = across.own
        if len(steps) < len(across):
            notes.append(f"{len(steps)} of the {len(across)} values of {across.short}")
        panels = [[row for row in rows if across.step(row) == step] for step in steps]

    def name(row: Row) -> str:
        if series:
            return view.series(row, [axis.name for axis in series])
        return held_words({across: across.step(row)}) if across else ""

    styles = _line_styles(view, rows, name, ranked=bool(series))
    title = (
        against_baseline(view) if differences else f"{capitalized(metric.title)} by {chosen.x.name}"
    )
    notes = [*_about_readings(metric, rows, target), *notes]
    deadlines = set(map(metric.deadline, rows))
    limit = deadlines.pop() if target is None and len(deadlines) == 1 else target
    if limit is not None and chosen.x.numbers and len({metric.meets(r, limit) for r in rows}) > 1:
        what = "deadline" if target is None else "target"
        notes.append(f"a line crosses the {what} somewhere in its shaded box")
    plot, all_axes = _line_figure(title, notes, styles, len(panels))
    for axes, panel in zip(all_axes, panels, strict=True):
        x_of, lines = set_x_axis(axes, chosen.x), grouped(panel, name)
        for place, (line, members) in enumerate(lines.items()):
            look, aside = styles[line], 0.0
            if not chosen.x.numbers:  # Nothing lies between words, so no line joins them.
                look, aside = look | {"linestyle": ""}, 0.5 * ((place + 0.5) / len(lines) - 0.5)
            readings = [(x_of(row) + aside, metric.read(row)) for row in members]
            draw_estimates(axes, readings, look, limit if chosen.x.numbers else None)
        if target is not None:
            axes.axhline(target, **style.DASHED).set_color(style.BAD)
        if across and len(panels) > 1:
            axes.set_title(style.literal(view.point(panel[0], [across]), 28), **style.LABEL)
    for axes, panel in zip(all_axes, panels, strict=True):
        timed = [row for row in panel if metric.deadline(row)]
        mark_deadlines(axes.yaxis, timed, lambda _, time: time)
    for axes in all_axes if style.is_narrow() else all_axes[:1]:
        axes.set_ylabel(with_unit(metric))
    metric_ticks(view, all_axes[0].yaxis, metric, most=6)
    return plot


def _about_readings(
    metric: SweepMetric, rows: Sequence[Row], target: float | None
) -> Iterator[str]:
    readings = list(map(metric.read, rows))
    if any(each and each.low is not None for each in readings):
        paired = metric.name in ("difference", "behind_best")
        yield f"Bars are 95% intervals{', paired on the same faults' * paired}"
    else:
        yield "The results have no intervals for this figure"
    if target is not None:
        yield f"the orange dashes are the target, {target_words(metric, target)}"
    if not all(readings):
        yield f"blank where {metric.unknown}"


def interval_plot(view: ResultView) -> style.Plot:
    """Plot goodput against the checkpoint interval, with `daly` and the like at their lengths."""
    rows = [row for row in view.training if row.interval_s]
    others = [axis for axis in view.axes if view.interval_axes and axis not in view.interval_axes]
    name, notes = partial(view.name, axes=others), ["Bars are 95% intervals"]
    styles = _line_styles(view, rows, name, ranked=bool(view.series(rows[0])))
    exact = np.array([(row.interval_s, row.closed_form.exact) for row in rows], float)
    if not np.isnan(exact[:, 1]).all():
        notes.append("rings are the exact formula")
    if len(rows) < len(view.rows):
        notes.append("variants that never checkpoint are left out")
    plot, (axes,) = _line_figure("Goodput by checkpoint interval", notes, styles, 1)
    for line, members in grouped(rows, name).items():
        draw_estimates(axes, [(row.interval_s or 0, row.goodput) for row in members], styles[line])
    axes.plot(*exact.T, "o", color=style.INK, **_RING)
    tick_values(axes, {time: format_duration(time) for time in exact[:, 0]})
    axes.set(xlabel="checkpoint interval", ylabel="goodput")
    style.share_axis(axes.yaxis, most=6)
    return plot


def draw_estimates(
    axes: Axes,
    estimates: Sequence[tuple[float, Estimate | None]],
    look: Mapping[str, Any],
    target: float | None = None,
) -> None:
    """Draw a line through estimates at their positions, with a bar for each interval.

    Where it crosses a `target`, a box takes the place of a line that would suggest just where.
    """
    ordered = sorted(estimates, key=lambda each: each[0])
    x, values, lows, highs = np.array(
        [(at, *((each.mean, each.low, each.high) if each else [None] * 3)) for at, each in ordered],
        float,
    ).T
    sides = np.sign(values - (np.nan if target is None else target))
    after = np.flatnonzero(np.abs(np.diff(sides)) > 0) + 1
    broken = np.insert([x, values], after, np.nan, axis=1)
    axes.plot(*broken, **{**look, **({"marker": ""} if len(x) > _MOST_MARKERS else {})})
    axes.vlines(x, lows, highs, color=look["color"], linewidth=1)
    if len(after):
        paint = {"color": look["color"], "alpha": 0.16, "linewidth": 0}
        style.boxes(axes, x[after - 1], x[after], values[after - 1], values[after], **paint)


def _line_styles(
    view: ResultView, rows: Sequence[Row], name: Callable[[Row], str], *, ranked: bool
) -> LineStyles:
    """Return each line's style. If there are too many, only a few get a colour."""
    lines = grouped(rows, name)
    first, *rest = lines
    rest.sort(key=lambda line: fmean(view.grid.place(row) - mean(row) for row in lines[line]))
    rest.sort(key=lambda line: lines[line][0].policy != view.main_row.policy)
    named = [line for line in lines if line in (first, *rest[: len(style.SERIES) - 1])]
    if not ranked:
        named = evenly(list(lines), len(style.SERIES))
    # Markers shrink in the order of drawing, so that a line shows from under one that equals it.
    sizes = np.linspace(3.5, 6, len(named))[::-1] if view.compares else [4] * len(named)
    looks = line_looks(view, [lines[line][0] for line in named])
    styles = {line: looks[n] | {"markersize": sizes[n]} for n, line in enumerate(named)}
    return dict.fromkeys(lines, _UNNAMED) | styles


def _line_figure(
    title: str, notes: list[str], styles: LineStyles, panels: int
) -> tuple[style.Plot, list[Axes]]:
    """Return panels that share their y axis, with a legend if there are several lines."""
    key = [(style.literal(name), look) for name, look in styles.items() if look != _UNNAMED]
    if others := len(styles) - len(key):
        key.append((f"{others} others", _UNNAMED))
    plot, all_axes = style.figure(title, "; ".join(notes) + ".", columns=panels, sharey=True)
    for axes in all_axes:
        axes.set_xmargin(0.3 / style.width_of(axes))
    if len(key) > 1:
        style.legend(plot, [Line2D([], [], label=name, **look) for name, look in key])
    return plot, all_axes
