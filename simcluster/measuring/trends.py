"""Finds lasting changes in a run, so that a forecast starts from the run as it is now."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simcluster.errors import InputError, Problem, argument
from simcluster.logs.table import Codes, Floats
from simcluster.measuring.accounting import Account
from simcluster.scenario.model.ranges import Z_95
from simcluster.units import HOUR

_LASTING, _LASTING_S = 0.05, 12 * HOUR
"""A new pace must have held for this share of the log or this long, and a new rate for twice it."""
_PACE_CHANGED, _STOPS_CHANGED = 1.03, 1.5
"""The least factor that counts as a change."""
_PACE_ERRORS = 4.5
"""A new pace must also differ by so many standard errors."""
_EVIDENT, _MORE_STOPS, _GROWING = 7.5, 6.0, 4.0
"""The log likelihood ratio that a change must reach: any, a rise in stops, and steady growth.

A rise needs less, since it makes the forecast too early for as long as it goes unnoticed.
"""
_BY_RANK = 5.0
"""The same for the ranks of stops' lengths, which show less than the lengths do."""
_FEWEST_RECORDS, _FEWEST_STOPS = 20, 3
_PARTS = 6
"""Steady growth of the step time must show in each of so many parts."""


class Shift(NamedTuple):
    """A lasting change: the index from which it holds, and the mean before and since."""

    at: int
    before: float
    since: float


class Pace(NamedTuple):
    """The step time, in multiples of the healthy one."""

    since: int
    """The gap from which it has been so, or 0 if it has never changed."""
    now: float
    ahead: float
    """The mean over the steps that are left."""
    slope: float = 0.0
    """The change with each step."""
    sigma: float = 0.0
    """The standard deviation of the log of `ahead`, from the doubt that a change will last."""


def pace_shift(run: Account, rows: Codes, took: Floats, share: float = _LASTING) -> Shift | None:
    """Return the gap from which steps keep another pace, as a multiple of the healthy one.

    `rows` are the steady gaps to search, and `took` has their lengths. A new pace must have held
    for this `share` of the log, or for half a day.
    """
    found, begin, end, healthy = None, 0, len(rows), run.due[rows]
    lasting = min(share * run.gaps.length[run.steady].sum(), _LASTING_S)
    # The variance of the pace over one second of steps, from neighbours so as to leave changes out.
    scatter = np.diff(took / healthy) ** 2 / (1 / healthy[1:] + 1 / healthy[:-1])
    # After one change there may be a later one, as when a slow spell ends.
    while end - begin > 2 * _FEWEST_RECORDS:
        time, due = np.cumsum(took[begin:end]), np.cumsum(healthy[begin:end])
        cuts = np.arange(_FEWEST_RECORDS - 1, len(time) - _FEWEST_RECORDS)
        early, late = due[cuts], due[-1] - due[cuts]
        before, since = time[cuts] / early, (time[-1] - time[cuts]) / late
        best = np.argmax((before - since) ** 2 * early * late)
        quick, slow = sorted((before[best], since[best]))
        error = math.sqrt(scatter.mean() * (1 / early[best] + 1 / late[best]))
        if slow <= max(_PACE_CHANGED * quick, quick + _PACE_ERRORS * error):
            break
        at = begin + cuts[best] + 1
        if took[at:end].sum() < lasting:  # It may only be a slow spell.
            end = at
            continue
        if found or took[:at].sum() >= lasting:
            found = Shift(int(rows[at]), float(before[best]), float(since[best]))
        begin = at
    return found


def pace_trend(run: Account, steps_left: int) -> Pace | None:
    """Return the step time's steady growth in the log's later half, if it has any.

    That goes on for at most as many steps as the log has. A fall is never carried on: it may end
    today, and the date would then be too early.
    """
    rows, done = np.flatnonzero(run.steady), np.cumsum(run.kept)
    later = rows[len(rows) // 2 :]
    if len(rows) < 2 * _FEWEST_RECORDS or not (slope := _steady_slope(run, later, done)):
        return None
    # Growth that has been undone before, as a restart undoes a leak's, will not go on for good.
    paces = run.paces_in_parts(rows, 2 * _PARTS)
    if (np.maximum.accumulate(paces) > _PACE_CHANGED * paces).any():
        return None
    drift = slope * (done - done[-1])
    now, latest = (_pace_at(run, later, drift, share) for share in (_LASTING, 0))
    goes_on = min(steps_left, done[-1])
    ahead = now + slope * goes_on * (1 - goes_on / max(2 * steps_left, 1))
    # The trend may end today, and a jump that is too recent to count may last.
    others = np.array([now, ahead + latest - now])
    sigma = float(np.abs(np.log(others / ahead)).max()) / Z_95
    return Pace(int(later[0]), now, ahead, slope, sigma)


def pace_sawtooth(run: Account, steps_left: int) -> Pace | None:
    """Return the step time's growth within each job, if it has one that restarts undo."""
    rows, done = np.flatnonzero(run.steady), np.cumsum(run.done)
    if len(rows) < 2 * _FEWEST_RECORDS or not run.stops:
        return None
    restarts = np.isin(np.arange(len(done)), [each.gap for each in run.stops])
    age = done - np.maximum.accumulate(done * restarts)
    if not (slope := _steady_slope(run, rows[np.argsort(age[rows], kind="stable")], age)):
        return None
    # The records around each restart must show at least half of the fall that the slope implies.
    near = np.flatnonzero(np.diff(age[rows]) < 0)[:, None] + np.arange(-4, 6)
    sides = np.hsplit(rows.take(near, mode="clip"), 2)
    before, after = (run.gaps.length[n] / run.due[n] - slope * age[n] / 2 for n in sides)
    if before.sum() <= after.sum():
        return None
    # Growth that restarts leave in place is not theirs to average away.
    level = run.gaps.length[rows] / run.due[rows] - slope * age[rows]
    early, _, late = (each.mean() for each in np.array_split(level, 3))
    if late > _PACE_CHANGED * early:
        return None
    # The present job is not over, so it can only show that jobs get older than others did.
    usual = max(age[rows].mean(), age[rows[rows < run.stops[-1].gap]].mean())
    # Its age counts for as much of the rest as a job is likely to last.
    job = done[-1] / len(run.stops)
    mean_age = usual + (age[-1] - usual) * job / (job + steps_left) * bool(steps_left)
    ahead = _pace_at(run, rows, slope * (age - mean_age))
    return Pace(int(rows[0]), ahead, ahead, slope)


def _steady_slope(run: Account, rows: Codes, steps: Floats) -> float:
    """Return the pace's rise with `steps` if it shows all through these gaps, or else 0."""
    paces = run.paces_in_parts(rows, _PARTS)
    apart = np.diff([steps[each].mean() for each in np.array_split(rows, _PARTS)])
    if not apart.all():
        return 0.0
    # A sudden change or a slow spell shows in one or two parts only, and leaves the median alone.
    slope = float(np.median(slopes := np.diff(paces) / apart))
    is_large = slope * apart.sum() > (_PACE_CHANGED - 1) * paces.min()
    return slope if is_large and (slopes / slope).min() > 1 / 3 else 0.0


def _pace_at(run: Account, rows: Codes, drift: Floats, share: float = _LASTING) -> float:
    """Return the pace of these gaps without their `drift`, since it last changed suddenly."""
    took = (run.gaps.length - drift * run.due)[rows]
    shift = pace_shift(run, rows, took, share)
    return shift.since if shift else float(took.sum() / run.due[rows].sum())


def rate_shift(times: Floats, total: float) -> Shift | None:
    """Return the first stop at a new rate, and the mean time between stops before and since.

    `times` are those of the stops, and `total` that of the log's end, in running time.
    """
    if (count := len(times)) < 2 * _FEWEST_STOPS:
        return None
    # A higher rate begins just before a stop, and a lower one just after.
    cuts, early = np.tile(times, 2), np.concatenate([np.arange(count), np.arange(count) + 1])
    fits = (cuts > _LASTING * total) & (total - cuts > 2 * min(_LASTING * total, _LASTING_S))
    cuts, early, late = cuts[fits], early[fits], count - early[fits]
    gain = sum(
        n * np.log(np.maximum(n, 1) / time * total / count)
        for n, time in ((early, cuts), (late, total - cuts))
    )
    if not fits.any():
        return None
    best = int(np.argmax(gain))
    at, cut = int(early[best]), float(cuts[best])
    before, since = cut / max(at, 0.5), (total - cut) / max(count - at, 0.5)
    # Stops that come in bursts look like changes, and are none.
    scaled = np.diff(times, prepend=0) / np.where(np.arange(count) < at, before, since)
    bursts = max(float(np.var(np.delete(scaled, min(at, count - 1)))), 1)
    needed = _MORE_STOPS if since < before else _EVIDENT
    return Shift(at, before, since) if np.max(gain) / bursts > needed else None


def length_shift(lengths: Floats) -> tuple[Shift | None, float]:
    """Return the first stop of a new typical length, and the log likelihood ratio for it."""
    cuts = range(_FEWEST_STOPS, len(lengths) - _FEWEST_STOPS + 1)
    if not cuts:
        return None, 0.0
    logs = np.log(lengths + 1)
    total, early = np.cumsum(logs - logs.mean()), np.array(cuts)
    at = cuts[int(np.argmax(total[early - 1] ** 2 / (early * (len(logs) - early))))]
    means = float(lengths[:at].mean()), float(lengths[at:].mean())
    # One long outage is no change, so the ranks must show it too.
    scores = ndtri((pd.Series(lengths).rank().to_numpy() - 0.5) / len(lengths))
    gain, by_rank = (
        _gain(each, np.repeat([each[:at].mean(), each[at:].mean()], [at, len(each) - at]))
        for each in (logs, scores)
    )
    is_large = max(means) > _STOPS_CHANGED * min(means)
    is_change = is_large and gain > _EVIDENT and by_rank > _BY_RANK
    return Shift(at, *means) if is_change else None, gain


def length_trend(steps: Floats, lengths: Floats, to_beat: float) -> tuple[float, float] | None:
    """Return the slope and intercept of stops' lengths against their step, if they grow steadily.

    The line must explain them better than a sudden change, whose log likelihood ratio is `to_beat`.
    """
    if len(lengths) < 5 or not np.ptp(steps):
        return None
    slope, intercept = np.polyfit(steps, lengths, 1, w=(lengths + 1) ** -0.5)
    fitted = np.maximum(slope * steps + intercept, lengths.min())
    grows = fitted[-1] > _STOPS_CHANGED * fitted[0] and slope > 0
    is_evident = _gain(np.log(lengths + 1), np.log(fitted + 1)) > max(_GROWING, to_beat)
    return (float(slope), float(intercept)) if grows and is_evident else None


def _gain(logs: Floats, fitted: Floats) -> float:
    """Return the log likelihood ratio of fitted values against a constant, under normal errors."""
    floor = 0.02**2
    return (len(logs) - 3) / 2 * math.log((logs.var() + floor) / ((logs - fitted).var() + floor))


def ramped_pace(run: Account, steps_left: int) -> float | None:
    """Return the mean step time over the steps left, if the batch size has yet to stop rising.

    Raise `InputError` if it is still rising, and neither the log nor the user says to what size.
    """
    gaps, settings = run.gaps, run.log.settings
    sizes, size_of = np.unique(gaps.batch[run.steady], return_inverse=True)
    now, final = float(gaps.batch[-1]), run.options.final_batch or settings.final_batch
    if len(sizes) < 2 or now < sizes[-1] or (final and now >= final):
        return None
    # A gap in which the size changed has a mean of two sizes, and is no stage of the ramp.
    is_stage = np.bincount(size_of) > min(np.bincount(size_of).max() / 20, 1.5)
    stages = np.union1d(sizes[is_stage], now)
    reached = np.cumsum(run.kept * gaps.batch)
    begins = np.array([reached[np.argmax(gaps.batch >= size)] for size in stages])
    increment, lasts = float(np.median(np.diff(stages))), float(np.median(np.diff(begins)))
    if settings.ramp and settings.final_batch:
        first, increment, samples = settings.ramp
        lasts = samples * increment / (settings.final_batch - first)
    elif not final and (len(stages) < 3 or reached[-1] - begins[-1] > 1.5 * np.diff(begins).max()):
        return None
    if not final:
        cause = f"the batch size has risen from {sizes[0]:,.0f} to {now:,.0f} and may rise further"
        hint = f"say where it ends, as with {argument('final_batch', *[f'{now:.0f}'] * 2)}"
        raise InputError(Problem(f"{cause}, which would make steps slower", hint))
    ahead = np.append(np.arange(now, final, increment), final)
    steps = np.append(lasts / ahead[:-1], np.inf)
    steps[0] = max(lasts - (reached[-1] - begins[-1]), 0) / now
    steps = np.diff(np.minimum(np.cumsum(steps), steps_left), prepend=0)
    slope = max(np.polyfit(gaps.batch[run.steady], run.pace[run.steady], 1)[0], 0)
    return float(steps @ (run.pace[-1] + slope * (ahead - now)) / steps_left)
