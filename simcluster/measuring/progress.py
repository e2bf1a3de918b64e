"""From a log's records to the progress of one run: in order, within the window, and each once."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simcluster.errors import InputError, Problem, argument
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import errors_in, log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.table import Mask
from simcluster.measuring.counters import batch_sizes, with_global_steps
from simcluster.measuring.training_log import Mark, StepRecords, TrainingLog, joined, resolution
from simcluster.units import HOUR, MINUTE, format_duration
from simcluster.units.text import counted

_RANKS_WITHIN_S = 60
"""How far apart the clocks of two hosts that log the same step may be."""
_ZONES_APART_S = 15 * MINUTE
_SHUFFLED = 0.1
"""If the clock goes back at this share of the rows, they are not in the order of writing."""
_MIXED, _MIXED_SHARE = 3, 0.25
"""Stray records are a second run if they come so many times, and are this share of the records."""
_AT_ONCE_S, _LONGEST_FLUSH_S = 0.05, 2
"""Records so close together were written in one flush, unless they go on for longer than this."""
_DEEPEST_LAST = 0.1
"""The share of the run that a last record may undo, with no later record to confirm it."""
_LATE = 1.5
"""A gap of so many times the usual is no ordinary one."""


def in_order(log: TrainingLog, options: LogOptions) -> TrainingLog:
    """Return the log within its window, sorted by time, with one record for each step done."""
    with errors_in(Path(log.files[0])):
        as_written = _past_daylight_saving(log, options)
        since, until = (
            log.clock.window_edge(text, name) / SECOND if text else edge
            for name, text, edge in zip(
                ("since", "until"), (options.since, options.until), log.span, strict=True
            )
        )
    _require_one_clock(log, as_written)
    steps = as_written.take(np.lexsort([as_written.step, as_written.time]))
    marks = log.marks.take(np.lexsort([log.marks.kind, log.marks.time]))
    whole, log = log, within(replace(log, steps=steps, marks=marks), since, until)
    if len(log.steps.time) > 1:
        log = replace(log, steps=with_global_steps(log.steps, stride(log.steps)))
        log = _without_strays(log)
        steps = log.steps.take(~_echoes(log))
        steps = steps._replace(batch=batch_sizes(steps))
        log = replace(log, steps=steps.take(~_flushed(steps)))
    if not has_pace(log.steps):
        cause = f"too few steps: the step never rises in {counted(len(log.steps.time), 'record')}"
        hint = "give a longer log"
        if options.since or options.until:
            cause += " of the window"
            hint = "its times run from {} to {}".format(*map(whole.written, whole.span))
        raise InputError(Problem(cause, hint, file=log.files[0]))
    return log


def has_pace(steps: StepRecords) -> bool:
    """Return whether the step ever rises while time passes."""
    return bool(((np.diff(steps.step) > 0) & (np.diff(steps.time) > 0)).any())


def within(log: TrainingLog, since: float, until: float) -> TrainingLog:
    """Return a part of a sorted log. An end amid steady training gets a record of its own."""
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
    """Return the typical seconds per step, which is good enough to recognise outliers."""
    gaps, moves = np.diff(steps.time), np.diff(steps.step)
    gaps, moves = gaps[moves > 0], moves[moves > 0]
    if not len(gaps):
        return 0.0
    usual = gaps / moves <= np.median((gaps + resolution(steps.time)) / moves) * _LATE
    return float(gaps[usual].sum() / moves[usual].sum())


def stride(steps: StepRecords) -> float:
    """Return the typical number of steps from one record to the next."""
    moves = np.diff(steps.step[:100_000])
    return float(np.ceil(np.median(moves[moves > 0]))) if (moves > 0).any() else 1.0


def _past_daylight_saving(log: TrainingLog, options: LogOptions) -> StepRecords:
    """Return the records, with the hour that repeats as daylight saving ends put in order."""
    time, step, *_ = log.steps
    gaps, moves = np.diff(time), np.diff(step)
    slack = min(10 * np.median(np.abs(gaps)) + 60, HOUR - 60) if len(gaps) else 0
    back = (gaps >= -HOUR) & (gaps < slack - HOUR) & (moves > 0) & (moves <= stride(log.steps))
    # In a table that is sorted by step or shuffled, the clock goes back among odd neighbours.
    usual = (moves > 0) | ((moves == 0) & (np.abs(gaps) < _RANKS_WITHIN_S))
    back[1:] &= usual[:-1] & (np.mean(gaps < 0) < _SHUFFLED if len(gaps) else True)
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


def _require_one_clock(log: TrainingLog, steps: StepRecords) -> None:
    """Raise `InputError` if, in file order, the clock goes back while the run carries on."""
    time, step = steps.time, steps.step
    firsts = np.flatnonzero(np.diff(time, prepend=np.inf) < -_ZONES_APART_S)
    lasts, margin = np.append(firsts[1:], len(time)) - 1, 2 * stride(steps)
    # Files in the wrong order go back to earlier steps, and those of other ranks to the same ones.
    moves = step[firsts[1:]] - step[lasts[:-1]]
    carries_on = (np.diff(step[firsts]) > margin) & (np.diff(step[lasts]) > margin)
    carries_on &= (moves < margin) & (moves > -np.ptp(step) / 4)
    carries_on &= len(firsts) < _SHUFFLED * len(time)
    for at in firsts[1:][carries_on][:1]:
        cause = (
            f"the clock goes back by {format_duration(time[at - 1] - time[at])} after step"
            f" {step[at - 1]:,.0f}, as if one job wrote its times in another time zone"
        )
        hint = f"correct that job's times, or measure it apart with its {argument('timezone')}"
        raise InputError(Problem(cause, hint, file=log.files[0]))


def _without_strays(log: TrainingLog) -> TrainingLog:
    """Drop records that the run does not carry on from. Raise `InputError` if they are many."""
    steps = log.steps
    strays = _strays(steps)
    if _is_second_run(strays):
        by_step = np.lexsort([steps.time, steps.step])
        again = np.diff(steps.step[by_step]) == 0
        again &= np.diff(steps.time[by_step]) < _RANKS_WITHIN_S
        steps = steps.take(np.sort(by_step[np.append(True, ~again)]))
        strays = _strays(steps)
    strays[-1] |= _ends_oddly(replace(log, steps=steps))
    if not strays.any():
        return replace(log, steps=steps)
    at = int(strays.argmax())
    example = (
        f"at {log.written(steps.time[at])} step {steps.step[at]:,.0f} follows step"
        f" {steps.step[at - 1]:,.0f}"
    )
    if not _is_second_run(strays):
        count = counted(int(strays.sum()), "record")
        note = f"left out {count} that the run does not carry on from: {example}"
        return replace(log, steps=steps.take(~strays), notes=(*log.notes, note))
    window = f"{argument('since')} or {argument('until')}"
    cause = f"two runs are mixed: {example}, and they keep alternating"
    hint = f"give the files of one run, or pick it with {argument('where')}, {argument('pattern')},"
    hint += f" {window}"
    others = f" and {counted(len(log.files) - 1, 'other')}" if log.files[1:] else ""
    raise InputError(Problem(cause, hint, file=log.files[0] + others))


def _is_second_run(strays: Mask) -> bool:
    rows = np.flatnonzero(strays)
    stretches = np.count_nonzero(np.diff(rows) > 1) + 1
    return bool(stretches >= _MIXED and len(rows) > _MIXED_SHARE * np.ptp(rows))


def _strays(steps: StepRecords) -> Mask:
    """Mark each record that leaps ahead alone, or goes back and does not stay back.

    A step has not stayed back if the furthest one is passed with no time to have caught up.
    """
    step, strays = steps.step, np.zeros(len(steps.step), dtype=bool)
    onward = step[2:] - step[:-2]
    strays[1:-1] = (onward > 0) & (step[1:-1] - step[2:] > 10 * np.maximum(onward, stride(steps)))
    strays &= strays.sum() < max(_MIXED, len(step) / 100)  # Many are the records of a second run.
    steps = steps.take(~strays)
    furthest = np.maximum.accumulate(steps.step)
    is_lead = np.append(True, np.diff(furthest) > 0)
    leads = np.flatnonzero(is_lead)
    falls = (steps.step[leads] - np.minimum.reduceat(steps.step, leads))[:-1]
    needed = (np.diff(steps.step[leads]) + falls / 2) * rough_pace(steps.take(leads))
    too_soon = np.append((falls > 0) & (np.diff(steps.time[leads]) < 0.9 * needed), False)
    strays[~strays] = too_soon[np.cumsum(is_lead) - 1] & ~is_lead
    return strays


def _ends_oddly(log: TrainingLog) -> bool:
    """Return whether the last record goes back, and nothing else suggests a restart."""
    time, step, *_ = log.steps
    if len(step) < 3 or step[-1] >= step[-2] or _follows_a_start(log)[-1]:
        return False
    is_late = time[-1] - time[-2] > _LATE * stride(log.steps) * rough_pace(log.steps)
    return not (is_late and step[-2] - step[-1] < _DEEPEST_LAST * np.ptp(step[:-1]))


def _follows_a_start(log: TrainingLog) -> Mask:
    """Mark the records that have a line of a job's start just before them."""
    starts = log.marks.time[log.marks.kind <= Mark.READY]
    return np.diff(np.searchsorted(starts, log.steps.time, "right"), prepend=0) > 0


def _echoes(log: TrainingLog) -> Mask:
    """Mark the records that repeat the step before them, though it was not done again.

    Other ranks write them at once, and evaluations late but at regular steps.
    """
    time, step, *_ = log.steps
    same = np.append(False, np.diff(step) == 0)
    waits = np.append(0, np.diff(time))
    usual = stride(log.steps) * rough_pace(log.steps.take(~same)) + resolution(time)
    late = same & (waits > usual)
    apart = np.diff(step[late])
    irregular = len(apart) > 1 and 2 * np.unique(apart, return_counts=True)[1].max() <= len(apart)
    return same & ~(late & (irregular | _follows_a_start(log) | (waits > HOUR + _LATE * usual)))


def _flushed(steps: StepRecords) -> Mask:
    """Mark the records that were stamped together with a later step, whose time that is."""
    at_once = np.append((np.diff(steps.time) < _AT_ONCE_S) & (np.diff(steps.step) > 0), False)
    flush = np.cumsum(np.append(False, ~at_once[:-1]))
    took = np.bincount(flush, np.append(np.diff(steps.time), 0) * at_once)
    return at_once & (took[flush] < _LONGEST_FLUSH_S) & (flush[-1] > 0)
