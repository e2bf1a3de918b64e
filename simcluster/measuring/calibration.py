"""The model of a measured run as it is now: the figures that its scenario is written from."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from simcluster.logs.table import Floats
from simcluster.measuring import trends
from simcluster.measuring.accounting import Account
from simcluster.measuring.checkpoints import SaveCost, save_cost
from simcluster.measuring.time_limits import usual_limit
from simcluster.units import DAY, HOUR, MINUTE, format_duration

ASSUMED_STOP, ASSUMED_INTERVAL = 30 * MINUTE, HOUR
"""For a log that shows neither."""
_EVIDENT = 2.5
"""Standard errors."""
_PRIOR_STOPS = 2
"""Until a log has shown otherwise, stops are taken to vary as much as so many exponential ones."""
_WIDEST = 1.8
_LONGEST_SAVE = 15 * MINUTE
_STEADIEST = 0.001
_FREE = SaveCost(0.0)


class MeasuredLimit(NamedTuple):
    """A job's time limit, in seconds, and the wait that follows it."""

    limit: float
    queue: Floats
    save: bool | None
    """Whether the job saves at the limit. None is unknown, and is simulated as no."""
    requeues: bool
    used_steps: int
    """The steps done so far in the allocation that the log ends in."""
    sigma: float
    """The standard deviation of the log of the mean wait."""
    is_sure: bool
    """Whether the log shows the limit well enough for advice to rest on it."""
    faults_skip_queue: bool = False
    """Whether a fault gets its new allocation clearly sooner than a job that used up its time."""


@dataclass(frozen=True)
class Calibration:
    """The inputs of a simulation of the run. Times are in seconds."""

    step_time: float
    pace_sigma: float
    """The standard deviation of the log of the step time to come."""
    interval: int
    """In steps."""
    knows_interval: bool
    knows_stall: bool
    """Whether the log tells the pause for a save from that for an evaluation."""
    knows_pauses: bool
    """Whether it tells other pauses from saves, and from waits for a background write."""
    cost: SaveCost
    overheads: dict[str, float]
    stops: int
    """The faults that the rate is measured from."""
    running: float
    """The time in which they could have come."""
    sigma: float
    """The standard deviation of the log of the share of time that faults will take."""
    reschedule: Floats
    restart: Floats
    restore: Floats
    presumed: float = 0.0
    """The mean lost work that was taken out of `reschedule`, though the log does not show it."""
    lossless: float = 0.0
    """The share of stops that must lose no work, for the mean loss to be the one measured."""
    fails: float = 0.0
    """Or the share of checkpoints that must be unusable, for the same."""
    allocation: MeasuredLimit | None = None
    possible_limit: MeasuredLimit | None = None
    """A time limit that the log neither shows nor rules out. It is not simulated."""
    shifts: tuple[str, ...] = ()
    """A sentence for each lasting change that these figures follow."""

    @property
    def assumes_interval(self) -> bool:
        """Whether not even the work that faults lost says what the interval is."""
        return not self.knows_interval and bool(self.presumed or not self.stops)

    @property
    def sure_limit(self) -> MeasuredLimit | None:
        """The time limit, unless faults or pauses may well have made its stops."""
        return self.allocation if self.allocation and self.allocation.is_sure else None

    @property
    def start_up(self) -> float:
        """The mean time that a job needs to start and to load its checkpoint."""
        return float((self.restart + self.restore).mean()) if len(self.restart) else 0.0

    @property
    def mtbf(self) -> float:
        """Without a stop, a long log counts as having had half of one. A short one says nothing."""
        return self.running / self.stops if self.stops else max(2 * self.running, DAY)


def calibrate(run: Account, steps_left: int = 0, ramped: float | None = None) -> Calibration:
    """Return the model that spends its time as the run now does.

    A trend is carried on over the `steps_left`. `ramped` is their mean time, if the batch grows.
    """
    shifts: list[str] = []
    current = _current_pace(run, steps_left, shifts)
    pace, since = current.now * run.pace[-1], current.since
    step_time = current.ahead * (ramped or run.pace[-1])
    faults, interval = run.faults, _interval(run, pace)
    down = np.array([each.downtime for each in faults])
    lost = np.array([each.undone * run.pace[each.gap] for each in faults])
    # Only when every start is seen, and none failed, is it known when a fault could have come.
    is_split = all(each.starts == 1 and each.gap < len(run.gaps) - 1 for each in run.stops)
    restart, restore = np.array([(s.restart, s.restore) for s in run.stops]).reshape(-1, 2).T
    restart, restore = restart * is_split, restore * is_split
    waits = np.array([each.stopped if is_split else each.downtime for each in faults])
    cost = save_cost(run.gaps, run.saving, run.stops, faults, interval, pace)

    presumed = lost
    if hides := run.hides_lost_work and bool(faults):
        presumed = _presumed_loss(run, waits + lost, interval * pace, cost)
    waits = waits + lost - presumed
    idle = np.zeros(len(run.gaps))
    for each in run.splits:
        idle[each.gap] = each.stopped if is_split else each.downtime
    idle[rows := [each.gap for each in faults]] = waits
    clock = np.cumsum(run.gaps.length - idle)
    count, running = _current_rate(run, clock[rows], clock[-1], shifts)

    # The simulation loses the work between the last record and the fault for itself.
    record = min(run.gaps.stride, interval) * pace * (not run.gaps.sampled)
    unlogged = record and _mean_loss(record, running / max(count, 0.5) + record / 2)
    unlogged = float(np.minimum(waits, unlogged).mean()) if faults else 0.0
    waits = _current_waits(run, np.maximum(waits - unlogged, 0), steps_left, shifts)
    if ramped:
        shifts.append(
            f"the batch size is still rising, so a step will take {format_duration(ramped)} on"
            " average over the rest of the run"
        )
    costs = waits + unlogged + (down + lost - idle[rows])[len(down) - len(waits) :]
    knows_interval = bool(run.interval and not run.interval.is_guess)
    may_be_saves = run.pauses and not knows_interval
    model = Calibration(
        step_time=step_time,
        pace_sigma=max(_pace_sigma(run, since), current.sigma),
        interval=interval,
        knows_interval=knows_interval,
        knows_stall=knows_interval and not (run.mixes_saves_with_evaluations or run.guesses_saves),
        knows_pauses=not may_be_saves and _possible_waits(run, cost) <= run.pausing.sum() / 3,
        cost=cost,
        overheads=_overheads(run, since, step_time),
        stops=count,
        running=running + count * unlogged,
        sigma=_sigma(costs, np.diff(clock[rows][len(rows) - count :]), count),
        reschedule=waits if faults else np.array([ASSUMED_STOP]),
        restart=restart,
        restore=restore,
        presumed=float(presumed.mean()) if hides else 0.0,
        shifts=(*shifts,),
    )
    if count and not run.hides_lost_work:
        steps = np.array([each.undone for each in faults[len(faults) - count :]])
        model = _with_measured_loss(model, steps * step_time + unlogged, unlogged)
    if run.limit:
        return _with_limit(run, model)
    return replace(model, possible_limit=_possible_limit(run, model))


def _current_pace(run: Account, steps_left: int, shifts: list[str]) -> trends.Pace:
    """Return the pace as the log ends and for the steps left, and add any change to `shifts`."""
    pace = float(run.pace[-1])
    if trend := trends.pace_trend(run, steps_left):
        now, mean = (format_duration(each * pace) for each in (trend.now, trend.ahead))
        used = f"carries that on, to a mean of {mean}" if steps_left else "uses the latest"
        shifts.append(
            f"the step time has grown steadily since"
            f" {run.log.written(run.gaps.start[trend.since])}, by"
            f" {format_duration(trend.slope * pace * 1000)} every 1,000 steps, and is now"
            f" {now}; the forecast {used}"
        )
        return trend
    if tooth := trends.pace_sawtooth(run, steps_left):
        shifts.append(
            f"the step time grows by {format_duration(tooth.slope * pace * 1000)} every 1,000 steps"
            " and falls back at each restart, as with a leak; the forecast uses a mean of"
            f" {format_duration(tooth.ahead * pace)}"
        )
        return tooth
    rows = np.flatnonzero(run.steady)
    if not (shift := trends.pace_shift(run, rows, run.gaps.length[rows])):
        return trends.Pace(0, 1.0, 1.0)
    timed = shift._replace(before=shift.before * pace, since=shift.since * pace)
    began = run.gaps.start[shift.at]
    shifts.append(_told(run, "a step has taken {}", timed, began, "the new step time"))
    return trends.Pace(shift.at, shift.since, shift.since)


def _told(run: Account, what: str, shift: trends.Shift, began: float, used: str) -> str:
    """Return the sentence on a lasting change. `what` has a `{}` for the new value."""
    return (
        f"{what.format(format_duration(shift.since))} since {run.log.written(began)}, and"
        f" {format_duration(shift.before)} before; the forecast uses {used}"
    )


def _current_rate(
    run: Account, times: Floats, total: float, shifts: list[str]
) -> tuple[int, float]:
    """Return the count of faults and the running time, since their rate last changed."""
    if not (shift := trends.rate_shift(times, total)):
        return len(times), float(total)
    count = len(times) - shift.at
    began = run.faults[shift.at - (shift.since > shift.before)].began
    shifts.append(_told(run, "the job has run {} between faults", shift, began, "the new rate"))
    return count, shift.since * max(count, 0.5)


def _current_waits(run: Account, waits: Floats, steps_left: int, shifts: list[str]) -> Floats:
    """Return the downtimes to draw from: the recent ones, or all as they will have grown."""
    shift, evidence = trends.length_shift(waits)
    steps = np.array([each.resumed for each in run.faults])
    if line := trends.length_trend(steps, waits, evidence):
        fitted = np.maximum(np.polyval(line, steps), max(waits.min(), 1))
        ahead = float(np.polyval(line, run.log.steps.step[-1] + steps_left / 2))
        shifts.append(
            f"stops have grown steadily since {run.log.written(run.faults[0].began)}, from"
            f" {format_duration(fitted[0])} to {format_duration(fitted[-1])}, as when each resume"
            " replays the data; the forecast carries that on, to a mean of"
            f" {format_duration(ahead)}"
        )
        return np.asarray(waits / fitted * ahead / (waits / fitted).mean())
    if shift:
        began = run.faults[shift.at].began
        shifts.append(_told(run, "a stop has taken {}", shift, began, "the recent stops"))
    return waits[shift.at if shift else 0 :]


def _interval(run: Account, pace: float) -> int:
    """Return the steps between checkpoints, or a guess that leaves room for the stops seen."""
    if run.interval:
        return max(round(run.interval.steps), 1)
    if run.faults and not run.hides_lost_work:
        return round(run.gaps.stride)
    costs = [each.downtime + each.undone * pace for each in run.faults]
    return math.ceil(min(ASSUMED_INTERVAL, min(costs, default=math.inf)) / pace)


def _presumed_loss(run: Account, costs: Floats, interval_s: float, cost: SaveCost) -> Floats:
    """Return the work that each fault must have lost, in a log that does not show it."""
    if not run.interval:
        return np.minimum(costs, interval_s / 2)
    if not run.gaps.sampled and not cost.write:
        lost = np.array([run.interval.since_save(s.resumed) * run.pace[s.gap] for s in run.faults])
        if lost.any() and (lost <= costs).all():
            return lost
    running = run.wall - costs.sum() + len(costs) * interval_s / 2
    expected = _mean_loss(interval_s, running / len(costs), cost)
    return np.asarray(costs * min(expected / costs.mean(), 0.9))


def _mean_loss(work: float, mtbf: float, cost: SaveCost = _FREE) -> float:
    """Return the mean work that a fault loses, if a save follows every `work` seconds of it."""
    cycle = max(work, cost.write) + cost.stall
    saves = math.exp(-cost.write / mtbf) / math.expm1(min(cycle / mtbf, 700))
    done = mtbf * math.expm1(-work / mtbf) / math.expm1(-cycle / mtbf)  # Between two faults.
    return done - work * saves


def _with_measured_loss(model: Calibration, losses: Floats, unlogged: float) -> Calibration:
    """Return the model, changed to lose as much as these faults did if it clearly would not.

    Each of the `losses` includes the `unlogged` work after the last record.
    """
    work, cost = model.interval * model.step_time, model.cost
    lost, expected = float(losses.mean()), _mean_loss(work, model.mtbf, cost)
    if abs(lost - expected) <= _EVIDENT * (work + cost.write) / math.sqrt(12 * model.stops):
        return model
    if lost < expected:
        share = 1 - lost / expected
        waits = np.maximum(model.reschedule - share * (cost.stall + cost.write), 0)
        return replace(model, lossless=share, reschedule=waits)
    # The faults came late, but none went past the last save that is known to be written.
    if losses.max() - unlogged <= (work + cost.write * (not cost.write_range)) * (1 + 1e-6):
        return model
    # Each unusable checkpoint loses one more interval, if the job had run for that long.
    further, survives = (lost - expected) / work, math.exp(-(work + cost.stall) / model.mtbf)
    return replace(model, fails=min(further / (1 + further) / (survives + 1e-9), 0.95))


def limit_may_be_pauses(run: Account) -> bool:
    """Return whether the time limit's stops are as brief and regular as saves by the clock."""
    stops = run.limit_stops
    if len(stops) < 2 or any(each.starts or each.undone for each in stops):
        return False
    low, usual = np.quantile([each.downtime for each in stops], [0.1, 0.5])
    return bool(usual < min(1.25 * low, _LONGEST_SAVE))


def saves_at_limit(run: Account) -> bool | None:
    """Return whether the job saves at its time limit, or None if the log cannot tell.

    It cannot if each limit came so soon after a regular save that there was no record to lose.
    """
    stops, stride = run.limit_stops, run.gaps.stride
    every = _interval(run, run.pace[-1])
    kept = [each for each in stops if not each.undone]
    # One resume from between two regular saves shows it, whatever faults near the limit lost.
    if any(each.resumed % every > stride for each in kept):
        return True
    if 2 * len(kept) <= len(stops):
        return False
    # So does a step that a line says was loaded, if the last record has another.
    is_exact = any(s.resumed % every and s.resumed != run.gaps.before[s.gap] for s in kept)
    return True if is_exact or every <= 2 * stride else None


def whole_limit(run: Account, model: Calibration) -> float | None:
    """Return the length of the run's time limit, with the last save that no record follows."""
    limit, cost = model.allocation, model.cost
    if not (run.limit and limit):
        return None
    if not limit.save or run.limit.length == run.log.settings.time_limit_s:
        return run.limit.length
    writes = cost.write_range if cost.write and cost.write_range else (cost.write, cost.write)
    usual = usual_limit(*(limit.limit - cost.write + each for each in writes))
    return usual or max(run.limit.length, limit.limit)


def _with_limit(run: Account, model: Calibration) -> Calibration:
    """Return the model with the run's time limit. The time from one job to the next is kept."""
    assert run.limit
    stops, save = run.limit_stops, saves_at_limit(run)
    ends_saved = save is not False
    inside = model.start_up + ends_saved * (model.cost.stall + model.cost.write)
    if save is None:  # The regular save was always done in time, so the simulated one must be.
        inside += max(run.gaps.stride * model.step_time / 2, run.limit.uptime / 200)
    # A save that has lines is already part of the uptime.
    saved = run.saving[[each.gap for each in stops]] * ends_saved
    queue = np.maximum([each.ended - each.began + saved.mean() - inside for each in stops], 0)
    if shift := trends.length_shift(queue)[0]:
        began = stops[shift.at].began
        said = _told(run, "the wait in the queue has been {}", shift, began, "the recent waits")
        queue, model = queue[shift.at :], replace(model, shifts=(*model.shifts, said))
    requeues, waits = run.limit.requeues and bool(run.faults), model.reschedule
    skips = requeues and _is_shorter(waits, queue)
    # The simulation adds the wait in the queue to a fault that ends the allocation. So if faults
    # waited a little less than limits did, the queue is that of both.
    if requeues and not skips and waits.mean() < queue.mean():
        queue = np.append(queue, waits)
    queued = (not skips) if requeues else run.limit.while_down / max(len(run.faults), 1)
    left = max(1 - queued * queue.mean() / max(waits.mean(), 1), 0)
    last = run.stops[-1] if requeues else stops[-1]
    used = max(round(run.log.steps.step[-1] - last.resumed), 0)
    # From three waits on, their own scatter counts, widened as for Student's t.
    spread = ((queue / max(queue.mean(), 1) - 1) ** 2).sum()
    variation = spread / (len(queue) - 2) if len(queue) > 2 else _variation(queue)
    length, sigma = run.limit.uptime - np.median(saved) + inside, math.sqrt(variation / len(queue))
    is_sure = run.limit.is_sure and not limit_may_be_pauses(run)
    limit = MeasuredLimit(length, queue, save, requeues, used, sigma, is_sure, skips)
    return replace(model, allocation=limit, reschedule=waits * left)


def _is_shorter(times: Floats, others: Floats) -> bool:
    """Return whether the mean of `times` is under half that of `others`, or evidently below it."""
    error = math.sqrt(sum(_variation(each) / len(each) for each in (times, others)))
    return bool(times.mean() < others.mean() * max(math.exp(-_EVIDENT * error), 1 / 2))


def _possible_limit(run: Account, model: Calibration) -> MeasuredLimit | None:
    """Return the limit that may have ended the longest job, if that lost work at a usual one."""
    began = [each.ended for each in (run.splits[0], *run.stops)]
    uptimes = np.subtract([*(each.began for each in run.stops), run.log.span[1]], began)
    if (longest := int(uptimes.argmax())) == len(run.stops) or not run.stops[longest].undone:
        return None
    stop, length = run.stops[longest], float(uptimes[longest]) + model.start_up
    if not usual_limit(length, length + run.gaps.stride * model.step_time):
        return None
    return MeasuredLimit(length, np.array([stop.stopped]), False, True, 0, 0.0, is_sure=False)


def _overheads(run: Account, since: int, step_time: float) -> dict[str, float]:
    """Return the shares of training time that go to other things than steps and saves."""
    steps = run.done.sum()
    # After a lasting change of pace, slow steps are the step time itself.
    slow = 0 if since else run.slowed.sum() / (run.done @ run.pace) * step_time
    lost = {"pauses": run.pausing.sum() / steps, "slow_steps": slow}
    lost["short_delays"] = run.held.sum() / steps
    lost = {name: float(seconds) for name, seconds in lost.items() if seconds > step_time / 1e4}
    return {name: seconds / (step_time + sum(lost.values())) for name, seconds in lost.items()}


def _possible_waits(run: Account, cost: SaveCost) -> float:
    """Return the time of the periodic pauses that come only where a save could wait for a write."""
    if not cost.may_be_async:
        return 0.0
    stops = [each.gap for each in run.stops]
    saves = np.setdiff1d(np.flatnonzero((run.saving != 0) | run.gaps.saves), stops)
    # The first save of each job has no earlier write to wait for.
    later = saves[1:][np.diff(np.searchsorted(stops, saves)) == 0]
    elsewhere = ~np.isin(np.arange(len(run.gaps)), [*later, *stops])
    interval = run.interval and run.interval.steps
    return sum(
        float(lengths.sum())
        for every, lengths in run.pauses
        if every == interval or lengths[elsewhere].max() < lengths.max() / 4
    )


def _pace_sigma(run: Account, since: int) -> float:
    """Return the standard error of the step time, from how it differs between parts of the log."""
    rows = since + np.flatnonzero(run.steady[since:])
    paces = run.paces_in_parts(rows, min(len(rows), 8)) if len(rows) else [1.0]
    return max(float(np.std(paces) / (np.mean(paces) or 1)) / 2, _STEADIEST)


def _sigma(costs: Floats, between: Floats, count: int) -> float:
    """Return the standard deviation of the log of the downtime rate.

    It comes from the `count` of faults, the running time `between` them, and their `costs`.
    """
    bursts = float(between.var(ddof=1) / between.mean() ** 2) if len(between) > 2 else 1.0
    if bursts <= 1 + _EVIDENT * 2 / math.sqrt(max(len(between), 1)):
        bursts = 1.0
    variance = bursts / max(count, 0.5) + _variation(costs) / max(len(costs), 0.5)
    return min(math.sqrt(variance), _WIDEST)


def _variation(times: Floats) -> float:
    """Return the squared coefficient of variation of times, drawn towards 1 if they are few."""
    spread = ((times / times.mean() - 1) ** 2).sum() if times.any() else 0.0
    return float(spread + _PRIOR_STOPS) / (max(len(times) - 1, 0) + _PRIOR_STOPS)
