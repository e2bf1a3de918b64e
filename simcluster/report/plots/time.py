"""Plot where the time goes: the share of wall time in each bucket."""

import numpy as np
from matplotlib.axes import Axes

from simcluster.report import style
from simcluster.report.plots.rows import MOST_ROWS, bucket_handles, row_figure, write_right
from simcluster.report.text import label, margin, percent, share_interval
from simcluster.report.view import ResultView, losses_in, mean, share
from simcluster.store.summary import TrainingRow
from simcluster.units import format_duration


def time_plot(view: ResultView) -> style.Plot:
    """Plot a bar for each bucket or, for several variants, a stacked bar of losses for each."""
    return _by_bucket(view, view.training[0]) if len(view.rows) == 1 else _by_row(view)


def _by_bucket(view: ResultView, row: TrainingRow) -> style.Plot:
    goodput, losses = row.goodput, losses_in([row])
    interval = share_interval(goodput, view.decimals)
    subtitle = (
        f"Goodput {percent(goodput.mean, view.decimals)}"
        + (f" (95% interval {interval})" if interval else "")
        + f" over {format_duration(row.wall_s)}"
        + (". The top bar is all of it, and the others enlarge the losses." if losses else ".")
    )
    title = f"{percent(share(row, *losses), 1)} of wall time is lost"
    shares = {bucket: share(row, bucket) for bucket in losses or ["productive"]}
    plot, axes = row_figure(title, subtitle, ["wall time", "", *map(label, shares)])
    longest = max(shares.values())
    for place, (bucket, length) in enumerate(shares.items(), 2):
        style.boxes(axes, 0, length, place - 0.34, place + 0.34, **style.fill(bucket))
        figures = f"{percent(length)}  ·  {format_duration(row.ledger_s[bucket])}"
        axes.text(length + 0.012 * longest, place, figures, va="center_baseline", **style.LABEL)
    axes.set(xlim=(0, 1.22 * longest), xlabel="share of wall time")
    axes.grid(False)
    style.share_axis(axes.xaxis, most=7)
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(1.22 * longest, 1)])
    _whole_bar(axes, row)
    return plot


def _whole_bar(axes: Axes, row: TrainingRow) -> None:
    """Draw all of wall time across the top row, to put the losses in proportion."""
    across, start = axes.get_yaxis_transform(), 0.0
    for bucket in ("productive", *losses_in([row])):
        end = start + share(row, bucket)
        style.boxes(axes, start, end, -0.55, 0.55, transform=across, **style.fill(bucket))
        start = end
    if (goodput := row.goodput.mean) > 0.22:
        words = f"productive {percent(goodput)}"
        axes.text(0.012, 0, words, va="center_baseline", transform=across, **style.LABEL)


def _by_row(view: ResultView) -> style.Plot:
    rows, note = view.thinned(view.training, MOST_ROWS)
    losses = losses_in(rows)
    subtitle = "Shorter is better. At the right: goodput and its 95% interval."
    plot, axes = row_figure(
        "Wall time lost, by bucket",
        f"{subtitle} These are {note}." if note else subtitle,
        view.names(rows),
        band=view.band(rows),
    )
    places, ends = np.arange(len(rows)), np.zeros(len(rows))
    for bucket in losses:
        shares = np.array([share(row, bucket) for row in rows])
        style.boxes(axes, ends, ends + shares, places - 0.34, places + 0.34, **style.fill(bucket))
        ends += shares
    halves = np.array([row.goodput.margin for row in rows])
    axes.hlines(places, ends - halves, ends + halves, color=style.INK, linewidth=1)
    for place, row in enumerate(rows):
        figure = percent(mean(row), view.decimals)
        write_right(axes, place, f"{figure} {margin(row.goodput, view.decimals)}")
    axes.set(xlim=(0, min(1.02 * (ends + halves).max(), 1) or 1), xlabel="share of wall time lost")
    style.share_axis(axes.xaxis, most=7)
    if losses:
        style.legend_below(plot, bucket_handles(losses))
    return plot
