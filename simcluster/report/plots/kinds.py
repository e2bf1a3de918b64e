"""The table of a result's plots: their names, which of them a result has, and what draws each."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from simcluster.decide.sweep.metrics import BEST_POLICY
from simcluster.errors import InputError, Problem
from simcluster.report.plots.decisions import cost_plot, optimum_plot, sensitivity_plot
from simcluster.report.plots.estimates import availability_plot, differences_plot
from simcluster.report.plots.finish import finish_plot, finishing_rows
from simcluster.report.plots.heat_map import heat_map
from simcluster.report.plots.racks import racks_plot
from simcluster.report.plots.spread import spread_plot
from simcluster.report.plots.sweep import interval_plot, sweep_plot
from simcluster.report.plots.time import time_plot
from simcluster.report.plots.timeline import timeline_plot
from simcluster.report.racks import bound_row
from simcluster.report.style import Plot
from simcluster.report.text import clean, listed
from simcluster.report.view import ResultView
from simcluster.store.result import StoredResult


class Kind(NamedTuple):
    """One kind of plot. A results folder holds it as KIND.png."""

    shows: str
    """A description for a reader who cannot see it."""
    applies: Callable[[ResultView], object]
    draw: Callable[..., Plot]


# fmt: off
KINDS = {
    "optimum": Kind(
        "The result at each value that the search tried",
        lambda view: "optimize" in view.result.data, optimum_plot),
    "sensitivity": Kind(
        "What each twofold improvement gains, with 95% intervals",
        lambda view: "sensitivity" in view.result.data, sensitivity_plot),
    "cost": Kind(
        "Each policy's cost against its finish time",
        lambda view: view.choice and view.choice.cost_in, cost_plot),
    "heatmap": Kind(
        "The result over two axes of the sweep",
        lambda view: len(view.axes) > 1 or _asks_for_map(view), heat_map),
    "sweep": Kind(
        "The result along an axis of the sweep", lambda view: view.axes, sweep_plot),
    "differences": Kind(
        "Each policy's difference from the baseline, with 95% intervals",
        lambda view: any(row.difference and row.policy != view.policies[0] for row in view.rows),
        lambda view: sweep_plot(view, differences=True) if view.axes else differences_plot(view)),
    "time": Kind("The share of wall time in each bucket", lambda view: view.training, time_plot),
    "availability": Kind(
        "Simulated availability beside the k-of-n formula",
        lambda view: view.serving, availability_plot),
    "interval": Kind(
        "Goodput against the checkpoint interval",
        lambda view: len({row.interval_s for row in view.training} - {None}) > 1, interval_plot),
    "finish": Kind(
        "The chance of having finished, against the date or the time", finishing_rows, finish_plot),
    "spread": Kind(
        "The goodput of single replications",
        lambda view: any(r.goodput_spread.max - r.goodput_spread.min > 1e-9 for r in view.training),
        spread_plot),
    "racks": Kind(
        "The racks that are short over one replication, and the healthy GPUs that are idle",
        bound_row, racks_plot),
    "timeline": Kind(
        "The states, writes and faults of each job over a stretch of one replication",
        lambda view: view.summary.traces, timeline_plot),
}
"""Those that say most about a result come first."""
# fmt: on


def _asks_for_map(view: ResultView) -> bool:
    return bool(view.asked) and ("y" in view.asked or view.slice.metric.name == BEST_POLICY)


def available(view: ResultView) -> list[str]:
    """Return the kinds of plot that a result has, with the most informative first."""
    only_intervals = view.axes and view.axes == view.interval_axes
    by_goodput = view.objective.by == "goodput"
    first = "interval" if only_intervals and by_goodput else "sweep" if view.compares else ""
    if view.asked:
        first = "heatmap" if _asks_for_map(view) else "sweep"
    return sorted((name for name in KINDS if KINDS[name].applies(view)), key=lambda n: n != first)


def plot(
    result: StoredResult,
    kind: str | None = None,
    *,
    policy: str | None = None,
    job: str | None = None,
    variant: int | None = None,
    replication: int | None = None,
    window: tuple[float | str, float | str] | None = None,
    metric: str | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, object] | None = None,
    target: float | str | None = None,
) -> Plot:
    """Return a Matplotlib figure of a result: of this `kind`, or else its most informative plot.

    - `time`: where the time goes.
    - `timeline`: part of a traced replication. It takes `policy`, `variant`, `replication`
      and `window`, a start and an end such as `("2 d", "3 d")`.
    - `finish`: the chance of having finished, against the date or the time since the start.
    - `spread`: goodput from one replication to the next.
    - `differences`: each policy against the baseline, with paired intervals.
    - `interval`: goodput against the checkpoint interval.
    - `sweep`: lines along an axis of a sweep.
    - `heatmap`: two axes of a sweep. It takes `policy` and `job`.
    - `cost`: cost against finish time, of policies that differ in size, pace or price.
    - `racks`: the racks that are short over time, and the healthy GPUs that are idle.
    - `availability`: of a serving scenario.
    - `optimum`, `sensitivity`: the findings of `optimize` and of `sensitivity`.

    `sweep` and `heatmap` draw any `metric`, such as `"deadline_met"` or `"lost_work"`, along `x`
    and `y`: swept keys, `"policy"` or `"job"`. Without a `kind`, `y` asks for a heat map. `at`
    holds other axes, as in `{"recovery.restart": "5 min"}`; the rest are held at the value nearest
    the file's own. `target` marks where the metric is as good as that.

    Raises:
        InputError: The result has no such plot, or the plot does not take an option.
    """
    view = ResultView(result, metric=metric, x=x, y=y, at=at, target=target)
    if kind and kind not in ("sweep", "heatmap"):
        taken = {"x", "y", "at"} if kind == "differences" else set()
        _reject_unused(kind, view.asked.keys() - taken)
    offered = available(view)
    if (kind := kind or offered[0]) not in offered:
        hint = f"they have {listed(offered, len(KINDS))}"
        raise InputError(Problem(f"these results have no plot “{clean(kind)}”", hint))
    trace = {"variant": variant, "replication": replication, "window": window}
    options = {"policy": policy, "job": job, **trace}
    given = {name: value for name, value in options.items() if value is not None}
    _reject_unused(kind, given.keys() - inspect.signature(KINDS[kind].draw).parameters)
    return KINDS[kind].draw(view, **given)


def _reject_unused(kind: str, unused: Collection[str]) -> None:
    """Raise InputError if there are options that this kind of plot would ignore."""
    if unused:
        raise InputError(Problem(f"the {kind} plot does not take it", "leave it out", min(unused)))
