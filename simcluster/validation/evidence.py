"""`simcluster validate` without a scenario: run all the checks and experiments."""

from dataclasses import replace
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.record import Record
from simcluster.study.execution import Execution
from simcluster.study.provenance import provenance
from simcluster.validation import first_order, formula_checks, published_checks
from simcluster.validation.checks import Check, Setup, judge, standard_errors_allowed
from simcluster.validation.departures import EXPERIMENTS, Departure, departure

REPLICATIONS = 200
_FEWEST, _MOST = 30, 10_000

_SUITES = {
    "Presets": published_checks.presets,
    "Daly's paper": published_checks.daly_2006,
    "Sync checkpoints": formula_checks.sync_checkpoints,
    "Async checkpoints": formula_checks.async_checkpoints,
    "Fixed work": formula_checks.fixed_work,
    "The renewal formula": formula_checks.weibull_gaps,
    "Fault counts": formula_checks.fault_counts,
    "The SimPy model": formula_checks.both_engines,
}


class Evidence(Record):
    """The contents of validation.json when `validate` is given no scenario."""

    agrees: bool
    checks: list[Check]
    standard_errors: float
    """How many standard errors each check allows, given the number of checks."""
    departures: list[Departure]
    first_order_limits: list[first_order.Limit]
    provenance: dict[str, Any]


def evidence_provenance(replications: int, seed: int) -> dict[str, Any]:
    """Return the versions, seed and size of a validation. Raise `InputError` for a bad size."""
    if not _FEWEST <= replications <= _MOST:
        cause = f"the checks take from {_FEWEST} to {_MOST:,} replications"
        raise InputError(Problem(cause, f"the default is {REPLICATIONS}", argument("replications")))
    return {**provenance([], "validate").model_dump(), "seed": seed, "replications": replications}


def gather_evidence(replications: int, seed: int, execution: Execution) -> Evidence:
    """Run every check and experiment, reporting progress as each group begins."""
    made_from = evidence_provenance(replications, seed)
    setup = Setup(replications, seed, replace(execution, progress=None))
    comparisons, departures, total = list[Check](), [], len(_SUITES) + len(EXPERIMENTS)
    for done, (title, suite) in enumerate(_SUITES.items()):
        execution.tell(title, done, total)
        comparisons += suite(setup)
    for done, experiment in enumerate(EXPERIMENTS, len(_SUITES)):
        execution.tell(experiment.title, done, total)
        departures.append(departure(setup, experiment))
    allowed = standard_errors_allowed(comparisons, replications)
    checks = [judge(comparison, allowed) for comparison in comparisons]
    return Evidence(
        agrees=all(check.agrees for check in checks),
        checks=checks,
        standard_errors=allowed,
        departures=departures,
        first_order_limits=first_order.limits(),
        provenance=made_from,
    )
