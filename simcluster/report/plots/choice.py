"""The plots of a choice: cost against finish time, and an objective along a key."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from simcluster.decide.findings import By
from simcluster.decide.search_findings import BestValue
from simcluster.report import choice, style
from simcluster.report.gains import amount
from simcluster.report.plots.sweep_axes import tick_values
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate

_MOST_POINTS, _SEEN_FACTOR = 16, 1.3
TITLES: dict[By, str] = {
    "goodput": "Goodput",
    "cost": "Cost",
    "finish": "Finish time",
    "deadline": "The chance of meeting the deadline",
}
_HOLLOW = " A hollow point misses a requirement."


def cost_plot(view: ResultView) -> style.Plot:
    """Plot each policy's cost against its finish time or, without the same work, its goodput."""
    found = view.choice
    assert found
    shown = ([own for own in found.policies if not own.stalls] or found.policies)[:_MOST_POINTS]
    along: By = "finish" if found.fastest else "goodput"
    subtitle = "Means, with 95% intervals." + _HOLLOW * bool(found.require)
    title = f"Cost against {'finish time' if found.fastest else 'goodput'}"
    plot, (axes,) = style.figure(title, subtitle)
    places = [own.finish_s if found.fastest and own.finish_s else own.goodput for own in shown]
    unit = _scale(axes.xaxis, along, min(each.mean for each in places))
    _scale(axes.yaxis, "cost", 0, choice.cost_unit(found))
    for index, (own, place) in enumerate(zip(shown, places, strict=True)):
        look: dict[str, Any] = style.series(index) | {"markersize": 7}
        _point(axes, place.mean / unit, own.cost, own.eligible, xerr=place.margin / unit, **look)
        at, above = (place.mean / unit, own.cost.mean), (0, -14 if index % 2 else 8)
        name = style.literal(own.policy)
        axes.annotate(name, at, above, textcoords="offset points", ha="center", **style.LABEL)
    axes.margins(0.15)
    axes.grid()
    return plot


def value_plot(found: BestValue) -> style.Plot:
    """Plot the objective at each value that the search tried, leaving out those far worse."""
    by, best = found.choice.by, next(p for p in found.curve if p.value == found.shown.value)
    top = best.objective.mean
    near = [
        index
        for index, point in enumerate(found.curve)
        if top / _SEEN_FACTOR <= point.objective.mean <= top * _SEEN_FACTOR
    ]
    curve = found.curve if by == "deadline" else found.curve[near[0] : near[-1] + 1]
    subtitle = "In the search’s replications, with 95% intervals." + _HOLLOW * bool(
        found.choice.require
    )
    plot, (axes,) = style.figure(f"{TITLES[by]} by {found.key}", subtitle)
    costs = choice.cost_unit(found.choice.model_copy(update={"cost_per": found.cost_per}))
    unit, look = _scale(axes.yaxis, by, top, costs), style.series(0)
    means = [point.objective.mean / unit for point in curve]
    axes.plot([point.value for point in curve], means, color=look["color"])
    for point in curve:
        _point(axes, point.value, point.objective, point.eligible, unit, **look)
    tick_values(axes, {point.value: point.text for point in curve})
    if found.value is not None:
        axes.axvline(found.value, color=style.INK, linewidth=0.7)
    axes.set(xlabel=style.literal(found.key, 100))
    axes.grid(axis="y")
    return plot


def _point(axes: Axes, x: float, y: Estimate, eligible: bool, unit: float = 1, **look: Any) -> None:
    look.update(linestyle="", markerfacecolor=look["color"] if eligible else "white")
    axes.errorbar([x], [y.mean / unit], yerr=y.margin / unit, **look)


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
