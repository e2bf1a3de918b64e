"""Splits a gap in which training stopped into work, starting, loading and what is unknown."""

from typing import NamedTuple

import numpy as np

from simcluster.measuring.gaps import Gaps
from simcluster.measuring.training_log import Mark, Marks

_ONE_LINE_S = 30
"""The ranks of one start print the same line within this time of each other."""


class Split(NamedTuple):
    """A gap with a stop, or the one before the first step or after the last. Times are seconds."""

    gap: int
    resumed: float
    """The step after which training went on."""
    steps: float
    """How many of the steps up to the gap's end it had the time for."""
    restart: float
    restore: float
    stopped: float
    starts: int
    """The job starts that the log shows in it, those that failed included."""
    undone: float
    """The logged steps that were rolled back."""
    began: float
    ended: float
    """When training stopped and when it went on, by the log's clock."""

    @property
    def downtime(self) -> float:
        return self.restart + self.restore + self.stopped


def split(gaps: Gaps, gap: int, pace: float, paused: float) -> Split:
    """Divide the time between two log records into work, lost work and the phases of a stop."""
    marks, end = gaps.start_marks(gap), gaps.start[gap] + gaps.length[gap]
    starts, resumed = _starts(marks), _resumed_step(gaps, gap, pace)
    before, after = gaps.before[gap], np.nan_to_num(gaps.after[gap], nan=resumed)
    room = gaps.length[gap] - paused
    since_start = min(end - max(starts[-1].values()), room) if starts else room
    working = min((after - resumed) * pace, since_start)
    # Steps between the last record and a later checkpoint were done before the stop.
    earlier = 0.0 if gaps.jumps[gap] else np.nan_to_num(max(resumed - before, 0)) * pace
    earlier = min(earlier, room - working)
    room -= working + earlier
    restore = min(sum(map(_loading, starts)), room)
    reached = [max(each.values()) for each in starts]
    if starts and np.isfinite(gaps.after[gap]):
        reached[-1] = end - working
    starting = sum(last - min(each.values()) for each, last in zip(starts, reached, strict=True))
    restart = max(min(starting, room) - restore, 0)
    steps = (working + earlier) / pace
    times = restart, restore, room - restart - restore
    undone = float(np.nan_to_num(max(before - resumed, 0)))
    began = gaps.start[gap] + earlier + paused
    return Split(gap, resumed, steps, *times, len(starts), undone, began, end - working)


def _resumed_step(gaps: Gaps, gap: int, pace: float) -> float:
    """Return the step that a line says was loaded, or else the one a record before the next."""
    before, after, marks = gaps.before[gap], gaps.after[gap], gaps.start_marks(gap)
    # A replica that rejoins others says that it starts at 0, and then takes their step.
    reach = 2 * (gaps.start[gap] + gaps.length[gap] - marks.time) / pace + 2 * gaps.stride
    said = np.isfinite(marks.step) & ~(marks.step > after) & ~(after - marks.step > reach)
    if said.any():
        return float(marks.step[said][-1])
    if np.isnan(after) or gaps.forward[gap]:
        return float(before)
    # Some trainers log the first step after a start, whatever their logging interval.
    stride = gaps.stride
    if gap + 1 < len(gaps) and 0 < gaps.moves[gap + 1] < stride:
        stride = 1 if gaps.moves[gap + 1] == stride - 1 else gaps.moves[gap + 1]
    return float(max(after - stride, 0))


def _starts(marks: Marks) -> list[dict[Mark, float]]:
    """Return each start's marks with their times. A mark out of order begins another start."""
    starts: list[dict[Mark, float]] = []
    last_seen: dict[Mark, float] = {}
    for time, kind in zip(marks.time.tolist(), map(Mark, marks.kind.tolist()), strict=True):
        is_echo = time - last_seen.get(kind, -np.inf) < _ONE_LINE_S
        last_seen[kind] = time
        if not is_echo:
            if not starts or (kind <= max(starts[-1]) and not _loads_again(starts[-1], kind)):
                starts.append({})
            starts[-1].setdefault(kind, time)
        if kind == Mark.LOADED:
            starts[-1][kind] = time
    return starts


def _loads_again(start: dict[Mark, float], kind: Mark) -> bool:
    """Return whether this is a start's second load, as of its optimizer after its weights."""
    return kind in (Mark.LOADING, Mark.LOADED) and Mark.LOADING in start and Mark.READY not in start


def _loading(start: dict[Mark, float]) -> float:
    return max(start.get(Mark.LOADED, -np.inf) - start.get(Mark.LOADING, np.inf), 0)


def last_start(gaps: Gaps, gap: int) -> float | None:
    """Return when the last job start in a gap began, or None if the log shows none."""
    starts = _starts(gaps.start_marks(gap))
    return min(starts[-1].values()) if starts else None
