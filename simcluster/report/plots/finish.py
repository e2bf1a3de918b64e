"""Plot the chance of having finished, against the date or the time since the run's start."""

import math
from datetime import time, timedelta
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.ticker import MultipleLocator

from simcluster.report import odds, style
from simcluster.report.plots.marks import line_looks, mark_deadlines
from simcluster.report.view import ResultView
from simcluster.scenario.model.dates import day_by, instant
from simcluster.store.summary import TrainingRow
from simcluster.units import DAY

_SHARES = np.linspace(0, 1, 401)
_TICK_DAYS = [n / 1440 for n in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)]
"""The gaps between ticks that are less than a day, each of which divides one."""
_LAST_SHARE = 0.98
"""The plot ends a little after this, so that a long tail does not squeeze the rest."""


def finishing_rows(view: ResultView) -> list[TrainingRow]:
    """Return the results whose finish time varies between replications."""
    return [r for r in view.training if r.finished and r.goodput_spread.max > r.goodput_spread.min]


def finish_plot(view: ResultView) -> style.Plot:
    """Plot the distribution of the finish time for a few variants, and mark each deadline."""
    rows, note = view.featured(finishing_rows(view), len(style.SERIES))
    dated, several = all(row.begins for row in rows), len(view.rows) > 1
    subtitle = (f"These are {note}." if note else "") if several else odds.finishing(rows[0])
    plot, (axes,) = style.figure("The chance of having finished", subtitle, height=2.2)
    unit, name = style.time_unit(rows[0].wall_s)

    def place(row: TrainingRow, seconds: Any) -> Any:
        if dated and row.begins:
            return dates.date2num(instant(row.begins, 0)) + seconds / DAY
        return (row.start_s + seconds) / unit

    ends, lines = [], []
    for row, times, look in zip(
        rows, _finish_times(view, rows), line_looks(view, rows), strict=True
    ):
        at = place(row, np.quantile(times, _SHARES, method="inverted_cdf"))
        at = at[np.isfinite(at)]
        look.update(marker="", label=style.literal(view.name(row, view.varying(rows))))
        lines += axes.plot([*at, at[-1] + 1e5], [*_SHARES[: len(at)], _SHARES[len(at) - 1]], **look)
        ends += [at[0], at[_SHARES[: len(at)] <= _LAST_SHARE][-1]]
    span = np.ptp(ends) or 1e-3
    axes.set_xlim(min(ends) - 0.05 * span, max(ends) + 0.1 * span)
    mark_deadlines(axes.xaxis, rows, lambda row, time: place(row, time - row.start_s))
    if dated:
        most = style.most_ticks(axes.xaxis, 7, "28 Feb" if style.is_narrow() else "28 February")
        least = np.ptp(axes.get_xlim()) / most
        step = next((each for each in _TICK_DAYS if each >= least), math.ceil(least))
        axes.xaxis.set_major_locator(MultipleLocator(step))
        axes.xaxis.set_major_formatter(lambda at, _: _date_label(rows[0], at))
    xlabel = "a date marks the end of that day" if dated else f"{name} from the run's start"
    axes.set(ylim=(0, 1.02), xlabel=xlabel)
    style.share_axis(axes.yaxis, most=6)
    if several:
        style.legend(plot, lines)
    return plot


def _date_label(row: TrainingRow, at: float) -> str:
    """Return a tick's label. Midnight is named for the day that it ends, as deadlines are."""
    moment = dates.num2date(0).replace(tzinfo=None) + timedelta(minutes=round(at * 1440))
    day = odds.day_words(row, day_by(moment))
    if style.is_narrow():
        number, month, *year = day.split()
        day = "\n".join([f"{number} {month[:3]}", *year])
    return day if moment.time() == time() else f"{moment:%H:%M}\n{day}"


def _finish_times(view: ResultView, rows: list[TrainingRow]) -> list[Any]:
    """Return each result's finish time in every replication, or infinity if unfinished."""
    found = view.replications(rows, ["wall_s", "finished"])
    return [np.where(runs["finished"] > 0, runs["wall_s"], np.inf) for runs in found]
