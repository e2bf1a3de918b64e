"""The plot of each policy's cost against its finish time."""

from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from simcluster.decide.findings import By
from simcluster.report import choice, style
from simcluster.report.gains import amount
from simcluster.report.view import ResultView

_MOST_POINTS = 16
HOLLOW = " A hollow point misses a requirement."


def cost_plot(view: ResultView) -> style.Plot:
    """Plot each policy's cost against its finish time or, without the same work, its goodput."""
    found = view.choice
    assert found
    shown = ([own for own in found.policies if not own.stalls] or found.policies)[:_MOST_POINTS]
    along: By = "finish" if found.fastest else "goodput"
    subtitle = "Means, with 95% confidence intervals." + HOLLOW * bool(found.require)
    title = f"Cost against {'finish time' if found.fastest else 'goodput'}"
    plot, (axes,) = style.figure(title, subtitle)
    places = [own.finish_s if found.fastest and own.finish_s else own.goodput for own in shown]
    unit = scale_axis(axes.xaxis, along, min(each.mean for each in places))
    scale_axis(axes.yaxis, "cost", 0, choice.cost_unit(found))
    for index, (own, place) in enumerate(zip(shown, places, strict=True)):
        look: dict[str, Any] = style.series(index) | {"markersize": 7}
        look.update(linestyle="", markerfacecolor=look["color"] if own.eligible else "white")
        at, above = (place.mean / unit, own.cost.mean), (0, -14 if index % 2 else 8)
        axes.errorbar(*at, xerr=place.margin / unit, yerr=own.cost.margin, **look)
        name = style.literal(own.policy)
        axes.annotate(name, at, above, textcoords="offset points", ha="center", **style.LABEL)
    axes.margins(0.15)
    axes.grid()
    return plot


def scale_axis(axis: Axis, by: By, typical: float, cost_unit: str = "") -> float:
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
