"""`simcluster validate FILE`: why the calculator's goodput differs from the simulated one.

A waterfall starts from the calculator's goodput and adds the scenario's features one at a time.
"""

import math
from itertools import pairwise
from typing import Any

from simcluster.analytic.features import FeatureStep, stages
from simcluster.analytic.forms import closed_forms
from simcluster.errors import InputError, Problem, argument
from simcluster.record import Record
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.model import Job, Scenario
from simcluster.scenario.parsing.document import Variant
from simcluster.scenario.parsing.loading import variants
from simcluster.stats.estimates import Estimate
from simcluster.stats.outcomes import Outcomes
from simcluster.study.execution import Execution
from simcluster.study.provenance import key_of, provenance
from simcluster.units import quoted
from simcluster.validation.regret import Regret, calculator_goodput, mean_wall, regret, sample


class Step(Record):
    """The change in goodput from adding one of the scenario's features to the ideal case."""

    assumption: str
    cause: str
    change: float
    half_width: float | None
    """Half the width of the change's 95% confidence interval."""
    goodput: float
    """After this step."""


class JobWaterfall(Record):
    """For one job and policy: the steps from the calculator's goodput to the simulated one."""

    job: str
    policy: str | None
    interval_s: float | None
    """The scenario's own, at which both goodputs are taken. Null is `never`."""
    calculator: float
    waterfall: list[Step]
    simulated: Estimate
    error: float
    """The calculator's goodput less the simulated one."""
    regret: Regret | None
    """Null where the calculator has no interval to offer: no faults, or checkpoints for free."""
    one_run: list[float] | None = None
    """With uncertain inputs: the goodputs that 5% and 95% of the runs fall below."""
    advice: str = ""
    """One sentence, which `report.waterfall.with_advice` fills in."""
    agrees: bool | None
    """Whether the simulator meets the formula at the first step, where no assumption is broken."""


class Waterfalls(Record):
    """The contents of validation.json when `validate` is given a scenario."""

    name: str
    point: dict[str, Any]
    agrees: bool
    results: list[JobWaterfall]
    """By policy, then job."""
    provenance: dict[str, Any]


def first_point(scenario: Scenario, policy: str | None) -> list[Variant]:
    """Return the variants at the sweep's first point, for one policy or for all.

    Raise `InputError` for an unknown policy or a serving scenario.
    """
    every = variants(scenario)
    first = every[: len({variant.policy for variant in every})]
    chosen = [variant for variant in first if policy in (None, variant.policy)]
    if not chosen:
        names = ", ".join(quoted(variant.policy) for variant in first if variant.policy)
        hint = f"use one of {names}" if names else "this scenario has no policies"
        raise InputError(Problem(f"there is no policy {quoted(policy)}", hint, argument("policy")))
    if chosen[0].scenario.serving:
        cause = "this is a serving scenario, and `validate` explains the goodput of training"
        raise InputError(Problem(cause, "`simcluster run` compares it with the k-of-n formula"))
    return chosen


def waterfall_provenance(chosen: list[Variant]) -> dict[str, Any]:
    """Return the versions, keys, seed and size that decide these variants' waterfalls."""
    scenarios = [variant.scenario for variant in chosen]
    return {
        **provenance(scenarios, "validate").model_dump(),
        "name": scenarios[0].name,
        "policies": [variant.policy for variant in chosen],
        "keys": [key_of(scenario) for scenario in scenarios],
        "seed": scenarios[0].run.seed,
        "replications": scenarios[0].run.replications,
    }


def explain(chosen: list[Variant], execution: Execution) -> Waterfalls:
    """Simulate every job of these variants, and return its waterfall and its regret."""
    jobs = [_explain_job(each, job, execution) for each in chosen for job in each.scenario.jobs]
    return Waterfalls(
        name=chosen[0].scenario.name,
        point=dict(chosen[0].point),
        agrees=all(job.agrees is not False for job in jobs),
        results=jobs,
        provenance=waterfall_provenance(chosen),
    )


def _explain_job(variant: Variant, job: Job, execution: Execution) -> JobWaterfall:
    scenario = variant.scenario
    path = stages(scenario, job)
    drawn = [sample(stage.scenario, job, execution) for stage in path]
    calculator, simulated = calculator_goodput(scenario, job), drawn[-1].estimate()
    chosen = intervals(scenario, job)
    interval = chosen.durable if chosen.durable < math.inf else chosen.first
    return JobWaterfall(
        job=job.name,
        policy=variant.policy,
        interval_s=interval if interval < math.inf else None,
        calculator=calculator,
        waterfall=_waterfall(calculator, path, drawn),
        simulated=simulated,
        error=calculator - simulated.mean,
        regret=regret(scenario, job, execution),
        one_run=list(map(drawn[-1].quantile, (0.05, 0.95))) if scenario.uncertain else None,
        agrees=_verdict(path[0].scenario, drawn[0]),
    )


def _waterfall(calculator: float, path: list[FeatureStep], drawn: list[Outcomes]) -> list[Step]:
    """Return the steps between successive goodputs, which add up to the whole gap."""
    goodputs = [calculator, *(each.estimate().mean for each in drawn)]
    noise = [drawn[0].estimate(), *(after.minus(before) for before, after in pairwise(drawn))]
    return [
        Step(
            assumption=stage.name,
            cause=stage.label,
            change=after - before,
            half_width=None if paired.high is None else paired.high - paired.mean,
            goodput=after,
        )
        for stage, (before, after), paired in zip(path, pairwise(goodputs), noise, strict=True)
    ]


def _verdict(ideal: Scenario, drawn: Outcomes) -> bool | None:
    goodput, forms = drawn.estimate(), closed_forms(ideal, ideal.jobs[0])
    wall, count = mean_wall(drawn, ideal, ideal.jobs[0]), len(drawn)
    return forms.judge(goodput.mean, goodput.standard_error, wall, count).agrees
