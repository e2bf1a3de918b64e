"""The steps of `measure`, in order: read the logs, account for the time, calibrate and forecast."""

import math
from collections.abc import Iterable
from pathlib import Path

from simcluster.errors import InputError, Problem, argument
from simcluster.logs.dates import SECOND
from simcluster.measuring import forecast, remarks
from simcluster.measuring.abandoned import last_run
from simcluster.measuring.accounting import Account, account
from simcluster.measuring.calibration import calibrate
from simcluster.measuring.findings import MeasuredRun
from simcluster.measuring.progress import in_order
from simcluster.measuring.readers.files import read_logs
from simcluster.measuring.scenario_file import Extent, scenario_text
from simcluster.measuring.summary import date, summarize
from simcluster.measuring.training_log import MeasureOptions, TrainingLog
from simcluster.units import YEAR, format_duration

_LONGEST_REST = 30 * YEAR


def measure_logs(
    paths: Iterable[Path], options: MeasureOptions, total_steps: int | None, backtest: bool
) -> tuple[MeasuredRun, str, TrainingLog]:
    """Return the findings, the scenario as text, and the log as it was measured."""
    run = account(in_order(read_logs(paths, options), options.log), options)
    if not options.log.since and (log := last_run(run)):
        run = account(log, options)
    found, model = summarize(run, options), calibrate(run)
    stretch = Extent(run.wall) if total_steps is None else _rest(run, total_steps)
    doubts = list(remarks.of_the_model(run))
    if backtest or total_steps:
        ahead = total_steps and forecast.forecast(
            model, stretch, total_steps, lambda after: date(run.log, run.log.span[1] + after)
        )
        found = found.model_copy(
            update={
                "backtest": forecast.backtest(run, options) if backtest else None,
                "forecast": ahead or None,
                "warnings": [*found.warnings, *doubts],
            }
        )
    subject = "The rest of the run" if total_steps else "A run like that"
    heading = (
        f"{subject} in {Path(found.logs[0]).name}:"
        f" steps {found.first_step:,} to {found.last_step:,} took {format_duration(run.wall)}, at a"
        f" goodput of {run.goodput:.1%}.{''.join(f' Beware: {doubt}.' for doubt in doubts)}"
    )
    return found, scenario_text(model, stretch, heading, remarks.interval_source(run)), run.log


def _rest(run: Account, total_steps: int) -> Extent:
    """What is left after the last step that stands."""
    last = max([*run.stops, *run.ends], key=lambda each: each.gap)
    left = total_steps - math.floor(last.resumed)
    if left <= 0:
        cause, hint = (
            f"the log has reached step {last.resumed:,.0f}",
            "give the run's last step, or leave it out",
        )
        raise InputError(Problem(cause, hint, argument("total_steps")))
    if (work := left * run.pace[-1]) > _LONGEST_REST:
        cause = f"so many steps would take {format_duration(work)} without a stop"
        raise InputError(
            Problem(cause, "give steps, and not samples or tokens", argument("total_steps"))
        )
    return Extent(work, left, run.log.clock.date(run.log.span[1] * SECOND))
