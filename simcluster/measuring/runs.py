"""Tells another run in the same log from a fault before the first save, and keeps the last run."""

from dataclasses import replace

import numpy as np

from simcluster.errors import argument
from simcluster.measuring.accounting import Account
from simcluster.measuring.checkpoints import LONGEST_ASYNC_STALL
from simcluster.measuring.progress import has_pace, within
from simcluster.measuring.stops import Split, last_start
from simcluster.measuring.training_log import Mark, TrainingLog
from simcluster.units import format_duration

_ANOTHER_PACE, _FEWEST_RECORDS = 1.1, 10
_UNSAMPLED = 7
"""A sample of rows may begin so many of its typical strides after the run did."""
_PAST_A_SYNC_SAVE, _PAST_AN_ASYNC_SAVE = 1.2, 2.5
"""In intervals: how far a run must have come for its first checkpoint to have committed."""


def goes_back(stop: Split, first: Split, stride: float) -> bool:
    """Return whether a stop went back to step 0, or to the step at which its run began."""
    return bool(stop.undone) and min(stop.resumed, abs(stop.resumed - first.resumed)) <= stride


def last_run(whole: Account) -> TrainingLog | None:
    """Return the part of the log that is its last run, or None if it has only one."""
    log, gaps = whole.log, whole.gaps
    edges, previous = [log.span[0]], whole.splits[0]
    for each in whole.stops:
        if goes_back(each, previous, gaps.stride) and _begins_another_run(whole, previous, each):
            edges.append(last_start(gaps, each.gap) or each.ended)
            previous = each
    # Jobs that start after training has finished only evaluate.
    finished = max(gaps.first(Mark.FINISHED)[-2:].min(), gaps.start[-1])
    since, until = edges[-1], finished if gaps.starts[-1] and finished < np.inf else log.span[1]
    if len(edges) == 1:
        return within(log, since, until) if until < log.span[1] else None
    if not has_pace(within(log, since, until).steps):  # The last run has only just begun.
        since, until = edges[-2], previous.began
    elif not previous.starts:
        since = float(log.steps.time[previous.gap])
    left_out = whole.wall - (until - since)
    remark = (
        f"the log holds {len(edges)} runs, since the step starts again from the beginning; this is"
        f" the one from {log.written(since)}, and {format_duration(left_out)} of others are left"
        f" out. To count those as lost work, give {argument('since', log.written(log.span[0]))},"
        f" and to measure an earlier run, {argument('until', 'TIME')}"
    )
    log = within(log, since, until)
    if left_out > until - since:
        return replace(log, warnings=(*log.warnings, remark))
    return replace(log, notes=(*log.notes, remark))


def _begins_another_run(whole: Account, first: Split, stop: Split) -> bool:
    """Return whether `stop` ends the run that began at `first`, rather than losing its work."""
    gaps, marks = whole.gaps, whole.log.marks
    beyond = stop.resumed + gaps.stride * (_UNSAMPLED if gaps.sampled else 1)
    during = marks.kind[(gaps.of_marks > first.gap) & (gaps.of_marks <= stop.gap)]
    resumed = [s.resumed for s in (first, *whole.stops) if first.gap <= s.gap < stop.gap]
    if max(resumed) > beyond or Mark.SAVED in during or Mark.FINISHED in during:
        return True
    if _pace_differs(whole, stop):
        return True
    if not whole.interval:
        return False
    interval, saved = whole.interval.steps, whole.interval.saved
    pauses = whole.saving[whole.saving != 0]
    is_sync = Mark.STAGED not in marks.kind and len(pauses) and pauses.min() > LONGEST_ASYNC_STALL
    if whole.interval.is_guess:  # Any of the other periodic pauses may be the saves.
        first_save = saved[saved > beyond].min(initial=np.inf) - stop.resumed
        interval = max([first_save, *(every for every, _ in whole.pauses)])
    past = interval * (_PAST_A_SYNC_SAVE if is_sync else _PAST_AN_ASYNC_SAVE)
    deepest = max((each.undone for each in whole.stops if each.resumed > beyond), default=0)
    return bool(stop.undone > max(past, deepest) + gaps.stride)


def _pace_differs(whole: Account, stop: Split) -> bool:
    """Return whether the same steps took another time after a stop, as in a job set up anew."""
    gaps = whole.gaps
    edges = [0, *(each.gap for each in whole.stops), len(gaps)]
    at, paces, variance = edges.index(stop.gap), [], 0.0
    reached = min(gaps.before[stop.gap], gaps.before[min(edges[at + 1], len(gaps) - 1)])
    for attempt in (slice(edges[at - 1], stop.gap), slice(stop.gap, edges[at + 1])):
        same = whole.steady[attempt] & (gaps.after[attempt] <= reached)
        if same.sum() < _FEWEST_RECORDS:
            return False
        took, moves = gaps.length[attempt][same], gaps.moves[attempt][same]
        paces.append(took.sum() / moves.sum())
        variance += np.var(took / moves) / len(took)
    # Uneven steps differ by chance, so the difference must also be three standard errors.
    return bool(max(paces) > max(_ANOTHER_PACE * min(paces), min(paces) + 3 * np.sqrt(variance)))
