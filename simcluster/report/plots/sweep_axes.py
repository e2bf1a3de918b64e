"""Turn the axes and metrics of a sweep into the scales, ticks and titles of a plot."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from simcluster.decide.sweep.grid import Axis, Held, is_logarithmic, rows_at
from simcluster.decide.sweep.metrics import SweepMetric
from simcluster.errors import InputError, Problem
from simcluster.report import style
from simcluster.report.readings import unit_of
from simcluster.report.text import clean
from simcluster.report.view import ResultView, held_words
from simcluster.store.summary import Row


def held_rows(view: ResultView, held: Held) -> list[Row]:
    """Return the results at the given values of a sweep's axes, or raise InputError if none."""
    if not (rows := rows_at(view.rows, held)):
        cause = f"these results have no row with {clean(held_words(held))}"
        raise InputError(Problem(cause, "choose another policy or job"))
    return rows


def set_x_axis(axes: Axes, axis: Axis) -> Callable[[Row], float]:
    """Label the x axis, and return where on it a row lies."""
    positions = axis.numbers or range(len(axis))
    labels = [
        label.split(" / ")[0] if axis.numbers and axis.keys[1:] else label for label in axis.labels
    ]
    tick_values(axes, dict(zip(positions, labels, strict=True)))
    rest = f" (with {', '.join(axis.keys[1:])})" if axis.keys[1:] else ""
    axes.set_xlabel(style.literal(axis.name + rest, int(14 * style.width_of(axes))))
    return lambda row: positions[axis.step(row)]


def metric_ticks(view: ResultView, axis: PlotAxis, metric: SweepMetric, most: int) -> None:
    """Give an axis of a metric's values up to `most` ticks, at round values of its unit."""
    if metric.unit in ("share", "points"):
        (style.share_axis if metric.unit == "share" else style.points_axis)(axis, most)
        return
    size, unit = unit_of(metric, view.rows)
    low, high = axis.get_view_interval()
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low / size, high / size)
    axis.set_ticks([tick * size for tick in ticks if low <= tick * size <= high])
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value / size:,.6g}{unit}"))


def tick_values(axes: Axes, labels: Mapping[float, str]) -> None:
    """Put ticks on the x axis at the values that were simulated, as many as have room."""
    values = np.array(sorted(labels), float)
    if is_logarithmic(sorted(labels)):
        axes.set_xscale("log")
        axes.minorticks_off()
    along = np.log(values) if axes.get_xscale() == "log" else values
    texts = [style.literal(labels[value], 22) for value in sorted(labels)]
    room = np.ptp(along) / labels_that_fit(axes, texts)
    kept = [0]
    for index in range(1, len(values)):
        if along[index] - along[kept[-1]] >= 0.999 * room:
            kept.append(index)
    axes.set_xticks(values[kept], [texts[index] for index in kept])


def labels_that_fit(axes: Axes, labels: Sequence[str]) -> int:
    """Return how many labels as wide as the widest of these fit along the x axis."""
    room = style.width_of(axes) / (1 + 2 * axes.get_xmargin())
    return max(int(room / (max(map(style.inches, labels)) + 0.1)), 1)
