"""From a log's records to the progress of one run: in order, within the window, and each once."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simcluster.errors import InputError, Problem, argument
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import errors_in, log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.table import Mask
from simcluster.measuring.training_log import StepRecords, TrainingLog, joined, resolution
from simcluster.units import HOUR
from simcluster.units.text import counted

_RANKS_WITHIN_S = 60
"""How far apart the clocks of two hosts that log the same step may be."""
_MIXED = 3
"""So many strays from the run's own steps are another run, and fewer are slips."""
_LATE = 1.5
"""A gap of so many times the usual is no ordinary one."""


def in_order(log: TrainingLog, options: LogOptions) -> TrainingLog:
    """The log within its window, sorted by time, without other ranks' copies and stray steps."""
    with errors_in(Path(log.files[0])):
        steps = _past_daylight_saving(log, options)
        since, until = (
            log.clock.window_edge(text, name) / SECOND if text else edge
            for name, text, edge in zip(
                ("since", "until"), (options.since, options.until), log.span, strict=True
            )
        )
    steps = steps.take(np.lexsort([steps.step, steps.time]))
    marks = log.marks.take(np.lexsort([log.marks.kind, log.marks.time]))
    whole, log = log, within(replace(log, steps=steps, marks=marks), since, until)
    if len(log.steps.time) > 1:
        log = _without_strays(log)
        log = replace(log, steps=log.steps.take(~_echoes(log)))
    if not has_pace(log.steps):
        cause = f"too few steps: the step never rises in {counted(len(log.steps.time), 'record')}"
        hint = "give a longer log"
        if options.since or options.until:
            cause += " of the window"
            hint = "its times run from {} to {}".format(*map(whole.written, whole.span))
        raise InputError(Problem(cause, hint, file=log.files[0]))
    return log


def has_pace(steps: StepRecords) -> bool:
    """Whether the step ever rises while time passes."""
    return bool(((np.diff(steps.step) > 0) & (np.diff(steps.time) > 0)).any())


def within(log: TrainingLog, since: float, until: float) -> TrainingLog:
    """A part of a sorted log. An end that falls amid steady training gets a step of its own."""
    time, step, batch, *_ = log.steps
    parts = [log.steps.take((time >= since) & (time <= until))]
    for place, edge in ((0, since), (2, until)):
        after = int(np.searchsorted(time, edge))
        if 0 < after < len(time) and time[after] > edge and since < until:
            pair = slice(after - 1, after + 1)
            usual = np.ptp(step[pair]) * rough_pace(log.steps) * _LATE + resolution(time)
            if step[after] > step[after - 1] and np.ptp(time[pair]) <= usual:
                between = np.interp(edge, time[pair], step[pair])
                parts.insert(place, StepRecords.of([edge], between, batch[after]))
    marks = log.marks.take((log.marks.time >= since) & (log.marks.time <= until))
    return replace(log, steps=StepRecords(*joined(parts)), marks=marks, span=(since, until))


def rough_pace(steps: StepRecords) -> float:
    """The usual seconds for a step, near enough to tell what is far from it."""
    gaps, moves = np.diff(steps.time), np.diff(steps.step)
    gaps, moves = gaps[moves > 0], moves[moves > 0]
    if not len(gaps):
        return 0.0
    usual = gaps / moves <= np.median((gaps + resolution(steps.time)) / moves) * _LATE
    return float(gaps[usual].sum() / moves[usual].sum())


def stride(steps: StepRecords) -> float:
    """The usual number of steps from one record to the next."""
    moves = np.diff(steps.step[:100_000])
    return float(np.ceil(np.median(moves[moves > 0]))) if (moves > 0).any() else 1.0


def _past_daylight_saving(log: TrainingLog, options: LogOptions) -> StepRecords:
    """The steps, with those of the second pass through an hour that clocks repeat an hour later."""
    time, step, *_ = log.steps
    gaps, moves = np.diff(time), np.diff(step)
    slack = min(10 * np.median(np.abs(gaps)) + 60, HOUR - 60) if len(gaps) else 0
    back = (gaps >= -HOUR) & (gaps < slack - HOUR) & (moves > 0) & (moves <= stride(log.steps))
    time = time.copy()
    for at in (np.flatnonzero(back) + 1).tolist() if log.clock.dated else ():
        if not options.timezone:
            cause = (
                f"its clock goes back an hour at {log.written(time[at])}, as daylight saving ends"
            )
            raise log_error(cause, f"say where it ran with {argument('timezone', 'Europe/Berlin')}")
        later = np.append(time[at:] >= time[at] + HOUR, True)
        time[at : at + later.argmax()] += HOUR
    return log.steps._replace(time=time)


def _without_strays(log: TrainingLog) -> TrainingLog:
    """Drop the few records that cannot be the run's own. Refuses a log with many."""
    steps = log.steps
    strays, count = _strays(steps)
    if count >= _MIXED:
        by_step = np.lexsort([steps.time, steps.step])
        again = np.diff(steps.step[by_step]) == 0
        again &= np.diff(steps.time[by_step]) < _RANKS_WITHIN_S
        steps = steps.take(np.sort(by_step[np.append(True, ~again)]))
        strays, count = _strays(steps)
    if not count:
        return replace(log, steps=steps)
    at = int(strays.argmax())
    example = (
        f"at {log.written(steps.time[at])} step {steps.step[at]:,.0f} follows step"
        f" {steps.step[at - 1]:,.0f}, which is passed again too soon for a rollback"
    )
    if count >= _MIXED:
        cause = f"two runs are mixed, or validation steps are among those of training: {example}"
        hint = (
            f"give the files of one run, or pick it with {argument('where')},"
            f" {argument('pattern')}, {argument('since')} or {argument('until')}"
        )
        file = log.files[0] + (
            f" and {counted(len(log.files) - 1, 'other')}" if log.files[1:] else ""
        )
        raise InputError(Problem(f"{cause}, and so {count:,} times in all", hint, file=file))
    note = f"left out {counted(int(strays.sum()), 'record')} of some other run: {example}"
    return replace(log, steps=steps.take(~strays), notes=(*log.notes, note))


def _strays(steps: StepRecords) -> tuple[Mask, int]:
    """The records that fall behind the furthest step, and are overtaken with no time to catch up.

    Returns them, and how many stretches they make.
    """
    furthest = np.maximum.accumulate(steps.step)
    is_lead = np.append(True, np.diff(furthest) > 0)
    leads = np.flatnonzero(is_lead)
    falls = (steps.step[leads] - np.minimum.reduceat(steps.step, leads))[:-1]
    needed = (np.diff(steps.step[leads]) + falls / 2) * rough_pace(steps.take(leads))
    too_soon = np.append((falls > 0) & (np.diff(steps.time[leads]) < 0.9 * needed), False)
    return too_soon[np.cumsum(is_lead) - 1] & ~is_lead, int(too_soon.sum())


def _echoes(log: TrainingLog) -> Mask:
    """The records that give the step before them again, though it was not done again.

    Other ranks write them at once, and evaluations late but at regular steps.
    """
    time, step, *_ = log.steps
    same = np.append(False, np.diff(step) == 0)
    waits = np.append(0, np.diff(time))
    usual = stride(log.steps) * rough_pace(log.steps.take(~same)) + resolution(time)
    late = same & (waits > usual)
    apart = np.diff(step[late])
    irregular = len(apart) > 1 and 2 * np.unique(apart, return_counts=True)[1].max() <= len(apart)
    return same & ~(late & (irregular | (waits > HOUR + _LATE * usual)))
