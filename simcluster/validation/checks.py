"""What the checks of `simcluster validate` share: their scenarios, and the statistical test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from simcluster.ledger import Ledgers
from simcluster.record import Record
from simcluster.scenario.model import (
    Checkpoint,
    Cluster,
    Delay,
    Failure,
    Job,
    Recovery,
    Renewal,
    Run,
    Scenario,
)
from simcluster.stats.estimates import Estimate, certain, ratio
from simcluster.study.execution import Execution
from simcluster.study.runner import simulate

CLUSTER = Cluster(nodes=2048)

FALSE_ALARM = 0.001
"""An upper bound on the chance that a correct simulator fails at least one check."""


@dataclass(frozen=True)
class Setup:
    """The sample size, seed and workers of all the checks."""

    replications: int
    seed: int
    execution: Execution

    def case(
        self,
        failure: Failure,
        checkpoint: Checkpoint,
        recovery: Recovery,
        horizon: float,
        **job: Any,
    ) -> Scenario:
        """Return a scenario of one job on the whole cluster, with one source of faults."""
        whole = Job("job", 0, CLUSTER.nodes, checkpoint, recovery, **job)
        run = Run(horizon, self.replications, self.seed, traces=0)
        return Scenario("validate", CLUSTER, run, (whole,), (failure,))

    def simulate(self, *cases: Scenario, times: int = 1) -> list[Ledgers]:
        """Return the ledgers of each scenario, with `times` the usual number of replications."""
        return simulate(cases, range(times * self.replications), self.execution)


def faults(mtbf: float, scope: str = "gpu", name: str = "faults", **arrivals: Any) -> Failure:
    """Return a failure source that gives the whole cluster this MTBF, in seconds."""
    return Failure(name, scope, Renewal(mtbf * CLUSTER.parts(scope), **arrivals))


def restart(seconds: float, detection: float = 0.0) -> Recovery:
    """Return a recovery with a fixed restart time and detection time, in seconds."""
    return Recovery(detection=Delay(detection), restart=Delay(seconds))


class Check(Record):
    """A simulated figure, its expected value and whether they agree: a row of checks.csv."""

    name: str
    group: str
    expected: float
    simulated: float
    standard_error: float
    tolerance: float
    agrees: bool


def mean(values: np.ndarray) -> Estimate:
    """Return the mean over replications, with its 95% confidence interval."""
    return ratio(values, np.ones(len(values)))


def compare(
    group: str, name: str, expected: float, simulated: Estimate | float, allowance: float = 0.0
) -> Check:
    """Return a check of a figure against its expected value, before `judge` allows for noise.

    Args:
        allowance: How far the two may differ without noise: by a run's start and end, or rounding.
    """
    estimate = simulated if isinstance(simulated, Estimate) else certain(simulated)
    return Check(
        name=f"{group}: {name}",
        group=group,
        expected=expected,
        simulated=estimate.mean,
        standard_error=estimate.standard_error or 0.0,
        tolerance=allowance,
        agrees=bool(abs(estimate.mean - expected) <= allowance),
    )


def standard_errors_allowed(checks: Sequence[Check], replications: int) -> float:
    """Return how many standard errors each check may be off by, to keep to `FALSE_ALARM`.

    This is Bonferroni's bound, which holds although the checks share timelines.
    """
    noisy = sum(check.standard_error > 0 for check in checks)
    return float(-stdtrit(replications - 1, FALSE_ALARM / (2 * max(noisy, 1))))


def judge(check: Check, standard_errors: float) -> Check:
    """Return a check with so many standard errors added to its tolerance, and its final verdict."""
    tolerance = check.tolerance + standard_errors * check.standard_error
    agrees = abs(check.simulated - check.expected) <= tolerance
    return check.model_copy(update={"tolerance": tolerance, "agrees": agrees})
