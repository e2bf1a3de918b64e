"""Simulate the candidates of a search, and store nothing.

A search has replications of its own, which no study reports, so results have no selection bias.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat

from simcluster.analytic.features import Shortcut, allowed_shortcuts, is_random
from simcluster.analytic.forms import expected_end
from simcluster.decide.objective import GOODPUT, Objective
from simcluster.decide.ranking import rank
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.model import Job, Scenario, limits
from simcluster.scenario.model.hypercube import SAMPLES, SLICE
from simcluster.stats.outcomes import Outcomes, tasks_of
from simcluster.study.bills import billed_times
from simcluster.study.chunks import chunks
from simcluster.study.execution import Execution
from simcluster.study.rare_losses import rare_losses
from simcluster.study.runner import simulate
from simcluster.timeline import Sampler

FIRST_REPLICATION = limits.REPLICATIONS
"""The number of a search's first replication. Those of a stored study are all below it."""

QUICK, THOROUGH, PRECISE = 60_000, 250_000, 500_000
"""Events to simulate for each candidate, for a rough optimum, a flat range or a threshold."""

_FEWEST, _USUAL, _MOST, _FEWEST_FOR_A_CHANCE = 16, 1000, 20_000, 1024
_PILOT_RUNS, _PATIENCE = 8, 2
_CHECKPOINTS_TO_A_FAULT = 2
"""About how many checkpoints the kernel steps through in the time that one fault takes it."""


class Trials:
    """Runs every candidate on the same replications (common random numbers), and none twice.

    There are enough replications for `scenario` to have about so many `events`, and more in a large
    study. With `gives_up`, a candidate that is far too slow to finish is run for only a while.
    """

    def __init__(
        self,
        scenario: Scenario,
        events: float,
        execution: Execution,
        objective: Objective = GOODPUT,
        *,
        gives_up: bool = False,
    ) -> None:
        asked = max(scenario.run.replications, _USUAL)
        count = int(events * (asked / _USUAL) ** 0.5 / (effort(scenario) + 1))
        fewest = _FEWEST_FOR_A_CHANCE if objective.counts_runs else _FEWEST
        count = max(fewest, min(count, 4 * asked, _MOST))
        if scenario.uncertain:
            # Each slice is a Latin hypercube of its own, and half of them do for a rough optimum.
            unit = SLICE if events <= QUICK and count < SAMPLES else SAMPLES
            count = max(-(-count // unit) * unit, SAMPLES // 2)
        self.count = count if is_random(scenario) else 1
        self.execution, self.objective = execution, objective
        self._gives_up = gives_up and self.count > 1 and not scenario.serving
        self._outcomes: dict[Scenario, Outcomes] = {}

    def __call__(self, candidates: Iterable[Scenario]) -> list[Outcomes]:
        """Return the outcomes of each candidate."""
        scenarios = [replace(scenario, document=None) for scenario in candidates]
        new = [each for each in dict.fromkeys(scenarios) if each not in self._outcomes]
        found = self._simulated(list(map(self._cut_short, new)), self.count)
        self._outcomes.update(zip(new, found, strict=True))
        return [self._outcomes[scenario] for scenario in scenarios]

    def prefers(self, one: Scenario, other: Scenario) -> bool:
        """Return whether a candidate ranks above another by the objective, beyond noise."""
        ranking = rank(self([other, one]), self.objective)
        return ranking.order[0] == 1 and ranking.separates(0, 1)

    def _simulated(self, scenarios: list[Scenario], count: int) -> list[Outcomes]:
        replications = range(FIRST_REPLICATION, FIRST_REPLICATION + count)
        return simulated(scenarios, replications, self.execution)

    def _cut_short(self, case: Scenario) -> Scenario:
        """Return the scenario with an earlier horizon, if no pilot run finishes by then.

        Starved of spares, fixed work would crawl on at great cost. Where some runs do finish, the
        others are the long waits that decide the mean, so they must run to their end.
        """
        if not self._gives_up:
            return case
        due = (job.start + max([job.deadline or 0, *self.objective.times()]) for job in case.jobs)
        horizon = max(_PATIENCE * expected_end(case), *due)
        if horizon >= case.run.horizon:
            return case
        short = replace(case, run=replace(case.run, horizon=horizon))
        return case if self._simulated([short], _PILOT_RUNS)[0].finished else short


def simulated(
    scenarios: Sequence[Scenario], replications: range, execution: Execution
) -> list[Outcomes]:
    """Return the outcomes of each scenario. The engines are equal, so the kernel is always used."""
    if scenarios and scenarios[0].serving:
        measured = [chunk.columns for chunk in chunks(scenarios, replications, "kernel")]
    else:
        ledgers = simulate(scenarios, replications, replace(execution, engine="kernel"))
        measured = list(map(billed_times, scenarios, repeat(replications), ledgers))
    return [
        Outcomes(columns, tasks_of(case), is_random(case), rare_losses(case), bool(case.uncertain))
        for case, columns in zip(scenarios, measured, strict=True)
    ]


def effort(scenario: Scenario) -> float:
    """Return about how many events one replication has.

    Searches are sized by this count and not by a clock, so that they give the same answer again.
    """
    end = expected_end(scenario)
    checkpoints = sum((end - job.start) / _stepped_interval(scenario, job) for job in scenario.jobs)
    return Sampler(scenario, end).expected_events + checkpoints / _CHECKPOINTS_TO_A_FAULT


def _stepped_interval(scenario: Scenario, job: Job) -> float:
    """Return the work between the checkpoints that the kernel takes one by one."""
    checkpoint, chosen = job.checkpoint, intervals(scenario, job)
    if checkpoint.local and checkpoint.schedule.kind != "fixed":
        return chosen.first
    shares_storage = len(scenario.jobs) > 1 and checkpoint.size
    skips = Shortcut.CYCLE_SKIP in allowed_shortcuts(scenario, job) and not shares_storage
    return math.inf if skips else chosen.durable
