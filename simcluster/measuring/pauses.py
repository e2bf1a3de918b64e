"""Finds periodic pauses, such as saves and evaluations, among the delays that no line explains."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import bdtrc

from simcluster.logs.table import Codes, Floats, Mask
from simcluster.measuring.gaps import Gaps
from simcluster.units import HOUR, MINUTE

_POWERS = 10.0 ** np.arange(7)
_VERY_ROUND = np.append(np.outer([*range(1, 10), 12, 15, 25, 75, 125], _POWERS), 2 ** np.arange(24))
_ROUND = np.union1d(_VERY_ROUND, np.outer(range(10, 100), _POWERS))
"""The intervals that people choose: two significant digits, or a power of two."""
_PHASES = 0, -1, -2, 1
"""A pause may come after its step's record or before it, and steps may count from 0."""
_MISS = 1.5
"""A pause that fails to come counts against a period as much as so many that do come."""
_EVIDENT = 3
"""A period must be e to this power times too unlikely for chance, after all that were tried."""
_FEWEST_OF_A_PART = 6
"""A period that holds for only a part of the log must show so many times."""
_DRIFT = 0.02
"""Pauses that go by the clock come after a slightly different number of steps each time."""
_MOST_PERIODS = 8
_ALL = slice(None)
_SHORTEST_RESTART, _SHORTEST_LIMIT = 3 * MINUTE, 70 * MINUTE
_ERRATIC = 1.4
"""A typical wait in a queue is at least so many times as long as a short one."""


@dataclass(eq=False)
class Periodic:
    """Pauses that come every so many steps."""

    every: float
    counts: Floats
    """How many of them each gap holds."""
    usual: float
    """The typical length of one, in seconds."""
    spread: float
    """About the standard deviation of that length."""
    at_multiples: bool = False
    """Whether they fall on the multiples of `every` all through the log."""
    strays: tuple[int, ...] = ()
    """The gaps that are off the period, and were given such a pause for their length alone."""


class _Period(NamedTuple):
    """A period that delays keep to."""

    score: int
    """The delays that it explains, less `_MISS` for each that failed to come."""
    every: float
    phase: int | None
    """The pause follows the steps of this remainder. None if only the distances are regular."""
    rows: slice | Codes
    """With a phase, the stretch of gaps over which it holds. Without, the gaps themselves."""
    is_unbroken: bool = False


def periodic_pauses(
    gaps: Gaps, excess: Floats, tolerance: Floats, unexplained: Mask, pace: float
) -> list[Periodic]:
    """Return the periodic pauses in the `unexplained` gaps, which take `excess` too long.

    Each period's usual pause is taken off before the next is sought, so one gap may hold several.
    """
    found, periods, excess, tolerance = [], [], excess.copy(), tolerance.copy()
    for _ in range(_MOST_PERIODS):
        rows = np.flatnonzero(unexplained & (excess > tolerance))
        if len(rows) < 2 or not (period := _best_period(gaps, rows, unexplained)):
            break
        counts = _counts(gaps, period) * unexplained
        own = counts > 0
        lengths = excess[own] / counts[own]
        if _are_waits(gaps, period, own, lengths, pace):
            unexplained = unexplained & ~own
            continue
        # Low quantiles, since up to half of these gaps may hold a longer pause as well.
        seen = lengths[excess[own] > tolerance[own]]
        lowest, low, middle = np.quantile(seen, [0.1, 0.25, 0.4], method="lower")
        spread = float(middle - lowest)
        usual = float(seen[seen <= low + 6 * spread + np.median(tolerance[own])].mean())
        found.append(Periodic(period.every, counts, usual, spread, period.rows is _ALL))
        periods.append(period)
        excess -= counts * usual
        tolerance += (counts > 0) * (6 * spread + usual / 20)
        # A few pauses at another interval make no period, but have the same length and round steps.
        for pause, its in zip(found, periods, strict=True):
            alike = np.abs(excess - pause.usual) < 3 * pause.spread + pause.usual / 20
            alike &= unexplained & (excess > tolerance) & (pause.counts == 0)
            if its.phase is not None and not gaps.sampled and alike.any():
                # A pause that goes by the clock, or whose rows are stamped late, is a little off.
                off = (gaps.before + 2 * gaps.stride) % its.every > 4 * gaps.stride
                alike &= _at_a_round_step(gaps, its) | ~off
                pause.counts[alike], excess[alike] = 1, 0
                pause.strays += tuple(np.flatnonzero(alike & off).tolist())
    return found


def pause_lengths(pauses: list[Periodic], excess: Floats, min_stop: float) -> list[Floats]:
    """Share each gap's excess among its pauses. One with room for a stop pays only the usual."""
    usual = sum((each.counts * each.usual for each in pauses), np.zeros(len(excess)))
    spread = sum(each.counts * each.spread for each in pauses)
    room = np.maximum(np.minimum(2 * usual, _SHORTEST_RESTART), np.maximum(12 * spread, min_stop))
    for own in (each.counts > 0 for each in pauses):
        # Many long ones in a row are a time of slow saves.
        others = median_filter((excess - usual)[own], 7, mode="mirror")
        room[own] = np.maximum(room[own], 1.5 * others)
    share = np.divide(excess, usual, out=np.ones(len(excess)), where=usual > 0)
    share[excess - usual > room] = 1
    return [each.counts * each.usual * share for each in pauses]


def _counts(gaps: Gaps, period: _Period) -> Floats:
    """Return how many of a period's pauses fall in each gap."""
    counts, rows = np.zeros(len(gaps)), period.rows
    counts[rows] = 1
    if period.phase is not None:
        first, last = _multiples(gaps.before[rows], gaps.after[rows], period.every, period.phase)
        counts[rows] = np.nan_to_num(np.maximum(last - first + 1, 0))
    return counts


def _at_a_round_step(gaps: Gaps, period: _Period) -> Mask:
    """Mark the gaps in which the same pause could be, before or after its interval changed."""
    parts = (period.every / n for n in (2, 3, 4, 5, 10))
    periods = [period.every, *(p for p in parts if p % 1 == 0 and p >= 5 * gaps.stride)]
    found = [_counts(gaps, period._replace(every=every, rows=_ALL)) for every in periods]
    return np.asarray(np.any(found, axis=0))


def _are_waits(gaps: Gaps, period: _Period, own: Mask, lengths: Floats, pace: float) -> bool:
    """Return whether periodic delays are waits for a new job, as after a time limit.

    Those are long, and either erratic, as a queue is, or hours apart at steps that nobody chose.
    """
    usual = np.median(lengths)
    ends_epochs = np.diff(np.floor(gaps.log.steps.epoch), prepend=np.nan, append=np.nan) > 0
    # A time limit may happen to fall on a fairly round step, but is a whole number of hours.
    running = np.median(np.diff(gaps.start[own]) - lengths[:-1]) if len(lengths) > 1 else 0
    on_the_hour = (MINUTE - running) % HOUR < 10 * MINUTE
    chosen = _VERY_ROUND if on_the_hour or period.phase is None else _ROUND
    blur = 0.5 if on_the_hour or period.phase is not None else max(gaps.stride / 4, 0.5)
    if np.abs(chosen - period.every).min() >= blur and not ends_epochs[own].all():
        return bool(usual >= _SHORTEST_RESTART and period.every * pace >= _SHORTEST_LIMIT)
    # Only the shorter ones tell, since the others may hold an evaluation too.
    shortest, middle = np.quantile(lengths, 0.1, method="lower"), np.quantile(lengths, 0.45)
    if len(lengths) < 3 or shortest < _SHORTEST_RESTART or middle <= _ERRATIC * shortest:
        return False
    # The wait for an async write drifts with the pace, but each is like the one before.
    return bool(np.median(np.abs(np.diff(lengths))) > shortest / 10)


def _best_period(gaps: Gaps, rows: Codes, unexplained: Mask) -> _Period | None:
    """Return the period that best explains the delayed gaps `rows`, if any is beyond chance."""
    at = np.unique(gaps.before[rows] + gaps.after[rows]) / 2
    # Distances to the second and third next count too, since other delays may lie between.
    distances = np.concatenate([at[n:] - at[:-n] for n in (1, 2, 3)])
    if not len(distances):
        return None
    tried = np.unique(np.quantile(distances, np.linspace(0, 1, 41), method="lower"))
    record = float(np.median(gaps.moves[rows]))
    near = _ROUND[(np.abs(_ROUND[:, None] - tried) <= record).any(axis=1)]
    rare = _VERY_ROUND[(np.ptp(at) / 12 < _VERY_ROUND) & (np.ptp(at) + record >= _VERY_ROUND)]
    periods = np.unique([*near, *rare, *tried[tried % 1 == 0]])
    periods = periods[periods > (1 if gaps.sampled else 1.5 * gaps.stride)]
    exact = list(_at_multiples(gaps, rows, periods, unexplained))
    best = max(exact, key=lambda each: each.score, default=None)
    spaced = _evenly_spaced(gaps, rows, tried[tried > 1.5 * record])
    if not best or (spaced and spaced.score > 2.5 * best.score):
        return spaced
    # Where the interval changed, the longer one has the more multiples, and the shorter goes first.
    divisors = [each for each in exact if each.is_unbroken and best.every % each.every == 0]
    return min(divisors, key=lambda each: (each.every, -each.score), default=best)


def _multiples(before: Floats, after: Floats, every: float, phase: int) -> tuple[Floats, Floats]:
    """Return the number of the first and the last multiple of `every` in each gap."""
    return np.maximum(np.ceil((before - phase) / every), 1), np.ceil((after - phase) / every) - 1


def _at_multiples(gaps: Gaps, rows: Codes, periods: Floats, unexplained: Mask) -> Iterator[_Period]:
    """Yield each period whose multiples are delayed too often for chance."""
    could_be_delayed = len(rows) * gaps.moves[unexplained].sum() / gaps.moves[rows].sum()
    stopped = np.unique(gaps.before[1:][~unexplained[1:]])
    before, after = gaps.before[rows], gaps.after[rows]
    ends = np.array([np.nanmin(gaps.after), np.nanmax(gaps.after)])
    # The hypergeometric chance, as minus its log, that so many chosen gaps are all delayed.
    drawn = np.arange(len(rows))
    surprise = np.cumsum(np.log(np.maximum((could_be_delayed - drawn) / (len(rows) - drawn), 1)))
    for every, phase in product(periods.tolist(), _PHASES):
        first, last = _multiples(before, after, every, phase)
        if len(hit := np.flatnonzero(last >= first)) < 2:
            continue
        lowest, highest = _multiples(ends[:1], ends[1:], every, phase)
        # A multiple at which the job stopped may have had its pause unseen, so it is not counted.
        due, reached = _multiples(stopped, stopped + gaps.stride, every, phase)
        unseen = np.setdiff1d(due[reached >= due], first[hit])
        first, last, highest = (n - np.searchsorted(unseen, n) for n in (first, last, highest))
        missed = np.append(0, np.maximum(first[hit][1:] - last[hit][:-1] - 1, 0))
        running = np.cumsum(1 - _MISS * missed)
        end = int(np.argmax(running - np.minimum.accumulate(running)))
        begin = int(np.argmin(running[: end + 1]))
        hits, score = end - begin + 1, int(running[end] - running[begin]) + 1
        is_whole = first[hit[begin]] - lowest[0] + highest[0] - last[hit[end]] <= (hits > 3)
        fewest = 3 - (every in _VERY_ROUND) if is_whole else _FEWEST_OF_A_PART
        needed = (_EVIDENT + math.log(len(periods))) * (1 if is_whole else 2)
        if hits >= fewest and surprise[score - 1] > needed:
            span = _ALL if is_whole else slice(rows[hit[begin]], rows[hit[end]] + 1)
            yield _Period(score, every, phase, span, score > 0.8 * hits)


def _evenly_spaced(gaps: Gaps, rows: Codes, periods: Floats) -> _Period | None:
    """Return the distance that most delays keep from the delay or the restart before them.

    This finds saves that go by the clock, or that count their steps from each restart.
    """
    done = np.cumsum(np.where(gaps.forward, gaps.moves, 0))
    at, record = done[rows] - gaps.moves[rows] / 2, float(np.median(gaps.moves[rows]))
    restarts = done[~gaps.forward | gaps.starts]
    earlier, best = np.sort(np.append(at, restarts - record / 2)), None
    for every in periods.tolist():
        slack = max(record * (record > 1), _DRIFT * every, 0.5)
        nearest = np.minimum(np.searchsorted(earlier, at - every - slack), len(earlier) - 1)
        linked = np.abs(at - earlier[nearest] - every) <= slack
        if (hits := int(linked.sum())) < 3:
            continue
        part = at[linked][[0, -1]] if hits >= _FEWEST_OF_A_PART else (0, done[-1])
        due = (np.diff(np.clip(np.append(0, restarts), *part)) // (every + slack)).sum()
        score = int(hits - _MISS * max(due - hits, 0))
        by_chance = min(len(earlier) * (2 * slack + record) / done[-1], 1)
        is_evident = bdtrc(score - 1, len(at), by_chance) * len(periods) < math.exp(-_EVIDENT)
        if is_evident and not (best and best.score >= score):
            distances = (at - earlier[nearest])[linked]
            apart = float(np.median(distances) if record == 1 else distances.mean())
            best = _Period(score, apart, None, rows[linked | np.isin(at, earlier[nearest[linked]])])
    return best
