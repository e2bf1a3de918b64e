"""Simulates a calibrated run: its second half from its first, and its finish."""

import math
from collections.abc import Callable

import numpy as np

from simcluster.ledger import NS, Ledgers
from simcluster.logs.table import Floats
from simcluster.measuring.accounting import Account, account
from simcluster.measuring.advice import best_changes
from simcluster.measuring.calibration import Calibration, calibrate
from simcluster.measuring.findings import Finish, HalfTest, RestOfRun
from simcluster.measuring.progress import has_pace, within
from simcluster.measuring.scenario_file import Extent, scenario_of
from simcluster.measuring.training_log import MeasureOptions
from simcluster.scenario.model.sets import SETS
from simcluster.study.replicate import replicate

CHANCES = (0.05, 0.5, 0.9, 0.95)
_MOST_RUNS, _STOPS_A_RUN = 16 * SETS, 500
_GIVES_UP = 100
"""A simulation ends at so many times the work."""
_FEWEST_RECORDS = 10


def backtest(run: Account, options: MeasureOptions) -> HalfTest | None:
    """Measure each half apart, and predict the second. None if either has too few steps.

    The job's first start and its last exit are left out, since no forecast has them.
    """
    ends_stopped = run.stops and run.stops[-1].gap == len(run.gaps) - 1
    since, until = run.log.steps.time[0], (run.log.span if ends_stopped else run.log.steps.time)[-1]
    middle = (since + until) / 2
    logs = within(run.log, since, middle), within(run.log, middle, until)
    if not all(len(log.steps.time) >= _FEWEST_RECORDS and has_pace(log.steps) for log in logs):
        return None
    first, second = (account(log, options) for log in logs)
    ledgers = _simulated(calibrate(first), Extent(second.wall))
    low, median, high = np.quantile(ledgers["productive"] / ledgers["wall"], [0.05, 0.5, 0.95])
    # By its own pace alone, a half that is slow throughout would look healthy.
    of_run = run.pace[np.searchsorted(run.gaps.start, second.gaps.start, "right") - 1]
    slowed = float(second.kept @ np.maximum(second.pace - of_run, 0))
    reached = second.goodput - slowed / second.wall
    return HalfTest(
        first_half=first.goodput,
        stops_seen=len(first.stops),
        predicted=median,
        low=low,
        high=high,
        second_half=reached,
        holds=round(low, 3) <= round(reached, 3) <= round(high, 3),
    )


def forecast(
    model: Calibration,
    rest: Extent,
    total_steps: int,
    date: Callable[[float], str | None],
    advises: bool,
) -> RestOfRun:
    """Simulate the rest of the run. `date` gives the date so many seconds after the log's end."""
    times = _finish_times(model, rest, _MOST_RUNS)
    ends = np.quantile(times, CHANCES, method="inverted_cdf").tolist()
    exact, longest = rest._replace(with_ranges=False), _GIVES_UP * rest.seconds

    def mean_time(case: Calibration, precise: bool) -> float:
        times = _finish_times(case, exact, _MOST_RUNS if precise else SETS)
        return float(np.minimum(times, longest).mean())

    return RestOfRun(
        total_steps=total_steps,
        steps_left=rest.steps or 0,
        goodput=rest.seconds / float(np.median(times)),
        finish=[
            Finish(chance=chance, after_s=end, date=date(end))
            if math.isfinite(end)
            else Finish(chance=chance, after_s=None, date=None)
            for chance, end in zip(CHANCES, ends, strict=True)
        ],
        mean_s=(mean := mean_time(model, True)),
        mean_goodput=rest.seconds / mean,
        changes=best_changes(model, rest.seconds, mean_time) if advises else [],
        follows=list(model.shifts),
    )


def _finish_times(model: Calibration, rest: Extent, most: int) -> Floats:
    """Return the time that each simulated run needs for the rest, or infinity if it never ends."""
    used = model.allocation.used_steps if model.allocation and rest.with_ranges else 0
    # A simulation begins with a new allocation, so it first goes through what the job has used.
    ledgers = _simulated(model, rest._replace(steps=(rest.steps or 0) + used), most)
    times = np.where(ledgers["finished"], ledgers["wall"] / NS, np.inf).ravel()
    if used:
        so_far = Extent(used * model.step_time, used, with_ranges=False)
        times -= _simulated(model, so_far, SETS)["wall"].mean() / NS
    return np.maximum(times, rest.seconds) if used else times


def _simulated(model: Calibration, extent: Extent, most: int = _MOST_RUNS) -> Ledgers:
    """Return the ledgers of up to `most` runs. They are fewer if each has very many stops."""
    rounds = int(_STOPS_A_RUN * most / (extent.seconds / model.mtbf + 1)) // SETS
    runs = min(max(rounds, 1) * SETS, most)
    return replicate([scenario_of(model, extent)], range(runs))[0]
