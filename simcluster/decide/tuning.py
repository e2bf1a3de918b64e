"""Tune the checkpoints of a scenario's jobs by simulation, one number at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from simcluster import analytic
from simcluster.analytic.features import is_random
from simcluster.decide.peak_search import Curve, flat_range, peak
from simcluster.decide.trials import Trials
from simcluster.scenario.derived.intervals import shortest_for
from simcluster.scenario.model import Interval, Job, Replay, Scenario
from simcluster.scenario.model.limits import SHORTEST_INTERVAL
from simcluster.stats.outcomes import Outcomes
from simcluster.stats.rare_losses import weighs_on
from simcluster.study.execution import Execution

FLAT = 0.001
"""Intervals within 0.1 point of the best are as good as it."""
QUICK, THOROUGH = 60_000, 250_000
"""The events to see at each point: enough to find the top, and to trace the curve around it."""

_NEGLIGIBLE = 1e-4
_LOWEST_SHAPE = 0.2
_FURTHEST_BELOW_DALY = 256

Setting = Literal["interval", "local", "shape"]


@dataclass(frozen=True)
class Parameter:
    """One number of one job's checkpoint settings that a search can change."""

    job: int
    setting: Setting
    start: float
    low: float
    high: float
    snap: Callable[[float], float]
    """The nearest value that can be set."""
    set_to: Callable[[float], Scenario]
    """The scenario with this number at a value."""
    may_be_never: bool = False
    tier: int = 0
    """The number of a `local` one's tier."""

    def curve(self, trials: Trials, *, own: bool = False) -> Curve:
        """Goodput along this number: of all the jobs together, or of its `own` job."""

        def measure(values: Sequence[float]) -> list[Outcomes]:
            samples = trials(map(self.set_to, values))
            return [sample.of_job(self.job) for sample in samples] if own else samples

        jagged = replays_a_log(self.set_to(self.snap(self.start)))
        return Curve(self.low, self.high, self.snap, measure, jagged)


def replays_a_log(scenario: Scenario) -> bool:
    """Whether any failure source replays a fault log."""
    return any(isinstance(source.arrivals, Replay) for source in scenario.failures)


def _is_scripted(scenario: Scenario) -> bool:
    return not is_random(scenario) and not replays_a_log(scenario)


def quick_search(parameter: Parameter, execution: Execution, *, own: bool = False) -> float:
    """The value that gives all jobs, or with `own` its job, the most goodput. Infinite is `never`.

    Nothing else changes, and nothing is stored. The search sees no replication of a study's.
    """
    trials = Trials.sized_for(parameter.set_to(parameter.snap(parameter.start)), QUICK, execution)
    return _best(parameter, trials, reach=1, own=own)


def tune(scenario: Scenario, trials: Trials, reach: int = 1) -> Scenario:
    """The scenario with every job's intervals, and a lazy schedule's shape, at their best.

    The goodput of several jobs is taken together, since they may share the storage.
    """
    scenario = at_first_guess(scenario)
    steps = [(make, n) for n, job in enumerate(scenario.jobs) for make in _makers(job)]
    steps = [(make, job) for make, job in steps if make(scenario, job)]
    for again in range(1 if len(steps) == 1 else 2):
        for make, job in steps:
            if parameter := make(scenario, job):
                if again:
                    start = min(value_of(scenario, parameter), parameter.high)
                    parameter = replace(parameter, start=start)
                scenario = parameter.set_to(_best(parameter, trials, 1 if again else reach))
    return scenario


def at_first_guess(scenario: Scenario) -> Scenario:
    """The scenario at Daly's intervals, where every search starts whatever the file says."""
    for job in range(len(scenario.jobs)):
        if scenario.jobs[job].checkpoint.schedule.kind == "lazy":
            scenario = _with_shape(scenario, job, 1.0)
        for make in (*_tier_makers(scenario.jobs[job]), interval_parameter):
            if parameter := make(scenario, job):
                scenario = parameter.set_to(parameter.snap(parameter.start))
    return scenario


def flat_intervals(parameter: Parameter, best: float, trials: Trials) -> tuple[float, float]:
    """The intervals around `best` that cost the job under 0.1 point. Infinite is `never`."""
    curve = parameter.curve(trials, own=True)
    low, high = flat_range(curve, best, FLAT)
    endless = parameter.may_be_never and high >= curve.nearest(parameter.high)
    return low, math.inf if endless else high


def interval_parameter(scenario: Scenario, index: int) -> Parameter | None:
    """A job's durable interval. None if a checkpoint is free and nothing keeps it from 0."""
    job = scenario.jobs[index]
    terms, now = analytic.terms(scenario, job), analytic.intervals(scenario, job)
    unit = now.unit(job)
    if not terms.delta and not terms.lag and not unit:
        return None
    guess = _daly(_with(scenario, index, interval="daly"), index, terms.delta).durable
    high = max(_longest_interval(scenario, job), now.shortest)
    start = min(max(guess, now.shortest), max(high / 2, now.shortest))
    # A lazy schedule keeps its own intervals above the write, and a lower τ slows their growth.
    lazy = job.checkpoint.schedule.kind == "lazy" and not now.tiers
    floor = (unit or SHORTEST_INTERVAL) if lazy else now.shortest
    low = max(floor, min(start, _daly_alone(terms)) / _FURTHEST_BELOW_DALY)
    fixed = job.checkpoint.schedule.kind == "fixed"
    # A last stretch that is cut short wastes a checkpoint, so whole work is best divided evenly.
    divides = fixed and not now.local and not _is_scripted(scenario)
    work = job.work if job.work and divides and terms.delta > _NEGLIGIBLE / 2 * job.work else None
    snap = _snapper(low, unit, work, 7 if _is_scripted(scenario) else 3)

    def set_to(value: float) -> Scenario:
        return _with(scenario, index, interval=_interval(value))

    never = fixed or bool(now.tiers)
    return Parameter(index, "interval", start, low, high, snap, set_to, may_be_never=never)


def local_parameter(scenario: Scenario, index: int, number: int = 0) -> Parameter | None:
    """The interval of a job's local tier. None without that tier, or if nothing keeps it from 0."""
    job = scenario.jobs[index]
    tiers, unit = job.checkpoint.tiers, analytic.intervals(scenario, job).unit(job, number)
    if number >= len(tiers) or not (tiers[number].stall or tiers[number].lag or unit):
        return None
    tier = tiers[number]
    shortest, terms = shortest_for(tier.lag, unit), analytic.terms(scenario, job)
    high = max(_longest_interval(scenario, job), shortest)
    guess = _daly_alone(replace(terms, delta=tier.stall))
    low = max(shortest, min(guess, high / 2) / _FURTHEST_BELOW_DALY)
    if number and tier.stall:
        named = _with_tier(scenario, index, number, "daly")
        guess = analytic.intervals(named, named.jobs[index]).tiers[number]
    start = max(min(guess, high / 2), low)
    snap = _snapper(low, unit, None, 7 if _is_scripted(scenario) else 3)
    set_to = partial(_with_tier, scenario, index, number)
    return Parameter(index, "local", start, low, high, snap, set_to, tier=number)


def shape_parameter(scenario: Scenario, index: int) -> Parameter | None:
    """The shape of a job's lazy schedule, or None if it has another.

    Setting it moves the first interval too, so as to keep the interval that falls one MTBF after
    a fault. That one barely depends on the shape, so the two can be tuned in turn.
    """
    job = scenario.jobs[index]
    parameter = (local_parameter if job.checkpoint.local else interval_parameter)(scenario, index)
    if job.checkpoint.schedule.kind != "lazy" or parameter is None:
        return None
    shape, interval = job.checkpoint.schedule.shape, analytic.intervals(scenario, job).first
    pivot = max(min(analytic.nominal_mtbf(scenario, job), parameter.high), interval)

    def set_to(value: float) -> Scenario:
        moved = pivot * (interval / pivot) ** (shape / value)
        return _with_shape(
            parameter.set_to(parameter.snap(max(moved, parameter.low))), index, value
        )

    return Parameter(index, "shape", shape, _LOWEST_SHAPE, 1.0, lambda k: round(k, 2), set_to)


Maker = Callable[[Scenario, int], Parameter | None]


def _tier_makers(job: Job) -> list[Maker]:
    return [partial(local_parameter, number=n) for n in range(len(job.checkpoint.tiers))]


def _makers(job: Job) -> list[Maker]:
    return [*_tier_makers(job), shape_parameter, interval_parameter]


def parameters(scenario: Scenario) -> Iterator[Parameter]:
    """Every number that can be tuned, in every job."""
    for index, job in enumerate(scenario.jobs):
        yield from filter(None, (make(scenario, index) for make in _makers(job)))


def value_of(scenario: Scenario, parameter: Parameter) -> float:
    """A parameter's value in this scenario. An infinite interval is `never`."""
    job = scenario.jobs[parameter.job]
    if parameter.setting == "shape":
        return job.checkpoint.schedule.shape
    chosen = analytic.intervals(scenario, job)
    return chosen.durable if parameter.setting == "interval" else chosen.tiers[parameter.tier]


def _best(parameter: Parameter, trials: Trials, reach: int, own: bool = False) -> float:
    curve = parameter.curve(trials, own=own)
    best, start = peak(curve, parameter.start, reach), curve.nearest(parameter.start)
    # Fixed work without checkpoints may run to the horizon, so that is tried only with cause.
    if parameter.may_be_never and curve.nearest(parameter.high) in curve.tried:
        gap = curve.measure([math.inf])[0].minus(curve.tried[best])
        if gap.mean >= -min(2 * (gap.standard_error or 0), _NEGLIGIBLE):
            best = math.inf
    # Checkpoints seem wasted on a loss that the trials never met, and the start allows for it.
    chosen, usual = curve.measure([best, start])
    unsure = weighs_on(chosen.least_error(usual), chosen.minus(usual).standard_error)
    return start if unsure and not chosen.beats(usual) else best


def _snapper(
    low: float, unit: float | None, work: float | None, digits: int
) -> Callable[[float], float]:
    """A function that rounds an interval to whole `unit`s, to a divisor of `work`, or to digits."""

    def snap(value: float) -> float:
        if work:
            value = work / max(1, min(round(work / value), math.floor(work / low)))
        if unit:
            steps = math.ceil(value / unit - 1e-9) if work else round(value / unit)
            return max(steps, math.ceil(low / unit - 1e-9), 1) * unit
        near = float(f"{value:.{digits}g}")
        return _rounded_up(max(value, low), 6) if work or near <= low else near

    return snap


def _rounded_up(value: float, digits: int) -> float:
    last = 10.0 ** (math.floor(math.log10(value)) + 1 - digits)
    return float(f"{math.ceil(value / last - 1e-9) * last:.{digits}g}")


def _daly(scenario: Scenario, index: int, delta: float) -> analytic.Intervals:
    """Daly's intervals for the job. A free checkpoint gets the shortest interval allowed."""
    scenario = scenario if delta else _with(scenario, index, interval=SHORTEST_INTERVAL)
    return analytic.intervals(scenario, scenario.jobs[index])


def _daly_alone(terms: analytic.Terms) -> float:
    """Daly's interval if this tier were the only one. Infinite without faults."""
    return analytic.daly_interval(terms.delta, terms.mtbf) if terms.mtbf < math.inf else math.inf


def _longest_interval(scenario: Scenario, job: Job) -> float:
    """The job's work, or its time to the horizon if that is shorter."""
    return min(job.work or math.inf, scenario.run.horizon - job.start)


def _interval(seconds: float) -> float | Literal["never"]:
    return "never" if seconds == math.inf else seconds


def _with_shape(scenario: Scenario, index: int, shape: float) -> Scenario:
    schedule = replace(scenario.jobs[index].checkpoint.schedule, shape=shape)
    return _with(scenario, index, schedule=schedule)


def _with_tier(scenario: Scenario, index: int, number: int, interval: Interval) -> Scenario:
    """With one tier at this interval, and no slower one at a shorter."""
    checkpoint = scenario.jobs[index].checkpoint
    tiers = list(checkpoint.tiers)
    for n, own in enumerate(tier.interval for tier in checkpoint.tiers):
        in_seconds = not isinstance(own, str) and not isinstance(interval, str)
        if n == number or (n > number and in_seconds and float(own) < float(interval)):
            tiers[n] = replace(tiers[n], interval=interval)
    return _with(scenario, index, local=checkpoint.with_tiers(tiers).local)


def _with(scenario: Scenario, index: int, **changes: Any) -> Scenario:
    jobs = list(scenario.jobs)
    jobs[index] = replace(jobs[index], checkpoint=replace(jobs[index].checkpoint, **changes))
    return replace(scenario, jobs=tuple(jobs))
