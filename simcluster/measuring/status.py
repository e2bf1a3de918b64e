"""Whether a job is training, queued, down or finished as its window ends."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from simcluster.errors import InputError, Problem, argument
from simcluster.logs.table import Floats
from simcluster.measuring.accounting import Account
from simcluster.measuring.calibration import ASSUMED_STOP, saves_at_limit
from simcluster.measuring.findings import Status
from simcluster.measuring.progress import rough_pace, stride
from simcluster.measuring.stops import Split
from simcluster.measuring.training_log import Mark, TrainingLog
from simcluster.units import HOUR, MINUTE, format_duration

_LAG = 5 * MINUTE
"""How far a log may be from the present because of buffers, and of clocks that differ."""
_LONGER, _LONGEST = 1.1, 2
"""A pause may take so many times as long as those before it, and a wait in the queue up to more."""
_FIRST_WAIT = 2 * HOUR
"""Assumed for a queue in which the log has not seen the job wait."""
_AT_THE_LIMIT = 0.97
_FEWEST_CRASHES, _UNLIKELY = 4, 1e-3
_ZONE_STEP, _FURTHEST_ZONE = HOUR / 2, 26 * HOUR


def up_to_now(log: TrainingLog, last: float) -> TrainingLog:
    """Return the log with its window ending at the present.

    Times without a zone are taken for this machine's. Raise `InputError` if the log has no dates,
    or if `last`, the time on its last line, is ahead of the clock.
    """
    place, say_zone = argument("until", "now"), argument("timezone", "ZONE")
    if not log.clock.dated:
        cause = "the log has no dates, so its times cannot be compared with the present"
        raise InputError(Problem(cause, "give a log with the date and time of day", place))
    here = time.localtime()
    shift = here.tm_gmtoff * log.clock.zoneless
    now = time.time() + shift
    if last > now + _LAG:
        cause = (
            f"the log ends at {log.written(last)}, which is {format_duration(last - now)} from now"
        )
        hint = f"check this machine's clock, or give the log's zone with {say_zone}"
        raise InputError(Problem(cause, hint, place))
    log = replace(log, span=(log.span[0], max(now, last)))
    if not log.clock.zoneless:
        return log
    taken = f"the log's times have no zone, and are taken for this machine's ({here.tm_zone})"
    files = [path for path in map(Path, log.files) if path.is_file()]
    behind = max((path.stat().st_mtime + shift for path in files), default=last) - last
    # Otherwise a job would seem alive until it had been down for as long as its zone is ahead.
    if -_FURTHEST_ZONE < behind < _LAG - _ZONE_STEP:
        cause = (
            f"the log's last time is {format_duration(-behind, 2)} later than its file was written,"
            f" so its zone is not this machine's ({here.tm_zone})"
        )
        raise InputError(Problem(cause, f"give {say_zone}", place))
    if _ZONE_STEP - _LAG < behind < _FURTHEST_ZONE and (behind + MINUTE) % _ZONE_STEP < _LAG:
        warning = (
            f"{taken}, but it was written to {format_duration(behind, 2)} after its last time, as"
            f" if it is in another zone. Then the job only seems to be silent: give {say_zone}"
        )
        return replace(log, warnings=(*log.warnings, warning))
    return replace(log, notes=(*log.notes, f"{taken}; {say_zone} says otherwise"))


def has_finished(log: TrainingLog, total_steps: int | None) -> bool:
    """Return whether the run has done its last step or, if that is unknown, says that it ended."""
    if not total_steps:
        ended = log.marks.time[log.marks.kind == Mark.FINISHED]
        return bool(ended.max(initial=-np.inf) >= log.steps.time[-2])
    # The last steps need not be logged, and some trainers count from 0.
    had_time_for = (log.span[1] - log.steps.time[-1]) / rough_pace(log.steps)
    return bool(
        log.steps.step[-1] + min(had_time_for, max(stride(log.steps) - 1, 1)) >= total_steps
    )


def silence(run: Account) -> float:
    """Return the seconds from the last step that was logged to the window's end."""
    return float(run.gaps.length[-1])


def down_for(run: Account) -> float:
    """Return the seconds for which a job that is down has made no progress."""
    return run.log.span[1] - loop[0].began if (loop := _crash_loop(run)) else silence(run)


def _crash_loop(run: Account) -> list[Split]:
    """Return the last faults if more of them than chance explains went back to one checkpoint."""
    faults, same = run.faults, np.diff([each.resumed for each in run.faults]) == 0
    first = int(np.flatnonzero(~same).max(initial=-1)) + 1
    loop, chance = faults[first:], (same[:first].sum() + 0.5) / (first + 2)
    if len(loop) < _FEWEST_CRASHES or chance ** (len(loop) - 1) > _UNLIKELY:
        return []
    is_past = run.gaps.before[-1] > max(run.gaps.before[each.gap] for each in loop)
    return [] if is_past else loop


def status_of(run: Account) -> Status:
    """Return whether a run that has not finished is training, queued or down, if the log tells."""
    if _crash_loop(run):
        return "down"
    grace, quiet = max(run.min_stop, _LAG), _quiet(run)
    may_wait = silence(run) <= _longest_wait(_waits(run, run.limit_stops)) + grace
    if may_wait and _is_at_the_limit(run):
        return "training" if _may_be_pausing(run, quiet / _LONGER) else "queued"
    # W&B logs nothing while a job that has restarted does its steps again.
    if run.hides_lost_work and run.log.counter == "tracker":
        grace += steps_to_redo(run, run.gaps.before[-1]) * run.pace[-1]
    if _may_be_pausing(run, (quiet - grace) / _LONGER):
        return "training"
    return "unknown" if may_wait and _may_be_at_a_new_limit(run) else "down"


def _may_be_at_a_new_limit(run: Account) -> bool:
    """Return whether a time limit that the log has not shown so far may have ended the last job."""
    gaps = run.gaps
    if run.limit or gaps.starts[-1]:
        return False
    # A job that saves when no save is due is about to leave.
    has_left = gaps.saves[-1] and run.interval and gaps.before[-1] % run.interval.steps
    return bool(has_left or run.limit_at_the_end)


def _quiet(run: Account) -> float:
    """Return the seconds since the last step, or since a later line that shows the job at work."""
    gaps = run.gaps
    lines = max(gaps.last(kind)[-1] for kind in (Mark.SAVING, Mark.SAVED, Mark.EVALUATED))
    if gaps.starts[-1]:
        # A job that has set off more than once without logging a step is in a crash loop.
        ready = gaps.last(Mark.READY)[-1]
        lines = ready if ready - gaps.first(Mark.READY)[-1] < MINUTE / 2 else -np.inf
    return float(min(silence(run), run.log.span[1] - lines))


def _longest_wait(waits: Floats) -> float:
    """Return the longest wait in the queue that is no surprise after these.

    It is the 99% prediction bound of a lognormal, within 1.1 to 2 times their 90th percentile.
    """
    if (count := len(waits)) < 2:
        return _LONGEST * float(waits.max() if count else _FIRST_WAIT)
    logs, usual = np.log(waits + 1), np.quantile(waits, 0.9, method="higher")
    bound = logs.mean() + stdtrit(count - 1, 0.99) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(np.clip(np.exp(bound), _LONGER * usual, _LONGEST * usual))


def _may_be_pausing(run: Account, seconds: float) -> bool:
    """Return whether the job has gone so long between records without a stop, at such a step."""
    gaps, ordinary = run.gaps, run.gaps.forward.copy()
    ordinary[[each.gap for each in run.stops]] = False
    steps = np.round(gaps.before[ordinary]).astype(int)
    as_long = steps[gaps.length[ordinary] >= seconds]
    if len(as_long) < 2:
        return bool(len(as_long)) or seconds <= 0
    # Pauses that come at most multiples of a step are due only at the next one.
    every = max(int(np.gcd.reduce(as_long)), 1)
    is_periodic = 2 * len(as_long) > np.count_nonzero(steps % every == 0) and every > gaps.stride
    return not is_periodic or -gaps.before[-1] % every <= gaps.stride


def _is_at_the_limit(run: Account) -> bool:
    """Return whether the job had come to its time limit when it last logged a step."""
    marks, last = run.log.marks, run.gaps.start[-1]
    if (marks.time[marks.kind == Mark.TIME_LIMIT] > last - MINUTE).any():
        return True
    if not run.limit:
        return False
    ends_one = _over(run, run.stops if run.limit.requeues else run.limit_stops)
    began = max((each.ended for each in ends_one), default=run.splits[0].ended)
    # The job may have run with no record: for one gap, in a pause, or doing steps again.
    steps = run.gaps.stride + (run.interval.steps if run.interval and run.hides_lost_work else 0)
    unseen = steps * run.pace[-1] + (run.saving + run.pausing).max()
    return bool(last - began + unseen >= _AT_THE_LIMIT * run.limit.uptime)


def _over(run: Account, stops: list[Split]) -> list[Split]:
    """Return those of the stops after which training went on."""
    return [each for each in stops if each.gap < len(run.gaps) - 1]


def _waits(run: Account, stops: list[Split]) -> Floats:
    """Return how long the log was silent in each of the stops that is over."""
    return np.array([each.ended - run.gaps.start[each.gap] for each in _over(run, stops)])


def steps_to_redo(run: Account, reached: float) -> float:
    """Return the steps since the last save that a job which has stopped at `reached` will lose."""
    if not run.interval or (saves_at_limit(run) and _is_at_the_limit(run)):
        return 0.0
    return run.interval.since_save(reached)


def rest_of_stop(run: Account, chances: Floats) -> Floats:
    """Return the seconds until a stopped job trains again, for each uniform draw in `chances`.

    The stop ends as one of the earlier stops that lasted longer. With the weight of one more, it is
    unlike them all, and takes an exponential time that is on average as long again.
    """
    alike = run.limit_stops if _is_at_the_limit(run) else run.faults
    waits, silent = _waits(run, alike), silence(run)
    longer = np.sort(waits[waits > silent]) - silent
    which, within = np.divmod(chances * (len(longer) + 1), 1)
    unlike = -np.log1p(-within) * max(silent, waits.mean() if len(waits) else ASSUMED_STOP)
    return np.where(which < len(longer), np.append(longer, 0)[which.astype(int)], unlike)
