"""`simcluster.measure`: from a training log to its goodput and a forecast."""

import os
from collections.abc import Iterable, Mapping

from simcluster.api.arguments import conditions
from simcluster.logs import LogOptions
from simcluster.measuring import arguments
from simcluster.measuring.pipeline import measure_logs
from simcluster.measuring.training_log import MeasureOptions
from simcluster.results import Measurement


def measure(
    *logs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    total_steps: int | str | None = None,
    backtest: bool | None = None,
    since: object = None,
    until: object = None,
    pattern: str | None = None,
    step: str | None = None,
    time: str | None = None,
    where: Mapping[str, object] | None = None,
    save_every: int | str | None = None,
    min_stop: float | str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
) -> Measurement:
    """Measure a real run's goodput from its own log, make a scenario of it, and forecast the rest.

    The arguments that are not listed here are the flags of `simcluster measure` with those names.

    Args:
        logs: The files or folders of one run, or lists of them, in any order.
        total_steps: The run's last step. The scenario is then the rest of the run, and
            `data["forecast"]` says when it ends.
        backtest: Whether to predict the log's second half from its first. By default, that is
            done with `total_steps`.
        since: When the run began, as `--from`.
        until: When to stop measuring, as `--to`.
        min_stop: The shortest unexplained gap that is a stop: seconds, or a duration.
    """
    reading = LogOptions(
        time=time,
        where=conditions(where),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
    )
    every, shortest = arguments.steps(save_every, "save_every"), arguments.min_stop(min_stop)
    options = MeasureOptions(reading, step, pattern, every, shortest)
    total = arguments.steps(total_steps, "total_steps")
    tested = total is not None if backtest is None else backtest
    return Measurement(*measure_logs(arguments.paths(logs), options, total, tested))
