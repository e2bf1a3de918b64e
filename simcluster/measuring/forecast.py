"""Simulates a calibrated run: its second half from its first, and its finish."""

import math

import numpy as np
from scipy.special import ndtri

from simcluster.ledger import NS, Ledgers
from simcluster.logs.table import Floats
from simcluster.measuring.accounting import Account, account
from simcluster.measuring.advice import best_changes
from simcluster.measuring.calibration import Calibration, calibrate
from simcluster.measuring.findings import Finish, FinishOdds, HalfTest, RestOfRun
from simcluster.measuring.outlook import Outlook
from simcluster.measuring.progress import has_pace, within
from simcluster.measuring.questions import Deadline
from simcluster.measuring.scenario_file import Extent, scenario_of
from simcluster.measuring.status import rest_of_stop
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.study.replicate import replicate

CHANCES = (0.05, 0.5, 0.9, 0.95)
_MOST_RUNS, _STOPS_A_RUN = 16 * SAMPLES, 500
_GIVES_UP = 100
"""A simulation ends at so many times the work."""
_FEWEST_RECORDS = 10
_GOLDEN = (math.sqrt(5) - 1) / 2


def part_of(run: Account, since: float, until: float) -> Account | None:
    """Return the account of a part of a run, or None if it has too few steps to forecast from."""
    log = within(run.log, since, until)
    is_enough = len(log.steps.time) >= _FEWEST_RECORDS and has_pace(log.steps)
    return account(log, run.options) if is_enough else None


def backtest(run: Account) -> HalfTest | None:
    """Measure each half apart, and predict the second. None if either has too few steps.

    The job's first start and its last exit are left out, since no forecast has them.
    """
    ends_stopped = run.stops and run.stops[-1].gap == len(run.gaps) - 1
    since, until = run.log.steps.time[0], (run.log.span if ends_stopped else run.log.steps.time)[-1]
    middle = (since + until) / 2
    first, second = (part_of(run, *ends) for ends in ((since, middle), (middle, until)))
    if not (first and second):
        return None
    model = calibrate(first, round(first.kept.sum()))
    ledgers = _simulated(model, Extent(second.wall))
    # By its own pace alone, a half that is slow throughout would look healthy, simulated or real.
    at_middle, of_run = (
        run.pace[np.searchsorted(run.gaps.start, starts, "right") - 1]
        for starts in (first.gaps.start[-1], second.gaps.start)
    )
    goodputs = (ledgers["productive"] / ledgers["wall"]).ravel()
    paces = model.step_time * np.exp(model.pace_sigma * ndtri(_even_shares(len(goodputs))))
    goodputs *= np.minimum(at_middle / paces, 1)
    low, median, high = np.quantile(goodputs, [0.05, 0.5, 0.95])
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


def forecast(now: Outlook, advises: bool) -> RestOfRun:
    """Simulate the rest of the run and, if it `advises`, the changes that would shorten it."""
    model, rest, deadline, times = now.model, now.rest, now.deadline, finish_times(now)
    exact, longest = rest._replace(with_ranges=False), _GIVES_UP * rest.seconds
    waiting = float(_waits(now, _MOST_RUNS).mean())

    def mean_time(case: Calibration, precise: bool) -> float:
        times = _times_needed(case, exact, _MOST_RUNS if precise else SAMPLES)
        return waiting + float(np.minimum(times, longest).mean())

    return RestOfRun(
        total_steps=now.total_steps,
        steps_left=now.steps_left,
        goodput=rest.seconds / float(np.median(times)),
        mean_s=(mean := mean_time(model, True)),
        mean_goodput=rest.seconds / mean,
        changes=best_changes(model, rest.seconds, mean_time) if advises else [],
        follows=list(model.shifts),
        deadline=deadline and deadline.date,
        deadline_s=deadline and deadline.time - now.end,
        **dict(finish_odds(now, times)),
    )


def no_rest(run: Account, total_steps: int, deadline: Deadline | None) -> RestOfRun:
    """Return the forecast of a run that has finished."""
    log, ended = run.log, float(run.log.steps.time[-1])
    return RestOfRun(
        total_steps=total_steps,
        steps_left=0,
        goodput=run.goodput,
        finish=[Finish(chance=chance, after_s=0, date=log.iso(ended)) for chance in CHANCES],
        mean_s=0,
        mean_goodput=run.goodput,
        changes=[],
        follows=[],
        deadline=deadline and deadline.date,
        deadline_s=deadline and deadline.time - log.span[1],
        deadline_met=deadline and float(ended <= deadline.time),
    )


def finish_times(now: Outlook, most: int = _MOST_RUNS) -> Floats:
    """Return the seconds from the window's end to the finish, in up to `most` simulated runs."""
    times = _times_needed(now.model, now.rest, most)
    return times + _waits(now, len(times))


def finish_odds(now: Outlook, times: Floats) -> FinishOdds:
    """Return the quantiles of `finish_times`, and the share of them that meet the deadline."""
    ends = np.quantile(times, CHANCES, method="inverted_cdf").tolist()
    finish = [
        Finish(chance=chance, after_s=end, date=now.run.log.iso(now.end + end))
        if math.isfinite(end)
        else Finish(chance=chance, after_s=None, date=None)
        for chance, end in zip(CHANCES, ends, strict=True)
    ]
    met = now.deadline and float(np.mean(now.end + times <= now.deadline.time))
    return FinishOdds(finish=finish, deadline_met=met)


def _waits(now: Outlook, runs: int) -> Floats:
    """Return the rest of the present stop for each run. A run has the same luck in any forecast."""
    if not now.stopped:
        return np.zeros(runs)
    return rest_of_stop(now.run, _even_shares(runs))


def _even_shares(count: int) -> Floats:
    """Return numbers that cover the unit interval evenly. A longer list begins with a shorter."""
    return np.arange(1, count + 1, dtype=float) * _GOLDEN % 1


def _times_needed(model: Calibration, rest: Extent, most: int) -> Floats:
    """Return the time that each simulated run needs for the rest, or infinity if it never ends."""
    used = model.allocation.used_steps if model.allocation and rest.with_ranges else 0
    # A simulation begins with a new allocation, so it first goes through what the job has used.
    ledgers = _simulated(model, rest._replace(steps=(rest.steps or 0) + used), most)
    times = np.where(ledgers["finished"], ledgers["wall"] / NS, np.inf).ravel()
    if used:
        so_far = Extent(used * model.step_time, used, with_ranges=False)
        times -= _simulated(model, so_far, SAMPLES)["wall"].mean() / NS
    return np.maximum(times, rest.seconds) if used else times


def _simulated(model: Calibration, extent: Extent, most: int = _MOST_RUNS) -> Ledgers:
    """Return the ledgers of up to `most` runs. They are fewer if each has very many stops."""
    rounds = int(_STOPS_A_RUN * most / (extent.seconds / model.mtbf + 1)) // SAMPLES
    runs = min(max(rounds, 1) * SAMPLES, most)
    return replicate([scenario_of(model, extent)], range(runs))[0]
