"""Everything that is printed or drawn, made from results and findings alone.

Tables and sentences are built as `blocks`, which `console` prints and `html` puts on a page.
The functions here load Matplotlib and Jinja only when they are called.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simcluster.store.outputs import forcing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from simcluster.store.result import StoredResult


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
) -> Figure:
    """A Matplotlib figure of a result. Without a `kind`, the one that says most about it.

    - `time`: where the time goes.
    - `timeline`: part of a traced replication. It takes `policy`, `variant`, `replication`
      and `window`, a start and an end such as `("2 d", "3 d")`.
    - `finish`: the chance of having finished, against the date or the time since the start.
    - `spread`: goodput from one replication to the next.
    - `differences`: each policy against the baseline, with paired intervals.
    - `interval`: goodput against the checkpoint interval.
    - `sweep`: lines along an axis of a sweep.
    - `heatmap`: two axes of a sweep. It takes `policy` and `job`.
    - `cost`: cost against finish time, of policies that differ in size or price.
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
    from simcluster.report.plots.kinds import draw, refuse_unused
    from simcluster.report.view import ResultView

    view = ResultView(result, metric=metric, x=x, y=y, at=at, target=target)
    if kind and kind not in ("sweep", "heatmap"):
        refuse_unused(
            kind, view.asked.keys() - ({"x", "y", "at"} if kind == "differences" else set())
        )
    trace = {"variant": variant, "replication": replication}
    return draw(view, kind, policy=policy, job=job, window=window, **trace)


def write_report(
    result: StoredResult,
    folder: str | Path,
    *,
    metric: str | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, object] | None = None,
    target: float | str | None = None,
    force: bool = False,
) -> Path:
    """Write report.html and its plots as PNG files, and return the page's path.

    `force` replaces files that simcluster did not write. The other keywords are those of `plot`:
    they choose a sweep's findings, plots and opening view.
    """
    from simcluster.report.page import write_page

    with forcing(force):
        return write_page(result, Path(folder), metric=metric, x=x, y=y, at=at, target=target)


def write_index(
    results: Sequence[StoredResult], folder: str | Path, failures: Mapping[str, str] | None = None
) -> Path:
    """Write a page with each result's answer, linked to its report, and return its path.

    `failures` has a message for each scenario that gave no result.
    """
    from simcluster.report.index_page import write_page

    return write_page(results, Path(folder), failures or {})


def notebook_html(result: StoredResult) -> str:
    """The answer and one table as HTML. It has no plots, so that a notebook shows it at once."""
    from simcluster.report.html import notebook

    return notebook(result)


def perfetto_trace(
    result: StoredResult,
    *,
    policy: str | None = None,
    replication: int | None = None,
    variant: int | None = None,
) -> dict[str, Any]:
    """The first traced replication that matches, in Chrome's trace format, for `json.dump`."""
    from simcluster.report.perfetto import chrome_trace

    return chrome_trace(result, policy, replication, variant)
