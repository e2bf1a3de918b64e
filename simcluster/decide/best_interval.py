"""`optimize` with no key: the best checkpoint interval, and what other intervals lose beside it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from simcluster.decide import tuning
from simcluster.decide.candidates import (
    AS_WRITTEN,
    BEST,
    for_every_job,
    for_every_tier,
    runnable,
    tuned_settings,
    with_policies,
)
from simcluster.decide.contests import choice_of, stored_outcomes
from simcluster.decide.findings import Settings
from simcluster.decide.ranking import rank
from simcluster.decide.request import Request
from simcluster.decide.savings import savings, training_rows
from simcluster.decide.search_findings import (
    TOLERANCES,
    BestInterval,
    JobInterval,
    OtherInterval,
    TierInterval,
)
from simcluster.decide.trainer_settings import require_fixed_steps, trainer_advice
from simcluster.decide.trainers import Trainer
from simcluster.decide.trials import THOROUGH, Trials
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.model import Scenario
from simcluster.store.result import StoredResult
from simcluster.store.summary import TrainingRow

_PLOTTED = [2 ** (step / 3) for step in range(-6, 7)]
"""The multiples of the best interval that are always simulated, for the plot."""
_NEVER = (
    "Never checkpointing was best against the faults that the search drew. A rarer fault would "
    "cost the whole run, so prefer a long interval from the range that is as good."
)
_ROUGH = (
    "The best interval and the range around it are rough, because the search's sampling noise is "
    "larger than the differences between nearby intervals. More replications would sharpen both."
)


def best_interval(
    scenario: Scenario, request: Request, trainer: Trainer | None
) -> tuple[StoredResult, BestInterval]:
    """Find each job's best checkpoint interval, and compare it with the usual ones."""
    objective = request.objective
    objective.validate([scenario])
    _require_a_choice(scenario)
    if trainer:
        require_fixed_steps(scenario)
    trials = Trials(tuning.at_first_guess(scenario), THOROUGH, request.execution, objective)
    tuned = tuning.tune(scenario, trials, reach=2)
    # One number at a time can miss a good combination, which the file may hold.
    if trials.prefers(scenario, tuned):
        tuned = scenario
    policies = {AS_WRITTEN: {}, BEST: tuned_settings(scenario, tuned), **dict(_rules(scenario))}
    result = request.run(with_policies(scenario, policies), "optimize", {AS_WRITTEN, BEST})
    outcomes = list(stored_outcomes(result))
    rows = list(map(training_rows, result.record.rows_by_variant()))
    jobs = [_job_findings(row, tuned, index, trials, trainer) for index, row in enumerate(rows[1])]
    largest = max(range(len(jobs)), key=lambda index: rows[1][index].task.gpus)
    others = [
        OtherInterval(
            policy=other.name,
            interval_s=own[largest].interval_s,
            local_interval_s=own[largest].local_interval_s,
            goodput=other.estimate(),
            loses=outcomes[1].minus(other),
            **dict(savings(rows[1], own)),
        )
        for other, own in zip(outcomes, rows, strict=True)
        if other.name != BEST
    ]
    tolerance = TOLERANCES[objective.by] * objective.scores([outcomes[1]])[0].scale
    result.amend({"notes": [*result.record.notes, *_notes(scenario, jobs, tolerance)]})
    found = BestInterval(
        **jobs[largest].model_dump(exclude={"goodput", "curve"}),
        goodput=outcomes[1].estimate(),
        question="interval",
        by=objective.by,
        settings=policies[BEST],
        others=others,
        jobs=jobs,
        search_replications=trials.count,
    )
    if not objective.is_default:
        found = found.model_copy(update={"choice": choice_of(rank(outcomes, objective))})
    return result, found


def _notes(scenario: Scenario, jobs: list[JobInterval], tolerance: float) -> Iterator[str]:
    yield from tuning.hindsight_notes(scenario)
    if scenario.failures and any(job.interval_s is None for job in jobs):
        yield _NEVER
    # Rare and costly events, such as a restart from zero, can leave the search's curve noisy.
    if any(
        point.difference.half_width > tolerance
        for job in jobs
        for point in job.curve
        if job.interval_s and 1 / 1.5 < point.interval_s / job.interval_s < 1.5
    ):
        yield _ROUGH


def _require_a_choice(scenario: Scenario) -> None:
    if scenario.serving:
        cause = "a serving scenario has no checkpoint interval"
        example = f"{argument('key', 'serving.repair')} {argument('target', '99.99%')}"
        raise InputError(Problem(cause, f"give a key and a target, as in {example}", "serving"))
    if not tuning.is_tunable(scenario):
        cause = "a checkpoint costs nothing here, so the shorter the interval the better"
        hint = "give the checkpoint a stall, a write_time or a size"
        raise InputError(Problem(cause, hint, "checkpoint"))


def _rules(scenario: Scenario) -> Iterator[tuple[str, Settings]]:
    """Yield the settings for Young's and Daly's intervals on a fixed schedule, if they can run."""
    fixed = all(job.checkpoint.schedule.kind == "fixed" for job in scenario.jobs)
    for rule in ("young", "daly"):
        keys = {"interval": rule} if fixed else {"interval": rule, "schedule": "fixed"}
        settings = for_every_job(scenario, keys) | for_every_tier(scenario, rule)
        if runnable(scenario, settings):
            yield rule, settings


def _job_findings(
    row: TrainingRow, tuned: Scenario, index: int, trials: Trials, trainer: Trainer | None
) -> JobInterval:
    """Return one job's best intervals, the near-optimal range of each, and the points to plot."""
    checkpoint = tuned.jobs[index].checkpoint
    tiers = (tuning.local_variable(tuned, index, n) for n in range(len(checkpoint.local)))
    ranges: list[list[float | None] | None] = []
    points: list[Any] = []
    for variable in (*tiers, main := tuning.interval_variable(tuned, index)):
        if variable is None:
            ranges.append(None)
            continue
        best = variable.value_in(tuned)
        curve = tuning.job_curve(replace(variable, start=best), trials)
        curve.visit(curve.start * factor for factor in _PLOTTED if variable is main)
        low, high = curve.flat_range(best)
        endless = variable.may_be_never and high >= curve.nearest(variable.high)
        ranges.append([low, None if endless else high])
        if variable is main:
            curve.add({best: tuned})
            top, shown = curve.scores[best], [v for v in curve.values if low / 4 <= v < 4 * high]
            points = [{"interval_s": v, "difference": curve.scores[v].minus(top)} for v in shown]
    *local, durable = ranges
    return JobInterval(
        **row.model_dump(exclude={"tiers", "goodput"}),
        goodput=row.goodput,
        tiers={
            name: TierInterval(**dict(tier), flat_range_s=flat)
            for (name, tier), flat in zip(row.tiers.items(), local, strict=False)
        },
        shape=checkpoint.schedule.shape if checkpoint.schedule.kind == "lazy" else None,
        flat_range_s=durable,
        local_flat_range_s=local[0] if local else None,
        curve=points,
        trainer=trainer_advice(trainer, tuned, index, trials, durable) if trainer else None,
    )
