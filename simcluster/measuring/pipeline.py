"""The steps of `measure`, in order: read the logs, account for the time, calibrate and forecast."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from simcluster.decide.trainers import trainer_named
from simcluster.measuring import remarks
from simcluster.measuring.accounting import Account, account
from simcluster.measuring.calibration import Calibration, calibrate
from simcluster.measuring.calls import with_rollbacks
from simcluster.measuring.findings import EarlierForecast, MeasuredRun, Status
from simcluster.measuring.outlook import Outlook, outlook, require_total
from simcluster.measuring.periods import recent_periods
from simcluster.measuring.progress import in_order, within
from simcluster.measuring.questions import Questions
from simcluster.measuring.readers.files import read_logs
from simcluster.measuring.runs import last_run
from simcluster.measuring.saving import trainer_advice
from simcluster.measuring.scenario_file import Extent, scenario_text
from simcluster.measuring.status import has_finished, status_of, up_to_now
from simcluster.measuring.summary import summarize
from simcluster.measuring.training_log import MeasureOptions, TrainingLog
from simcluster.units import format_duration


def measure_logs(
    sources: Iterable[Path | pd.DataFrame], options: MeasureOptions, asked: Questions
) -> tuple[MeasuredRun, str, TrainingLog, Callable[[], list[EarlierForecast]]]:
    """Read a run's logs, and answer the questions about it.

    Return the findings, the scenario's text, the log as it was measured, and a function that makes
    the forecasts from before the one that is compared with, which only a plot needs.
    """
    trainer = trainer_named(options.trainer)
    run, status = _read_run(sources, options, asked)
    total, deadline = asked.steps_to_forecast(run.log), asked.deadline_in(run.log)
    if total:
        require_total(run, total)
    is_going = status != "finished"
    now = outlook(run, status, total, deadline) if total and is_going else None
    model = now.model if now else calibrate(run)
    found, caveats = summarize(run, status, model), remarks.of_the_model(run, model)
    notes = [*found.notes, *asked.notes(run.log, status)]
    warnings = [*found.warnings, *asked.warnings(status)]
    history: Callable[[], list[EarlierForecast]] = list
    update: dict[str, Any] = {
        "trainer": trainer_advice(run, model, trainer),
        "recent": recent_periods(run) if asked.compare_to else [],
    }
    backtest = bool(total) if asked.backtest is None else asked.backtest
    if backtest or total:
        from simcluster.measuring import forecast, slip  # Loading the engines takes a second.

        warnings += caveats if is_going else ()
        notes += () if now else model.shifts
        update["backtest"] = forecast.backtest(run) if backtest else None
        if now:
            ahead = forecast.forecast(now, "goodput" not in found.unknown)
            if ago := asked.compare_to:
                ahead = slip.with_slip(ahead, now, ago)
                notes += slip.why_no_slip(ahead, ago)
                history = partial(slip.history, now, ago)
            update["forecast"] = ahead
        elif total:
            update["forecast"] = forecast.no_rest(run, total, deadline)
    found = asked.judged(found.model_copy(update=update | {"notes": notes, "warnings": warnings}))
    return found, _scenario_text(found, run, model, now), run.log, history


def _read_run(
    sources: Iterable[Path | pd.DataFrame], options: MeasureOptions, asked: Questions
) -> tuple[Account, Status | None]:
    """Return the account of the logs' last run, and its status if that can be known."""
    window = options.log
    if to_now := (window.until or "").strip().lower() == "now":
        window = replace(window, until=None)
    log = with_rollbacks(in_order(read_logs(sources, options), window))
    run = account(log, options)
    if not window.since and (last := last_run(run)):
        run = account(last, options)
    # Another run in the same files may have written the last line.
    present = up_to_now(run.log, log.span[1]) if to_now else run.log
    is_asked = options.log.until or asked.steps_to_forecast(log)
    if is_asked and has_finished(present, asked.total_steps or log.total_steps):
        if run.gaps.starts[-1]:  # A job that starts after the last step only evaluates.
            run = account(within(run.log, run.log.span[0], run.gaps.start[-1]), options)
        return run, "finished"
    run = account(present, options) if to_now else run
    return run, status_of(run) if options.log.until else None


def _scenario_text(
    found: MeasuredRun, run: Account, model: Calibration, now: Outlook | None
) -> str:
    said = [*model.shifts, *remarks.of_the_model(run, model)]
    if now and now.stopped:
        said.append("the job is not training, and this leaves out the rest of that stop")
    heading = (
        f"{'The rest of the run' if now else 'A run like that'} in {Path(found.logs[0]).name}:"
        f" steps {found.first_step:,} to {found.last_step:,} took {format_duration(run.wall)}, at a"
        f" goodput of {run.goodput:.1%}."
    ) + "".join(f" Note that {each}." for each in said)
    extent = now.rest if now else Extent(run.wall)
    return scenario_text(model, extent, heading, remarks.interval_source(run), found.gpus)
