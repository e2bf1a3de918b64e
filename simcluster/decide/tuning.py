"""Tune the checkpoints of a scenario's jobs by simulation, one number at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

from simcluster.analytic import job_terms
from simcluster.analytic.features import is_random
from simcluster.analytic.job_terms import Terms
from simcluster.decide.curve import Curve, Variable
from simcluster.decide.objective import GOODPUT, Objective
from simcluster.decide.trials import QUICK, Trials
from simcluster.scenario.derived.interval_rules import daly_interval
from simcluster.scenario.derived.intervals import Intervals, intervals, shortest_for
from simcluster.scenario.derived.rates import nominal_mtbf
from simcluster.scenario.model import Interval, Job, Replay, Scenario
from simcluster.scenario.model.limits import SHORTEST_INTERVAL
from simcluster.stats.outcomes import Outcomes
from simcluster.stats.rare_losses import weighs_on
from simcluster.study.execution import Execution

_NEGLIGIBLE = 1e-4
_LOWEST_SHAPE = 0.2
_FURTHEST_BELOW_DALY = 256


@dataclass(frozen=True, kw_only=True)
class CheckpointVariable(Variable):
    """One number of one job's checkpoint settings: an interval, or a lazy schedule's shape."""

    job: int
    value_in: Callable[[Scenario], float]
    """Returns the number's value in a scenario. An infinite interval is `never`."""
    may_be_never: bool = False


_Maker = Callable[..., CheckpointVariable | None]


def _replays_a_log(scenario: Scenario) -> bool:
    """Return whether any failure source replays a fault log."""
    return any(isinstance(source.arrivals, Replay) for source in scenario.failures)


def hindsight_notes(scenario: Scenario) -> list[str]:
    """Return a note if a search is tuned on the same faults that its answer is judged on."""
    if _replays_a_log(scenario):
        return [
            "The search and the final figures replay the same fault log. Goodput on one log jumps "
            "at random from one interval to the next, so the search follows the trend, and small "
            "differences between intervals may be noise."
        ]
    if scenario.failures and not is_random(scenario):
        return ["Intervals are tuned with hindsight, to the exact times of these faults."]
    return []


def _is_scripted(scenario: Scenario) -> bool:
    return not is_random(scenario) and not _replays_a_log(scenario)


def job_curve(variable: CheckpointVariable, trials: Trials) -> Curve:
    """Return the curve of the variable's own job's goodput, or that of any other objective."""
    own_goodput = methodcaller("of_job", variable.job)
    return Curve(variable, trials, figure=own_goodput if trials.objective.is_default else None)


def quick_search(variable: CheckpointVariable, execution: Execution, *, own: bool = False) -> float:
    """Return the interval that maximizes all jobs' goodput, or with `own`, that of its job.

    Infinity stands for `never`.
    """
    trials = Trials(variable.set_to(variable.snap(variable.start)), QUICK, execution)
    return _best(variable, job_curve(variable, trials) if own else Curve(variable, trials))


def tune(scenario: Scenario, trials: Trials, reach: int = 1) -> Scenario:
    """Return the scenario with every job's intervals, and a lazy schedule's shape, at their best.

    Several jobs are judged together, since they may share the storage. The chance of meeting a
    deadline is often level over a wide range, as are the time and the bill for any job but the
    last. So the search first finds the best intervals on average, and leaves them only to meet a
    requirement, or for a significant gain.
    """
    scenario, objective = at_first_guess(scenario), trials.objective
    may_be_level = objective.by == "deadline" or len(scenario.jobs) > 1
    on_average = GOODPUT if may_be_level else Objective(objective.by)
    steps = _steps(scenario)
    rounds = min(len(steps), 2)
    for number, aim in enumerate([on_average] * rounds + [objective] * rounds):
        if number >= rounds and _is_settled(trials([scenario])[0], on_average, objective):
            break
        if number == rounds > 1:
            scenario = _stretched_together(scenario, trials)
        for make in steps:
            if (variable := make(scenario)) is None:
                continue
            if number:
                patience = 1 if aim == on_average else 2
                variable = replace(variable, start=variable.value_in(scenario), patience=patience)
            best = _best(variable, Curve(variable, trials, aim), 1 if number else reach)
            if aim == on_average or trials.prefers(variable.set_to(best), scenario):
                scenario = variable.set_to(best)
    return scenario


def _stretched_together(scenario: Scenario, trials: Trials) -> Scenario:
    """Return the scenario with every checkpoint interval multiplied by one best factor.

    Where the pauses of each job or tier alone miss a deadline, no single interval makes a change.
    """

    def set_to(factor: float) -> Scenario:
        case = scenario
        for make in _steps(scenario, shapes=False):
            if own := make(case):
                case = own.set_to(own.snap(min(own.value_in(scenario) * factor, own.high)))
        return case

    factor = Variable(start=1, low=1, high=1024, snap=float, set_to=set_to, patience=2)
    stretched = set_to(Curve(factor, trials).maximize())
    return stretched if trials.prefers(stretched, scenario) else scenario


def is_tunable(scenario: Scenario) -> bool:
    """Return whether any job has a checkpoint setting with a best value."""
    return bool(_steps(scenario))


def _steps(scenario: Scenario, shapes: bool = True) -> list[_Maker]:
    """Return, for each interval or shape that can be tuned, a function that builds its variable."""
    steps: list[_Maker] = []
    for index, job in enumerate(scenario.jobs):
        tiers = (partial(local_variable, number=n) for n in range(len(job.checkpoint.local)))
        makers: list[_Maker] = [*tiers, *[_shape_variable] * shapes, interval_variable]
        steps += [partial(make, index=index) for make in makers]
    return [make for make in steps if make(scenario)]


def _is_settled(tuned: Outcomes, tuned_for: Objective, objective: Objective) -> bool:
    """Return whether intervals that are best by one objective leave another nothing to gain."""
    on_time = objective.by == "deadline" and tuned.on_time().mean == 1
    met = all(check.met and check.sure for check in objective.checks(tuned))
    return met and (on_time or objective.by == tuned_for.by)


def _best(variable: CheckpointVariable, curve: Curve, reach: int = 1) -> float:
    best = curve.maximize(reach)

    def goodput(value: float) -> Outcomes:
        return curve.scores[value].goodput()

    # Fixed work without checkpoints may run to the horizon, so that is tried only with cause.
    if variable.may_be_never and curve.nearest(variable.high) in curve.scores:
        curve.add({math.inf: variable.set_to(math.inf)})
        gap = goodput(math.inf).minus(goodput(best))
        free = gap.mean >= -min(2 * (gap.standard_error or 0), _NEGLIGIBLE)
        best = math.inf if free and not curve.beats(best, math.inf) else best
    # Checkpoints seem wasted on a loss that the trials never met, and the start allows for it.
    chosen, usual = goodput(best), goodput(curve.start)
    unsure = weighs_on(chosen.least_error(usual), chosen.minus(usual).standard_error)
    return curve.start if unsure and not curve.beats(best, curve.start) else best


def at_first_guess(scenario: Scenario) -> Scenario:
    """Return the scenario at Daly's intervals, where every search starts whatever the file says."""
    for index, job in enumerate(scenario.jobs):
        if job.checkpoint.schedule.kind == "lazy":
            scenario = _with_shape(scenario, index, 1.0)
    for make in _steps(scenario, shapes=False):
        if variable := make(scenario):
            scenario = variable.set_to(variable.snap(variable.start))
    return scenario


def interval_variable(scenario: Scenario, index: int) -> CheckpointVariable | None:
    """Return a job's durable interval as a search variable, or None if checkpoints cost nothing."""
    job = scenario.jobs[index]
    terms, now = job_terms.terms(scenario, job), intervals(scenario, job)
    unit = now.unit(job)
    if not terms.delta and not terms.lag and not unit:
        return None
    named = _with(scenario, index, interval="daly" if terms.delta else SHORTEST_INTERVAL)
    high = max(_longest_interval(scenario, job), now.shortest)
    start = max(min(_intervals(named, index).durable, high / 2), now.shortest)
    # A lazy schedule keeps its own intervals above the write, and a lower τ slows their growth.
    lazy = job.checkpoint.schedule.kind == "lazy" and not now.tiers
    floor = (unit or SHORTEST_INTERVAL) if lazy else now.shortest
    low = max(floor, min(start, _daly_alone(terms)) / _FURTHEST_BELOW_DALY)
    fixed = job.checkpoint.schedule.kind == "fixed"
    # A last stretch that is cut short wastes a checkpoint, so whole work is best divided evenly.
    divides = fixed and not now.local and not _is_scripted(scenario)
    work = job.work if job.work and divides and terms.delta > _NEGLIGIBLE / 2 * job.work else None
    return CheckpointVariable(
        job=index,
        value_in=lambda case: _intervals(case, index).durable,
        start=start,
        high=high,
        set_to=lambda x: _with(scenario, index, interval="never" if x == math.inf else x),
        may_be_never=fixed or bool(now.tiers),
        **_resolution(scenario, low, unit, work),
    )


def local_variable(scenario: Scenario, index: int, number: int = 0) -> CheckpointVariable | None:
    """Return a local tier's interval as a variable. None without that tier, or if it is free."""
    job = scenario.jobs[index]
    tiers, unit = job.checkpoint.local, intervals(scenario, job).unit(job, number)
    if number >= len(tiers) or not (tiers[number].stall or tiers[number].lag or unit):
        return None
    tier = tiers[number]
    shortest, terms = shortest_for(tier.lag, unit), job_terms.terms(scenario, job)
    high = max(_longest_interval(scenario, job), shortest)
    guess = _daly_alone(replace(terms, delta=tier.stall))
    low = max(shortest, min(guess, high / 2) / _FURTHEST_BELOW_DALY)
    if number and tier.stall:
        guess = _intervals(_with_tier(scenario, index, number, "daly"), index).tiers[number]
    return CheckpointVariable(
        job=index,
        value_in=lambda case: _intervals(case, index).tiers[number],
        start=max(min(guess, high / 2), low),
        high=high,
        set_to=partial(_with_tier, scenario, index, number),
        **_resolution(scenario, low, unit),
    )


def _shape_variable(scenario: Scenario, index: int) -> CheckpointVariable | None:
    """Return the shape of a job's lazy schedule as a variable, or None for another schedule.

    Setting it moves the first interval too, so as to keep the interval that falls one MTBF after
    a fault. That one barely depends on the shape, so the two can be tuned in turn.
    """
    job = scenario.jobs[index]
    variable = (local_variable if job.checkpoint.local else interval_variable)(scenario, index)
    if job.checkpoint.schedule.kind != "lazy" or variable is None:
        return None
    shape, interval = job.checkpoint.schedule.shape, intervals(scenario, job).first
    pivot = max(min(nominal_mtbf(scenario, job), variable.high), interval)

    def set_to(value: float) -> Scenario:
        moved = pivot * (interval / pivot) ** (shape / value)
        return _with_shape(variable.set_to(variable.snap(max(moved, variable.low))), index, value)

    return replace(
        variable,
        value_in=lambda case: case.jobs[index].checkpoint.schedule.shape,
        start=shape,
        low=_LOWEST_SHAPE,
        high=1.0,
        snap=partial(round, ndigits=2),
        set_to=set_to,
        may_be_never=False,
    )


def _resolution(
    scenario: Scenario, low: float, unit: float | None, work: float | None = None
) -> dict[str, Any]:
    """Return the fields of a `Variable` that say which intervals can be set, and how to search.

    An interval is rounded to whole `unit`s, to a divisor of `work`, or else to a few digits.
    """
    scripted = _is_scripted(scenario)
    digits = 7 if scripted else 3

    def snap(value: float) -> float:
        if work:
            value = work / max(1, min(round(work / value), math.floor(work / low)))
        if unit:
            steps = math.ceil(value / unit - 1e-9) if work else round(value / unit)
            return max(steps, math.ceil(low / unit - 1e-9), 1) * unit
        near = float(f"{value:.{digits}g}")
        return _rounded_up(max(value, low), 6) if work or near <= low else near

    return {"low": low, "snap": snap, "scan": scripted, "jagged": _replays_a_log(scenario)}


def _rounded_up(value: float, digits: int) -> float:
    last = 10.0 ** (math.floor(math.log10(value)) + 1 - digits)
    return float(f"{math.ceil(value / last - 1e-9) * last:.{digits}g}")


def _intervals(scenario: Scenario, index: int) -> Intervals:
    return intervals(scenario, scenario.jobs[index])


def _daly_alone(terms: Terms) -> float:
    """Return Daly's interval as if this tier were the only one. It is infinite without faults."""
    return daly_interval(terms.delta, terms.mtbf) if terms.mtbf < math.inf else math.inf


def _longest_interval(scenario: Scenario, job: Job) -> float:
    """Return the job's work, or its time to the horizon if that is shorter."""
    return min(job.work or math.inf, scenario.run.horizon - job.start)


def _with_shape(scenario: Scenario, index: int, shape: float) -> Scenario:
    schedule = replace(scenario.jobs[index].checkpoint.schedule, shape=shape)
    return _with(scenario, index, schedule=schedule)


def _with_tier(scenario: Scenario, index: int, number: int, interval: Interval) -> Scenario:
    """Return the scenario with one tier at this interval, and no slower tier at a shorter one."""
    checkpoint = scenario.jobs[index].checkpoint
    tiers = list(checkpoint.local)
    for n, own in enumerate(tier.interval for tier in checkpoint.local):
        in_seconds = not isinstance(own, str) and not isinstance(interval, str)
        if n == number or (n > number and in_seconds and float(own) < float(interval)):
            tiers[n] = replace(tiers[n], interval=interval)
    return _with(scenario, index, local=tuple(tiers))


def _with(scenario: Scenario, index: int, **changes: Any) -> Scenario:
    jobs = list(scenario.jobs)
    jobs[index] = replace(jobs[index], checkpoint=replace(jobs[index].checkpoint, **changes))
    return replace(scenario, jobs=tuple(jobs))
