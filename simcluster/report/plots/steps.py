"""The plot of `simcluster measure`: steps against time, with every stop marked."""

from typing import Any

import numpy as np
from matplotlib.ticker import StrMethodFormatter

from simcluster.measuring.findings import MeasuredRun
from simcluster.report import style
from simcluster.report.measure import done_again
from simcluster.report.plots.reference_lines import reference_lines
from simcluster.report.text import counted, percent
from simcluster.units import format_duration

_MOST_POINTS = 20_000
_STOP_MARK: dict[str, Any] = {"marker": "v", "linestyle": "", "markersize": 4, "clip_on": False}


def steps_plot(run: MeasuredRun, seconds: Any, steps: Any) -> style.Plot:
    """Plot the logged `steps` against the `seconds` since the log began, and shade each stop."""
    subtitle = (
        f"Goodput {percent(run.goodput, 1)} over {format_duration(run.wall_s)}, with"
        f" {counted(run.interruptions, 'stop')}; of its steps, {done_again(run)}"
    )
    plot, (axes,) = style.figure("Steps against time", subtitle)
    unit, name = style.time_unit(run.wall_s)
    began = np.array([each.at_s for each in run.stops])
    # A long log is thinned, but keeps its last line and those on either side of each stop.
    after = np.searchsorted(seconds, began + 1e-6)
    shown = np.zeros(len(seconds), dtype=bool)
    shown[:: len(seconds) // _MOST_POINTS + 1] = shown[-1] = True
    shown[after - 1] = shown[np.minimum(after, len(seconds) - 1)] = True
    # In a stop the line stays level, and then drops to the step from which training went on.
    ended = began + [each.length_s for each in run.stops]
    corners = np.array([(each.last_step, each.resumed_after) for each in run.stops]).reshape(-1, 2)
    x = np.concatenate([seconds[shown], np.repeat(ended, 2)])
    y = np.concatenate([steps[shown], corners.ravel()])
    order = np.argsort(x, kind="stable")
    axes.plot(x[order] / unit, y[order], color=style.ACCENT, linewidth=1.3, label="logged")
    limits, ends = axes.get_ylim(), np.array([0, run.wall_s])
    if not run.step_time_by_batch_s:
        healthy = steps[0] + (ends - seconds[0]) / run.step_time_s
        axes.plot(ends / unit, healthy, label="with no time lost", **style.IDEAL)
    if run.down_for_s:
        down = (run.wall_s - run.down_for_s) / unit, run.wall_s / unit
        axes.axvspan(*down, color=style.BAD, alpha=0.3, linewidth=0, label="down now")
    if run.stops:
        across: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": style.BAD}
        style.boxes(axes, began / unit, ended / unit, 0, 1, alpha=0.15, linewidth=0, **across)
        axes.plot(began / unit, np.ones(len(began)), label="stop", **_STOP_MARK, **across)
    since = f" from {run.since[:16].replace('T', ' ')}" if run.since else ""
    axes.set(xlabel=name + since, ylabel="step", xlim=(0, run.wall_s / unit), ylim=limits)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if run.forecast and run.forecast.deadline_s is not None:
        due = (run.wall_s + run.forecast.deadline_s) / unit
        reference_lines(axes.xaxis, [due], "deadline", reach=1)
    style.legend(plot)
    return plot
