"""Checks a fit by the goodput of the replayed log, of the fitted model and of the closed form.

They are compared on the whole log, and on its second half with that half held out of the fit.
"""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from simcluster.analytic.features import is_random
from simcluster.analytic.forms import closed_forms
from simcluster.errors import InputError, Problem
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.model_choice import choose
from simcluster.fit.neighbours import NodeBlock, positions
from simcluster.fit.uncertainty import JsonEstimate
from simcluster.logs.reader import for_replay
from simcluster.record import Record
from simcluster.scenario.derived.intervals import with_intervals_fixed
from simcluster.scenario.model import Failure, Renewal, Replay, Scenario
from simcluster.stats import estimates
from simcluster.stats.estimates import Estimate
from simcluster.study.replicate import replicate
from simcluster.units import DAY

_MOST_REPLICATIONS = 1000
_FAULTS_A_FIGURE = 600_000
"""How many faults to simulate for one goodput, which is enough for 0.01 of a percentage point."""
_FEWEST_FOR_A_RANGE = 100
_NOTABLE_MISS = 0.005


class Goodputs(Record):
    """The goodput of the replayed log, of the model and of the closed form, over one period."""

    replay: JsonEstimate
    fitted: JsonEstimate
    fitted_runs: list[float] | None
    """The middle 95% of the model's single runs, within which a log should lie."""
    calculator: float | None

    @property
    def agrees(self) -> bool:
        """Whether the replay lies within the model's runs, or within half a point of its mean."""
        replay, fitted = self.replay.mean, self.fitted.mean
        low, high = self.fitted_runs or (fitted, fitted)
        return low <= replay <= high or abs(fitted - replay) < _NOTABLE_MISS


class Holdout(Record):
    """The check of a model's goodput against the log's, which is `goodput` in the JSON of a fit."""

    nodes: int = Field(exclude=True)
    """The size of the simulated cluster."""
    whole_log: Goodputs
    second_half: Goodputs | None
    """The goodputs in the log's second half, with model and closed form fitted to the first."""


def compare_goodput(written: Scenario, analysis: LogAnalysis) -> Holdout:
    """Simulate the log and the model. `written` is the scenario with the whole log's model."""
    if written.serving:
        raise InputError(Problem("the base scenario has no training job", ""))
    fleet, written, later = analysis.fleet, replace(written, uncertain=None), None
    # A replay keeps neighbours together where the model does, or a local tier would differ.
    block = min(analysis.choice.blocks, default=None)
    whole = _side_by_side(written, fleet, fleet, block)
    first, second = fleet.halves()
    if first.faults and second.faults:
        cluster, failures = choose(first).on(written.cluster, fleet.nodes)
        aged = [
            replace(failure, arrivals=replace(source, age=source.age + first.log.length))
            for failure in failures
            if isinstance(source := failure.arrivals, Renewal)
        ]
        forecast = _with_sources(replace(written, cluster=cluster), aged)
        later = _side_by_side(forecast, first, second, block)
    return Holdout(nodes=written.cluster.nodes, whole_log=whole, second_half=later)


def _side_by_side(
    fitted: Scenario, known: LoggedFleet, judged: LoggedFleet, block: NodeBlock | None
) -> Goodputs:
    length = judged.log.length
    horizon = length // DAY * DAY if length > 100 * DAY else length
    # Each job meets the whole log, at intervals that stay the same when the faults are swapped.
    fixed = with_intervals_fixed(fitted).jobs
    jobs = tuple(replace(job, work=None, start=0.0, deadline=None) for job in fixed)
    fitted = replace(fitted, jobs=jobs, run=replace(fitted.run, horizon=horizon))
    nodes = fitted.cluster.nodes_with_spares
    log = for_replay(judged.log, judged.nodes)
    replay = Replay(log, judged.nodes, 0.0 if nodes <= judged.nodes else "random")
    replay = replace(replay, positions=positions(judged, block) if block else None)
    # Faults at one instant stop a job once, and the calculator is given the benefit of that.
    stops = known.faults if known.has_coarse_clock else known.distinct_times
    plain = Failure("faults", "node", Renewal(known.node_seconds / stops))

    expected = judged.faults * max(nodes / judged.nodes, 1)
    replications = min(math.ceil(_FAULTS_A_FIGURE / expected), _MOST_REPLICATIONS)
    goodput, runs = _simulated(fitted, replications)
    # A log without repair times is given the model's, or its replay would need no spares.
    repair = fitted.failures[0].repair if np.isnan(judged.log.repairs).all() else None
    replayed = replace(fitted, failures=(Failure("log", "node", replay, repair=repair),))
    return Goodputs(
        replay=_simulated(replayed, replications)[0],
        fitted=goodput,
        fitted_runs=runs,
        calculator=_calculated(_with_sources(fitted, [plain])),
    )


def _with_sources(scenario: Scenario, failures: list[Failure]) -> Scenario:
    """Return the scenario with other failure sources, which keep its repair time."""
    repair = scenario.failures[0].repair
    named = sorted(failures, key=lambda failure: failure.name)
    return replace(scenario, failures=tuple(replace(each, repair=repair) for each in named))


def _simulated(scenario: Scenario, replications: int) -> tuple[Estimate, list[float] | None]:
    """Return the goodput of all jobs, weighted by nodes, and the middle 95% of single runs."""
    random = is_random(scenario)
    (ledgers,) = replicate([scenario], range(replications if random else 1))
    weights = np.array([job.nodes for job in scenario.jobs], dtype=np.float64)
    productive, wall = ledgers["productive"] @ weights, ledgers["wall"] @ weights
    if not random:
        return estimates.certain(float(productive[0] / wall[0])), None
    goodput = estimates.ratio(productive, wall)
    runs = np.quantile(productive / wall, [0.025, 0.975]).tolist()
    return goodput, runs if replications >= _FEWEST_FOR_A_RANGE else None


def _calculated(scenario: Scenario) -> float | None:
    """Return the closed-form goodput: exact where that formula holds, and Daly's elsewhere."""
    total = 0.0
    for job in scenario.jobs:
        forms = closed_forms(scenario, job)
        if (goodput := forms.daly if forms.exact is None else forms.exact) is None:
            return None
        total += goodput * job.nodes
    return total / sum(job.nodes for job in scenario.jobs)
