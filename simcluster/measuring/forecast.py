"""Simulates a calibrated run: its second half from its first, its finish, and what would help."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from simcluster.ledger import NS, Ledgers
from simcluster.measuring.accounting import Account, account
from simcluster.measuring.calibration import Calibration, calibrate
from simcluster.measuring.findings import Change, Finish, HalfTest, RestOfRun
from simcluster.measuring.progress import has_pace, within
from simcluster.measuring.scenario_file import Extent, scenario_text
from simcluster.measuring.training_log import MeasureOptions
from simcluster.scenario.model.sets import SETS
from simcluster.scenario.parsing.loading import loads
from simcluster.study.replicate import replicate
from simcluster.units import format_duration

CHANCES = (0.05, 0.5, 0.9, 0.95)
_MOST_RUNS, _STOPS_IN_ALL = 16 * SETS, 2_000_000
_CHANGES = 3
_FEWEST_RECORDS = 10
_NOTABLE = 1e-4
"""The least share of the time left that a change must save."""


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
    model: Calibration, rest: Extent, total_steps: int, date: Callable[[float], str | None]
) -> RestOfRun:
    """When the rest is done. `date` gives the date so many seconds after the log's end."""
    ledgers = _simulated(model, rest)
    times = np.where(ledgers["finished"], ledgers["wall"] / NS, np.inf)
    ends = np.quantile(times, CHANCES, method="inverted_cdf").tolist()
    return RestOfRun(
        total_steps=total_steps,
        steps_left=rest.steps or 0,
        goodput=float(np.median(ledgers["productive"] / ledgers["wall"])),
        finish=[
            Finish(chance=chance, after_s=end, date=date(end))
            if math.isfinite(end)
            else Finish(chance=chance, after_s=None, date=None)
            for chance, end in zip(CHANCES, ends, strict=True)
        ],
        changes=_best_changes(replace(model, sigma=0.0), rest),
    )


def _simulated(model: Calibration, stretch: Extent) -> Ledgers:
    rounds = int(_STOPS_IN_ALL / (stretch.seconds / model.mtbf + 1)) // SETS
    runs = min(max(rounds, 1) * SETS, _MOST_RUNS)
    return replicate([loads(scenario_text(model, stretch), name="measured")], range(runs))[0]


def _best_changes(model: Calibration, rest: Extent) -> list[Change]:
    """Each improvement meets the same faults as the run as it is, at the measured rate."""

    def mean_time(case: Calibration) -> float:
        return float(_simulated(case, rest)["wall"].mean() / NS)

    before = mean_time(model)
    after = sorted((mean_time(case), words) for words, case in _improvements(model))
    return [
        Change(change=words, saves_s=before - time, goodput=rest.seconds / time)
        for time, words in after[:_CHANGES]
        if before - time > _NOTABLE * before
    ]


def _improvements(model: Calibration) -> Iterator[tuple[str, Calibration]]:
    """Each measured loss halved, and the interval at its best. Assumed ones are no advice."""

    def halve(what: str, seconds: float) -> str:
        return f"halve {what}: {format_duration(seconds)} → {format_duration(seconds / 2)}"

    if model.stall:
        yield halve("the pause for a save", model.stall), replace(model, stall=model.stall / 2)
    for name, share in model.overheads.items():
        words = f"halve the {name.replace('_', ' ')}: {share:.1%} → {share / 2:.1%} of training"
        yield words, replace(model, overheads=model.overheads | {name: share / 2})
    if not model.stops:
        return
    every = " → ".join(format_duration(n * model.mtbf) for n in (1, 2))
    yield f"stop half as often: every {every}", replace(model, running=2 * model.running)
    wait = "the wait for a start" if model.restart.any() else "each stop"
    yield halve(wait, model.reschedule.mean()), replace(model, reschedule=model.reschedule / 2)
    if start := (model.restart + model.restore).mean():
        quicker = replace(model, restart=model.restart / 2, restore=model.restore / 2)
        yield halve("starting and loading", start), quicker
    # Young's interval or, where saves were not seen to cost anything, half of today's.
    mtbf = model.mtbf / max(1 - model.lossless, 1e-3)
    steps = max(round(math.sqrt(2 * model.stall * mtbf) / model.step_time or model.interval / 2), 1)
    if steps != model.interval:
        words = f"save every {steps:,} steps, not {model.interval:,}"
        yield (
            words + ("" if model.stall else ", if saves cost nothing"),
            replace(model, interval=steps),
        )
