"""`optimize`: the best checkpoint interval, and what the usual rules lose beside it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcluster.analytic.features import is_random
from simcluster.decide import tuning
from simcluster.decide.candidates import (
    AS_WRITTEN,
    BEST,
    Request,
    for_every_job,
    for_every_tier,
    hindsight_notes,
    tuned_settings,
    with_policies,
)
from simcluster.decide.contests import stored_outcomes
from simcluster.decide.findings import Settings
from simcluster.decide.savings import savings, training_rows
from simcluster.decide.search_findings import (
    BestInterval,
    IntervalPoint,
    JobIntervalCurve,
    OtherInterval,
    TierInterval,
)
from simcluster.decide.trials import Trials
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.loading import override
from simcluster.store.result import StoredResult
from simcluster.store.summary import TrainingRow
from simcluster.study.preparation import prepare_study

_CURVE_POINTS, _EXACT_CURVE_POINTS = 13, 300
_NEVER = (
    "Never checkpointing wins against the faults that the search met. A rarer one would cost the "
    "whole run, so prefer a long interval from the range that is as good."
)


def best_interval(scenario: Scenario, request: Request) -> tuple[StoredResult, BestInterval]:
    """Tune every job, and run the result beside the file's interval, Young's and Daly's."""
    _require_a_choice(scenario)
    guess = tuning.at_first_guess(scenario)
    trials = Trials.sized_for(guess, tuning.THOROUGH, request.execution)
    tuned = tuning.tune(scenario, trials, reach=2)
    policies = {AS_WRITTEN: {}, BEST: tuned_settings(scenario, tuned), **dict(_rules(scenario))}
    searches = [_around_best(tuned, index, trials) for index in range(len(tuned.jobs))]
    result = request.run(with_policies(scenario, policies), "optimize", {AS_WRITTEN, BEST})
    samples = list(stored_outcomes(result))
    rows = list(map(training_rows, result.record.rows_by_variant()))
    jobs = list(map(_job_findings, rows[1], searches))
    largest = max(range(len(jobs)), key=lambda index: rows[1][index].gpus)
    others = [
        OtherInterval(
            policy=name,
            interval_s=own[largest].interval_s,
            local_interval_s=own[largest].local_interval_s,
            goodput=sample.estimate(),
            loses=samples[1].minus(sample),
            **dict(savings(rows[1], own)),
        )
        for name, sample, own in zip(policies, samples, rows, strict=True)
        if name != BEST
    ]
    result.amend({"notes": [*result.record.notes, *_notes(scenario, jobs)]})
    return result, BestInterval(
        **jobs[largest].model_dump(exclude={"goodput", "curve"}),
        goodput=samples[1].estimate(),
        question="interval",
        settings=policies[BEST],
        others=others,
        jobs=jobs,
        search_replications=trials.count,
    )


def _notes(scenario: Scenario, jobs: list[JobIntervalCurve]) -> Iterator[str]:
    yield from hindsight_notes(scenario)
    if scenario.failures and any(job.interval_s is None for job in jobs):
        yield _NEVER
    # Rare and costly events, such as a restart from zero, can leave the search's curve noisy.
    near = [
        point.difference.half_width
        for job in jobs
        for point in job.curve
        if job.interval_s and 1 / 1.5 < point.interval_s / job.interval_s < 1.5
    ]
    if (noise := max(near, default=0)) > tuning.FLAT:
        yield (
            f"Near the best, the search knew goodput only to ±{100 * noise:.2f} points, so the "
            "interval and its range are rough. More replications would sharpen them."
        )


def _require_a_choice(scenario: Scenario) -> None:
    if scenario.serving:
        cause = "a serving scenario has no checkpoint interval"
        example = f"{argument('key', 'serving.repair')} {argument('target', '99.99%')}"
        hint = f"give a key and a target, as in {example}"
        raise InputError(Problem(cause, hint, "serving"))
    if not any(tuning.parameters(scenario)):
        cause = "a checkpoint costs nothing here, so the shorter the interval the better"
        hint = "give the checkpoint a stall, a write_time or a size"
        raise InputError(Problem(cause, hint, "checkpoint"))


def _rules(scenario: Scenario) -> Iterator[tuple[str, Settings]]:
    """Young's and Daly's intervals as people use them, on a fixed schedule, where they exist."""
    checkpoints = [job.checkpoint for job in scenario.jobs]
    for rule in ("young", "daly"):
        keys = {"interval": rule}
        if any(checkpoint.schedule.kind != "fixed" for checkpoint in checkpoints):
            keys["schedule"] = "fixed"
        settings = for_every_job(scenario, keys) | for_every_tier(scenario, rule)
        try:
            prepare_study(override(scenario, settings))
        except InputError:
            continue
        yield rule, settings


class _Search(NamedTuple):
    """What the search found around one job's best settings."""

    shape: float | None
    flat: list[list[float | None] | None]
    """The flat range of each local tier, and then of the durable one."""
    curve: list[IntervalPoint]


def _around_best(tuned: Scenario, index: int, trials: Trials) -> _Search:
    checkpoint = tuned.jobs[index].checkpoint
    local = (tuning.local_parameter(tuned, index, n) for n in range(len(checkpoint.tiers)))
    flat: list[list[float | None] | None] = []
    curve: list[IntervalPoint] = []
    for parameter in (*local, tuning.interval_parameter(tuned, index)):
        if parameter is None:
            flat.append(None)
            continue
        best = tuning.value_of(tuned, parameter)
        ends = tuning.flat_intervals(parameter, best, trials)
        flat.append([None if end == math.inf else end for end in ends])
        if parameter.setting == "interval":
            curve = _curve(parameter, best, ends, trials, is_random(tuned))
    schedule = checkpoint.schedule
    return _Search(schedule.shape if schedule.kind == "lazy" else None, flat, curve)


def _job_findings(row: TrainingRow, search: _Search) -> JobIntervalCurve:
    """The row gives the job's name, intervals, schedule and goodput."""
    *local, durable = search.flat
    tiers = {
        name: TierInterval(**dict(tier), flat_range_s=flat)
        for (name, tier), flat in zip(row.tiers.items(), local, strict=False)
    }
    return JobIntervalCurve(
        **row.model_dump(exclude={"tiers", "goodput"}),
        goodput=row.goodput,
        tiers=tiers,
        shape=search.shape,
        flat_range_s=durable,
        local_flat_range_s=local[0] if local else None,
        curve=search.curve,
    )


def _curve(
    parameter: tuning.Parameter,
    best: float,
    flat: tuple[float, float],
    trials: Trials,
    random: bool,
) -> list[IntervalPoint]:
    """The job's goodput around its flat range, less that at the best, in the search's trials."""
    curve = parameter.curve(trials, own=True)
    (top,) = curve.measure([best])
    low, high = min(flat[0], parameter.high) / 3, min(3 * flat[1], parameter.high)
    spread = np.geomspace(low, high, _CURVE_POINTS if random else _EXACT_CURVE_POINTS).tolist()
    return [
        IntervalPoint(interval_s=value, difference=curve.tried[value].minus(top))
        for value in curve.visit(spread if best == math.inf else [*spread, best])
    ]
