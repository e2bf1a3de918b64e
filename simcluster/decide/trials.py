"""Simulate the candidates of a search, and store nothing.

A search has replications of its own, which no study reports, so its choice flatters no figure.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from simcluster import analytic
from simcluster.analytic.features import Shortcut, allowed_shortcuts, is_random
from simcluster.ledger import NS, Ledgers
from simcluster.scenario.model import Job, Scenario, limits
from simcluster.scenario.model.sets import SETS
from simcluster.stats.outcomes import Outcomes, Task
from simcluster.study.bills import bills
from simcluster.study.execution import Execution
from simcluster.study.rare_losses import rare_losses
from simcluster.study.runner import simulate
from simcluster.study.sets import Columns, serve
from simcluster.timeline import Sampler

FIRST_REPLICATION = limits.REPLICATIONS
"""A study's replications are numbered below this."""

_FEWEST, _USUAL, _MOST = 16, 1000, 20_000
_CHECKPOINTS_TO_A_FAULT = 2
"""About how many checkpoints the kernel steps through in the time that one fault takes it."""


class Trials:
    """Runs every candidate on the same replications, and none of them twice."""

    def __init__(self, count: int, execution: Execution) -> None:
        self.count = count
        self._execution = execution
        self._replications = range(FIRST_REPLICATION, FIRST_REPLICATION + count)
        self._samples: dict[Scenario, Outcomes] = {}

    @classmethod
    def sized_for(cls, scenario: Scenario, events: float, execution: Execution) -> Trials:
        """With enough replications to see about so many events, and more in a large study."""
        if not is_random(scenario):
            return cls(1, execution)
        asked = max(scenario.run.replications, _USUAL)
        count = int(events * (asked / _USUAL) ** 0.5 / (effort(scenario) + 1))
        count = max(_FEWEST, min(count, 4 * asked, _MOST))
        return cls(-(-count // SETS) * SETS if scenario.uncertain else count, execution)

    def __call__(self, candidates: Iterable[Scenario]) -> list[Outcomes]:
        """A sample of each candidate."""
        scenarios = [replace(scenario, document=None) for scenario in candidates]
        new = [each for each in dict.fromkeys(scenarios) if each not in self._samples]
        found = simulated(new, self._replications, self._execution)
        self._samples.update(zip(new, found, strict=True))
        return [self._samples[scenario] for scenario in scenarios]


def simulated(
    scenarios: Sequence[Scenario], replications: range, execution: Execution
) -> list[Outcomes]:
    """Return the outcomes of each scenario. The engines are equal, so the kernel is always used."""
    if scenarios and scenarios[0].serving:
        return list(map(_served, scenarios, serve(scenarios, replications)))
    ledgers = simulate(scenarios, replications, replace(execution, engine="kernel"))
    return [_trained(*each, replications) for each in zip(scenarios, ledgers, strict=True)]


def _served(scenario: Scenario, measured: Columns) -> Outcomes:
    times = {"productive_s": measured["available_s"], "wall_s": measured["wall_s"]}
    columns = {name: column[:, None] for name, column in times.items()}
    return Outcomes(columns, [Task()], is_random(scenario), (), bool(scenario.uncertain))


def _trained(scenario: Scenario, ledger: Ledgers, replications: range) -> Outcomes:
    columns = {f"{name}_s": ledger[name] / NS for name in ("productive", "wall", "unbilled")}
    columns["finished"] = ledger["finished"].astype(float)
    columns |= bills(scenario, replications, columns)
    cluster = scenario.cluster
    tasks = [
        Task(job.nodes * cluster.gpus_per_node, job.work, job.tokens_a_second(cluster))
        for job in scenario.jobs
    ]
    losses, uncertain = rare_losses(scenario), bool(scenario.uncertain)
    return Outcomes(columns, tasks, is_random(scenario), losses, uncertain)


def effort(scenario: Scenario) -> float:
    """About how many events one replication has.

    Searches are sized by this count and not by a clock, so that they give the same answer again.
    """
    end = analytic.expected_end(scenario)
    checkpoints = sum((end - job.start) / _stepped_interval(scenario, job) for job in scenario.jobs)
    return Sampler(scenario, end).expected_events + checkpoints / _CHECKPOINTS_TO_A_FAULT


def _stepped_interval(scenario: Scenario, job: Job) -> float:
    """The work between the checkpoints that the kernel takes one by one."""
    checkpoint, chosen = job.checkpoint, analytic.intervals(scenario, job)
    if checkpoint.local and checkpoint.schedule.kind != "fixed":
        return chosen.first
    shares_storage = len(scenario.jobs) > 1 and checkpoint.size
    skips = Shortcut.CYCLE_SKIP in allowed_shortcuts(scenario, job) and not shares_storage
    return math.inf if skips else chosen.durable
