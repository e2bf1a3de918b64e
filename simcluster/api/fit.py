"""`simcluster.fit_log`: from a fault log to a scenario."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from simcluster.api.arguments import conditions, texts
from simcluster.fit.pipeline import fit_file, merge_window
from simcluster.logs import LogOptions
from simcluster.results import Fit
from simcluster.scenario.parsing.loading import ScenarioLike


def fit_log(
    path: str | os.PathLike[str],
    nodes: int | str,
    *,
    base: ScenarioLike | None = None,
    goodput: bool = True,
    whole_log: bool = False,
    since: object = None,
    until: object = None,
    merge: float | str = LogOptions.merge,
    time: str | None = None,
    node: str | None = None,
    end: str | None = None,
    downtime: str | None = None,
    cause: str | None = None,
    rows: str | None = None,
    where: Mapping[str, object] | None = None,
    states: str | Iterable[str] = LogOptions.states,
    timezone: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
) -> Fit:
    """Fit a model of faults to a log, and make a scenario for the time that comes next.

    The arguments that are not listed here are the flags of `simcluster fit` with the same names.

    Args:
        path: The log, in any format that `simcluster fit` reads.
        nodes: The size of the fleet, nodes that never failed included.
        base: A name, a path, a dict or a `Scenario` that supplies what a log does not hold, such
            as the cost of a checkpoint.
        goodput: Whether to simulate the log and the model, and compare their goodputs.
        whole_log: Make the scenario the model of the log's own window, and not a forecast.
        since: When the log begins, as `--from`.
        until: When it ends, as `--to`.
        merge: Count faults this close, on any nodes, as one: seconds, or a duration.
    """
    options = LogOptions(
        time=time,
        node=node,
        end=end,
        downtime=downtime,
        cause=cause,
        rows=rows,
        where=conditions(where),
        states=tuple(part for each in texts(states) for part in each.split(",") if part.strip()),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
        merge=merge_window(merge),
    )
    return Fit(*fit_file(Path(path), nodes, options, base, goodput=goodput, whole_log=whole_log))
