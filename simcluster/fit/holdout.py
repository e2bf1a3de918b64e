"""Tests a fit: the goodput of the replayed log, of the fitted model and of the calculator.

They are compared on the whole log, and on its second half with that half held out of the fit.
"""

import math
from dataclasses import replace

import numpy as np

from simcluster import analytic
from simcluster.analytic.features import is_random
from simcluster.fit.fleet import Fleet
from simcluster.fit.model_choice import Choice, choose
from simcluster.fit.neighbours import Block, positions
from simcluster.fit.uncertainty import Measurement, measurement
from simcluster.record import Record
from simcluster.scenario.derived.intervals import with_intervals_fixed
from simcluster.scenario.model import Failure, Renewal, Replay, Scenario
from simcluster.stats import estimates
from simcluster.study.replicate import replicate
from simcluster.units import DAY

_MOST_REPLICATIONS = 1000
_FAULTS_A_FIGURE = 600_000
"""Simulated faults enough for a hundredth of a point."""
_FEWEST_FOR_A_RANGE = 100
_NOTABLE_MISS = 0.005


class Goodputs(Record):
    """The three goodputs over one stretch of the log."""

    horizon_s: float
    model: str
    replay: Measurement
    fitted: Measurement
    fitted_runs: list[float] | None
    """The middle 95% of the model's single runs: how far a log may lie from it by luck."""
    calculator: float | None


class Holdout(Record):
    """`goodput` in the JSON of a fit."""

    whole_log: Goodputs
    second_half: Goodputs | None
    """Judged on the second half, with the model and the calculator fitted on the first."""


def compare_goodput(written: Scenario, fleet: Fleet, choice: Choice) -> Holdout:
    """Simulate the log and the model. `written` is the scenario that `choice` was written into."""
    # A replay keeps neighbours together where the model does, or a local tier would differ.
    block = min(choice.blocks, default=None)
    whole = _side_by_side(written, choice.kind, fleet, fleet, block)
    first, second = fleet.halves()
    if not first.faults or not second.faults:
        return Holdout(whole_log=whole, second_half=None)
    early = choose(first)
    cluster, failures = early.on(written.cluster, fleet.nodes)
    aged = [
        replace(failure, arrivals=replace(source, age=source.age + first.log.length))
        for failure in failures
        if isinstance(source := failure.arrivals, Renewal)
    ]
    forecast = _with_sources(replace(written, cluster=cluster), aged)
    later = _side_by_side(forecast, early.kind, first, second, block)
    return Holdout(whole_log=whole, second_half=later)


def misses(holdout: Holdout) -> list[str]:
    """A warning if the replay of the whole log is beyond the model's runs, and else none."""
    case = holdout.whole_log
    replay, fitted = case.replay.value, case.fitted.value
    low, high = case.fitted_runs or (fitted, fitted)
    if low <= replay <= high or abs(fitted - replay) < _NOTABLE_MISS:
        return []
    return [
        f"the model misses the log's goodput: it gives {fitted:.1%}, and a replay {replay:.1%};"
        " replay the log as well, with a source that has `log`"
    ]


def _side_by_side(
    fitted: Scenario, kind: str, known: Fleet, judged: Fleet, block: Block | None
) -> Goodputs:
    length = judged.log.length
    horizon = length // DAY * DAY if length > 100 * DAY else length
    # Each job meets the whole log, at intervals that stay the same when the faults are swapped.
    fixed = with_intervals_fixed(fitted).jobs
    jobs = tuple(replace(job, work=None, start=0.0, deadline=None) for job in fixed)
    fitted = replace(fitted, jobs=jobs, run=replace(fitted.run, horizon=horizon))
    nodes = fitted.cluster.nodes_with_spares
    replay = Replay(judged.log, judged.nodes, 0.0 if nodes <= judged.nodes else "random")
    replay = replace(replay, positions=positions(judged, block) if block else None)
    # Faults at one instant stop a job once, and the calculator is given the benefit of that.
    plain = Failure("faults", "node", Renewal(known.node_seconds / known.distinct_times))

    expected = judged.faults * max(nodes / judged.nodes, 1)
    replications = min(math.ceil(_FAULTS_A_FIGURE / expected), _MOST_REPLICATIONS)
    goodput, runs = _simulated(fitted, replications)
    replayed = replace(fitted, failures=(Failure("log", "node", replay),))
    return Goodputs(
        horizon_s=horizon,
        model=kind,
        replay=_simulated(replayed, replications)[0],
        fitted=goodput,
        fitted_runs=runs,
        calculator=_calculated(_with_sources(fitted, [plain])),
    )


def _with_sources(scenario: Scenario, failures: list[Failure]) -> Scenario:
    """The scenario with other sources, which take the repair of its own."""
    repair = scenario.failures[0].repair
    named = sorted(failures, key=lambda failure: failure.name)
    return replace(scenario, failures=tuple(replace(each, repair=repair) for each in named))


def _simulated(scenario: Scenario, replications: int) -> tuple[Measurement, list[float] | None]:
    """The goodput of all jobs, weighted by their nodes, and the middle 95% of single runs."""
    random = is_random(scenario)
    (ledgers,) = replicate([scenario], range(replications if random else 1))
    weights = np.array([job.nodes for job in scenario.jobs], dtype=np.float64)
    productive, wall = ledgers["productive"] @ weights, ledgers["wall"] @ weights
    if not random:
        exact = float(productive[0] / wall[0])
        return measurement(exact, exact, exact), None
    goodput = estimates.ratio(productive, wall)
    runs = np.quantile(productive / wall, [0.025, 0.975]).tolist()
    return (
        measurement(goodput.mean, goodput.low, goodput.high),
        runs if replications >= _FEWEST_FOR_A_RANGE else None,
    )


def _calculated(scenario: Scenario) -> float | None:
    """The exact formula where it holds, and Daly's elsewhere."""
    total = 0.0
    for job in scenario.jobs:
        forms = analytic.closed_forms(scenario, job)
        if (goodput := forms.daly if forms.exact is None else forms.exact) is None:
            return None
        total += goodput * job.nodes
    return total / sum(job.nodes for job in scenario.jobs)
