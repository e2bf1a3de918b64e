"""Regret: the goodput that a job loses by using the calculator's interval, and not the best."""

import math
from dataclasses import replace

from simcluster.analytic import job_terms
from simcluster.analytic.forms import closed_forms
from simcluster.decide import tuning
from simcluster.decide.trials import simulated
from simcluster.record import Record
from simcluster.scenario.derived.interval_rules import optimal_interval
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.derived.rates import nominal_mtbf
from simcluster.scenario.model import Job, Renewal, Scenario
from simcluster.scenario.model.limits import SHORTEST_INTERVAL
from simcluster.stats.estimates import Estimate
from simcluster.stats.outcomes import Outcomes
from simcluster.study.execution import Execution

_HINDSIGHT_DEVIATIONS = 3


class Regret(Record):
    """The best interval, the calculator's and the scenario's own, on fresh replications."""

    calculator_interval_s: float
    best_interval_s: float | None
    """Null is `never`."""
    best_goodput: Estimate
    own_goodput: Estimate
    loss: Estimate
    """The goodput at the best interval, minus that at the calculator's."""
    own_loss: Estimate
    """The goodput at the best interval, minus that at the scenario's own."""
    hindsight: float
    """The regret that the exact timing of replayed or scripted faults could explain."""


def calculator_goodput(scenario: Scenario, job: Job) -> float:
    """Return the goodput by Daly's formula at the job's own interval, or 0 if it never saves."""
    return closed_forms(scenario, job).daly or 0.0


def sample(scenario: Scenario, job: Job | None, execution: Execution) -> Outcomes:
    """Simulate a scenario, and return the outcomes of one job, or with None of all jobs."""
    (whole,) = simulated([scenario], range(scenario.run.replications), execution)
    names = [each.name for each in scenario.jobs]
    return whole if job is None else whole.of_job(names.index(job.name))


def mean_wall(drawn: Outcomes, scenario: Scenario, job: Job) -> float:
    """Return a job's mean wall time in seconds, from its simulated outcomes."""
    return float(drawn.totals()[1].mean()) / (job.nodes * scenario.cluster.gpus_per_node)


def regret(
    scenario: Scenario, job: Job, execution: Execution, *, all_jobs: bool = False
) -> Regret | None:
    """Search for the job's best interval, and compare the calculator's and its own with it.

    None if the calculator has no interval to offer. Other jobs keep their intervals, but with
    `all_jobs` they are copies of this one, which change with it and are measured with it.
    """
    index, chosen = scenario.jobs.index(job), intervals(scenario, job)
    terms = job_terms.terms(scenario, job)
    if chosen.first < chosen.durable == math.inf:
        tier = chosen.tiers.index(chosen.first)
        variable, delta = tuning.local_variable(scenario, index, tier), chosen.first_cost
    else:
        variable, delta = tuning.interval_variable(scenario, index), terms.delta
    if variable is None or not delta or terms.mtbf == math.inf:
        return None
    if all_jobs:
        alone = variable.set_to
        variable = replace(variable, set_to=lambda interval: _copied(alone(interval), index))
    best = tuning.quick_search(variable, execution, own=len(scenario.jobs) > 1 and not all_jobs)
    theirs = variable.set_to(max(optimal_interval(delta, terms.mtbf), SHORTEST_INTERVAL))
    top, advised, own = (
        sample(case, None if all_jobs else job, execution)
        for case in (variable.set_to(best), theirs, scenario)
    )
    interval = variable.value_in(theirs)
    # The search keeps to intervals that cover an async write, and either of these may not.
    for rival, its_interval in ((advised, interval), (own, variable.value_in(scenario))):
        if rival.beats(top):
            top, best = rival, its_interval
    return Regret(
        calculator_interval_s=interval,
        best_interval_s=best if best < math.inf else None,
        best_goodput=top.estimate(),
        own_goodput=own.estimate(),
        loss=top.minus(advised),
        own_loss=top.minus(own),
        hindsight=_hindsight(scenario, job, interval, mean_wall(top, scenario, job)),
    )


def _copied(scenario: Scenario, index: int) -> Scenario:
    checkpoint = scenario.jobs[index].checkpoint
    return replace(scenario, jobs=tuple(replace(j, checkpoint=checkpoint) for j in scenario.jobs))


def _hindsight(scenario: Scenario, job: Job, interval: float, wall: float) -> float:
    """Return three standard deviations of the lost-work share that recorded faults give."""
    recorded = [each for each in scenario.failures if not isinstance(each.arrivals, Renewal)]
    faults = wall / nominal_mtbf(scenario, job, recorded)
    return _HINDSIGHT_DEVIATIONS * interval * math.sqrt(faults / 12) / wall
