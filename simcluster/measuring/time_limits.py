"""Tells the stops that a scheduler's time limit caused from those that faults did."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from simcluster.logs.table import Floats, Mask
from simcluster.measuring.gaps import Gaps
from simcluster.measuring.stops import Split
from simcluster.measuring.training_log import Mark
from simcluster.units import HOUR, MINUTE

COMMON_HOURS = 4, 8, 12, 24, 48
_USUAL_HOURS: dict[float, float] = dict.fromkeys(COMMON_HOURS, 0.04)
_USUAL_HOURS |= dict.fromkeys((1, 2, 3, 5, 6, 10, 16, 18, 20, 36, 72, 96, 120, 168), 0.005)
"""The prior chance that a job has a limit of so many hours."""
_ANY_OTHER = 0.01
"""The prior density of any other limit, over its logarithm."""
_POSSIBLE, _LIKELY, _SURE = 0.1, 3, 100
"""The odds against random faults that a limit needs: to be kept, taken, and to bear advice."""
_EARLY = 10 * MINUTE
"""How much of an allocation may go unseen, to its start and to leaving in good time."""
_SLACK = 0.015
"""The share by which the training time of two allocations may differ, beyond one record's."""
_SHORTEST = 20 * MINUTE
_USUAL_LEAST, _MANY = 3 * HOUR, 5
"""Few schedulers have a shorter limit than this, and a log would meet it at least so often."""
_TRIED = 40
"""The first whole allocation is sought among so many stops."""


class TimeLimit(NamedTuple):
    """A limit on how long each job may run."""

    stops: Mask
    """For each stop, whether the limit caused it."""
    uptime: float
    """The seconds from the first step of an allocation to its last."""
    requeues: bool
    """Whether a fault ends the allocation too, so that the limit counts from every restart."""
    length: float
    """The limit as the scheduler counts it, with the job's start but no last background write."""
    while_down: int = 0
    """How many times the limit came while the job was down for a fault."""
    log_odds: float = math.inf
    """Against random faults. They are infinite if the trainer or the scheduler names the limit."""

    @property
    def is_likely(self) -> bool:
        """Whether its stops are taken for those of a time limit, and not for faults."""
        return self.log_odds >= math.log(_LIKELY)

    @property
    def is_sure(self) -> bool:
        """Whether chance could hardly have made its stops."""
        return self.log_odds >= math.log(_SURE)


class _Uptimes(NamedTuple):
    """The stretches of training before each stop, and after the last. Times are in seconds."""

    resumed: list[float]
    ended: list[float]
    blur: list[float]
    """How far the time of each end is left open by the records around it."""
    unseen: float
    """How long a job may have run with no record, in a pause or doing steps again."""
    startup: float

    def is_due(self, stop: int, seen: float, uptime: float) -> bool:
        """Return whether a stop after `seen` seconds of training may be at a limit of `uptime`."""
        slack = _SLACK * uptime + 2 * self.blur[stop]
        return -slack <= uptime - seen <= slack + self.unseen


def find_time_limit(
    gaps: Gaps, stops: list[Split], first: Split, pace: float, pauses: Floats, hidden: float
) -> TimeLimit | None:
    """Return the limit that the log's lines name, or else the likeliest that its stops keep to.

    `first` is the time before the first step. `pauses` has each gap's pause in seconds. If the log
    may hide rollbacks, they would go back to a multiple of `hidden` steps; otherwise that is 0.
    """
    if not stops:
        return None
    rows, pause = [each.gap for each in stops], float(pauses.max())
    steps = np.maximum(gaps.moves[rows] * gaps.sampled, gaps.stride)
    blur = np.nan_to_num(steps, nan=gaps.stride) * pace / 2 + gaps.resolution + MINUTE / 2
    runs = _Uptimes(
        [first.ended, *(each.ended for each in stops)],
        [*(each.began for each in stops), max(gaps.start[-1], stops[-1].ended)],
        blur.tolist(),
        pause + hidden * pace,
        float(np.median([each.restart + each.restore for each in stops])),
    )
    uptimes = np.subtract(runs.ended, runs.resumed)[:-1]
    # A job goes on logging steps for a moment after Slurm has told it to end.
    lines = gaps.log.marks.time[gaps.log.marks.kind == Mark.TIME_LIMIT]
    said = np.searchsorted(lines, runs.resumed[1:]) > np.searchsorted(
        lines, gaps.start[rows] - MINUTE
    )
    if given := gaps.log.settings.time_limit_s:
        said |= np.abs(uptimes - given) < 3 * _SLACK * given + 2 * blur
    limits = list(_limits(runs))
    if hidden:  # A job that does not save at the limit resumed earlier than its records show.
        again = (min(each.resumed % hidden * pace, each.downtime) for each in stops)
        resumed = np.subtract(runs.resumed, [0, *again]).tolist()
        limits += _limits(runs._replace(resumed=resumed, unseen=pause))
    fitting = (each for each in limits if each[1].stops[said].all())
    odds, limit = max(fitting, key=lambda each: each[0], default=(0, None))
    if said.any():
        limit = limit or _limit(runs, said, uptimes[said], requeues=True)
        return limit._replace(stops=said, length=given or limit.length)
    if not limit or odds < math.log(_POSSIBLE):
        return None
    # The same count of steps in different times is a crash that recurs, and not the clock.
    done = gaps.before[rows] - [first.resumed, *(each.resumed for each in stops[:-1])]
    recurs = not np.ptp(done[limit.stops]) and np.ptp(uptimes[limit.stops]) > 2 * gaps.stride * pace
    # But a limit that falls in a pause leaves the same last step, whenever that was reached.
    in_a_pause = np.isin(gaps.before[rows][limit.stops], gaps.before[pauses > 0]).mean() >= 0.5
    is_crash = recurs and not in_a_pause
    least = _SHORTEST if limit.stops.sum() >= _MANY else _USUAL_LEAST
    return None if is_crash or limit.length < least else limit._replace(log_odds=odds)


def _limits(runs: _Uptimes) -> Iterator[tuple[float, TimeLimit]]:
    """Yield each limit that no job outran, with its log odds against faults at random times."""
    count, uptimes = len(runs.blur), np.subtract(runs.ended, runs.resumed)
    least = (uptimes - 2 * np.append(runs.blur, 0)).max() / (1 + _SLACK)
    for first, last in combinations_with_replacement(range(min(count, _TRIED)), 2):
        # The log may begin amid an allocation, which then ends with the stop before `first`.
        uptime = runs.ended[last] - runs.resumed[first]
        earlier = runs.ended[first - 1] - runs.resumed[0] if first else 0
        if uptime <= max(least, earlier):
            continue
        ends, while_down = _in_a_chain(runs, first, uptime)
        if ends:
            odds, limit = _weighed(runs, ends, uptime, requeues=False)
            limit.stops[first - 1] |= first > 0
            yield odds - math.log(count if first else 1), limit._replace(while_down=while_down)
    for uptime in np.sort(uptimes[:-1][uptimes[:-1] > max(least, 0)])[-_TRIED:].tolist():
        ends = {n: uptimes[n] for n in range(count) if runs.is_due(n, uptimes[n], uptime)}
        yield _weighed(runs, ends, uptime, requeues=True)


def _in_a_chain(runs: _Uptimes, first: int, uptime: float) -> tuple[dict[int, float], int]:
    """Return the stops that end allocations of this uptime, whatever faults fall between.

    Each has the uptime of its allocation. There are none if a job trains on past its limit. The
    second result counts the allocations that ran out during a fault's stop.
    """
    ends, count, allocations = dict[int, float](), len(runs.blur), 0
    while first <= count:
        due = (start := runs.resumed[first]) + uptime
        before = min(bisect_right(runs.ended, due), count) - 1
        near = [n for n in (before, before + 1) if first <= n < count]
        if near := [n for n in near if runs.is_due(n, runs.ended[n] - start, uptime)]:
            before = min(near, key=lambda n: abs(due - runs.ended[n]))
        if not near and due + _SLACK * uptime > runs.ended[-1]:
            break
        if near:
            ends[before] = runs.ended[before] - start
        # The limit may have come while the job was down for a fault.
        elif before < first or runs.resumed[before + 1] < due - runs.unseen - _SLACK * uptime:
            return {}, 0
        first, allocations = before + 1, allocations + 1
    return ends, allocations - len(ends)


def _weighed(
    runs: _Uptimes, ends: dict[int, float], uptime: float, requeues: bool
) -> tuple[float, TimeLimit]:
    """Return the log odds that these stops are at a limit of this uptime, and that limit."""
    count, caused = len(runs.blur), np.isin(range(len(runs.blur)), list(ends))
    lengths, blur = np.array([*ends.values()]), np.array(runs.blur)[caused]
    limit = _limit(runs, caused, lengths, requeues)
    # Half of a limit's stops are taken to come on time, and half anywhere that they still could.
    on_time = np.exp(-np.abs(lengths - uptime) / blur) / (2 * blur)
    density = np.sort(on_time + 1 / (2 * _SLACK * uptime + runs.unseen + 4 * blur)) / 2
    # One of the stops only gives the limit's length, which is evidence if it is a usual one.
    usual = _USUAL_HOURS.get(limit.length / HOUR, 0) / (_EARLY + 2 * blur.min() + np.ptp(lengths))
    density[-1] = usual + _ANY_OTHER / uptime
    rate, faults = count / (sum(runs.ended) - sum(runs.resumed)), count - len(ends)
    return float(np.log(density / rate).sum() + xlogy(faults, faults / count) + len(ends)), limit


def _limit(runs: _Uptimes, caused: Mask, uptimes: Floats, requeues: bool) -> TimeLimit:
    """Return the limit that ended allocations of these uptimes. It is a usual one if it can be."""
    uptime, blur = float(np.median(uptimes)), np.array(runs.blur)[caused].min()
    least, most = uptime + runs.startup - MINUTE, uptimes.max() + runs.startup + _EARLY + 2 * blur
    return TimeLimit(caused, uptime, requeues, _usual(least, most) or uptime + runs.startup)


def usual_limit(least: float, most: float) -> float | None:
    """Return a usual limit for a job that was seen to run for between these times, if one fits."""
    return _usual(least - _EARLY / 2, most + _EARLY)


def _usual(least: float, most: float) -> float | None:
    return min((h * HOUR for h in _USUAL_HOURS if least <= h * HOUR <= most), default=None)
