"""Rank the policies of a stored study at each point of its sweep. No engine is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, zip_longest
from typing import Any

import numpy as np

from simcluster.decide.findings import Choice, Comparison, Contest, CostAndTime, Pair, RankedPolicy
from simcluster.decide.objective import GOODPUT, Objective
from simcluster.decide.ranking import Ranking, rank
from simcluster.decide.savings import savings, training_rows
from simcluster.stats.estimates import Floats
from simcluster.stats.outcomes import Outcomes, Task, cost_basis, do_the_same_work
from simcluster.store.old_folders import missing_bill_columns
from simcluster.store.parquet import to_floats
from simcluster.store.result import StoredResult
from simcluster.store.schemas import BILL_COLUMNS
from simcluster.store.summary import Row, TrainingRow

_SAME_PRICE = 1.001
"""Hourly bills and paces within this ratio differ only by noise, as from nodes in repair."""
_TRAINING_COLUMNS = ("productive_s", "wall_s", "finished", *BILL_COLUMNS)


def contests(result: StoredResult) -> list[Contest]:
    """Return the ranking at each point, by the result's objective: of all jobs, then of each.

    The rankings of `compare` are stored. Those of other results are made from their replications.
    """
    if stored := result.data.get("compare"):
        return Comparison.model_validate(stored).rankings
    objective = Objective.of(result)
    return [each for each, _ in ranked(result, GOODPUT if objective.is_default else objective)]


def ranked(
    result: StoredResult, objective: Objective, every_pair: bool = False
) -> Iterator[tuple[Contest, Ranking]]:
    """Yield each contest of a result with the ranking that it records, one point at a time.

    A contest has costs and times if the user gave the objective, or the policies differ in size,
    pace or price. It has the pairs of its first policy, or `every_pair`.
    """
    variants, size = result.record.rows_by_variant(), len(result.record.policies)
    points = [variants[at : at + size] for at in range(0, len(variants), size)] if size > 1 else []
    stream = stored_outcomes(result)
    with_costs = objective.asked
    # A requirement alone is no reason to ignore cost.
    if not objective.by_given and any(map(_differ_in_terms, points)):
        with_costs, objective = True, replace(objective, asked=False)
    for point in points:
        outcomes = list(islice(stream, size))
        jobs = [[row.job for row in rows] for rows in point]
        alone = all(names == jobs[0][:1] for names in jobs)
        job, ranking = jobs[0][0] if alone else None, rank(outcomes, objective)
        yield _contest(job, point, ranking, with_costs, every_pair), ranking
        for job in () if alone else (j for j in jobs[0] if all(j in names for names in jobs)):
            at = [names.index(job) for names in jobs]
            own = list(map(Outcomes.of_job, outcomes, at))
            # Requirements are on all the jobs together, and a job may have no deadline.
            known = objective.by != "deadline" or all(each.has_deadline for each in own)
            of_job = rank(own, Objective(objective.by if known else "goodput", (), objective.asked))
            rows = [[whole[n]] for whole, n in zip(point, at, strict=True)]
            yield _contest(job, rows, of_job, objective.asked, every_pair), of_job


def _contest(
    job: str | None, rows: list[list[Row]], ranking: Ranking, with_costs: bool, every_pair: bool
) -> Contest:
    scores, baseline = ranking.scores, ranking.scores[0].goodput()

    def entry(n: int, place: int) -> RankedPolicy:
        own, training = scores[n].goodput(), training_rows(rows[n])
        alone = training[0] if len(training) == 1 else None
        return RankedPolicy(
            policy=own.name,
            rank=place,
            indistinguishable_from=ranking.names(ranking.tied_with(n)),
            variant=rows[n][0].variant,
            **headline_field(not training, own),
            difference=own.minus(baseline),
            **dict(savings(rows[n], rows[0])),
            p5=own.quantile(0.05),
            finish_time_s=alone.finish_time_s if alone else None,
            deadline_met=alone.deadline_met if alone else _chance_on_time(own),
        )

    def pair(higher: int, lower: int) -> Pair:
        return Pair(
            higher=scores[higher].name,
            lower=scores[lower].name,
            difference=scores[higher].minus(scores[lower]),
            p=float(ranking.p[higher, lower]),
            verdict="better" if ranking.separates(higher, lower) else "indistinguishable",
        )

    pairs = islice(combinations(ranking.eligible, 2), None if every_pair else len(scores) - 1)
    first, leaders = ranking.order[0], ranking.names(ranking.leaders)
    return Contest(
        point=rows[0][0].point,
        job=job,
        best=leaders[0] if len(leaders) == 1 else None,
        policies=list(map(entry, ranking.order, ranking.ranks())),
        pairs=[pair(one, other) for one, other in pairs if every_pair or one == first],
        **{"choice": choice_of(ranking)} if with_costs else {},
    )


def _chance_on_time(outcomes: Outcomes) -> float | None:
    return outcomes.on_time().mean if outcomes.has_deadline else None


def headline_field(serving: object, outcomes: Outcomes) -> dict[str, Any]:
    """Return the field of a `Scored` record: `availability` if `serving`, and else `goodput`."""
    return {"availability" if serving else "goodput": outcomes.goodput().estimate()}


def stored_outcomes(result: StoredResult) -> Iterator[Outcomes]:
    """Yield the outcomes of each variant in turn, so that a large sweep is never all in memory."""
    record, variants = result.record, result.record.rows_by_variant()
    names = [name for name in _TRAINING_COLUMNS if name in record.tables["replications"].checksums]
    names = names if record.kind == "training" else ["available_s", "wall_s"]
    sizes = [rows[0].replications * len(rows) for rows in variants]
    for rows, table in zip(variants, result.pieces("replications", names, sizes), strict=True):
        columns: dict[str, Floats] = {
            name: to_floats(table[name], np.nan).reshape(-1, len(rows)) for name in names
        }
        if training := training_rows(rows):
            if "paid_gpu_hours" not in names:
                columns |= missing_bill_columns(training, columns)
            # If the horizon came before one job's deadline, the odds for all of them are unknown.
            hidden = any(row.deadline_s and row.deadline_met is None for row in training)
            known = [row.deadline_met is not None and not hidden for row in training]
            on_time = columns.get("on_time", columns["finished"])
            columns["on_time"] = np.where(known, on_time, np.nan)
        tasks, losses = [row.task for row in training] or [Task()], [r.rare_losses for r in rows]
        row = rows[0]
        yield Outcomes(columns, tasks, row.random, losses, bool(row.uncertain), row.policy or "")


def choice_of(ranking: Ranking) -> Choice:
    """Return the JSON's `choice`: a ranking of training candidates, with their costs and times."""
    outcomes = ranking.scores
    by_cost = rank(outcomes, Objective("cost")) if outcomes[0].billed else None
    priced = all(each.priced for each in outcomes)
    per, timed = cost_basis(outcomes), [each.with_work() for each in outcomes]
    same_work = do_the_same_work(each.tasks for each in timed)
    by_finish = rank(timed, Objective("finish")) if same_work else None
    # A cost for each productive hour would count quicker steps against a policy.
    paces = {sum(task.gpus * (task.work or 0) for task in each.tasks) for each in timed}
    unfair = per == "productive GPU-hour" and same_work and max(paces) > _SAME_PRICE * min(paces)
    comparable = (priced or not any(each.priced for each in outcomes)) and not unfair

    def entry(n: int) -> CostAndTime:
        own = outcomes[n]
        return CostAndTime(
            policy=own.name,
            gpus=sum(task.gpus for task in own.tasks) if by_cost else None,
            goodput=own.goodput().estimate(),
            cost=by_cost.scores[n].estimate() if by_cost else None,
            finish_s=timed[n].finish().estimate() if timed[n].has_work else None,
            finished=timed[n].finished if timed[n].has_work else None,
            deadline_met=own.on_time().estimate() if own.has_deadline else None,
            checks=ranking.checks[n],
            behind=own.minus(outcomes[ranking.order[0]]),
        )

    return Choice(
        by=ranking.objective.by,
        require=ranking.objective.require,
        asked=ranking.objective.asked,
        cost_per=per,
        cost_in="money" if priced else "GPU-hours" if by_cost else None,
        leaders=ranking.names(ranking.leaders),
        cheapest=ranking.names(by_cost.leaders) if by_cost and comparable else [],
        fastest=ranking.names(by_finish.leaders) if by_finish else [],
        policies=list(map(entry, ranking.order)),
    )


def _differ_in_terms(variants: Sequence[Sequence[Row]]) -> bool:
    """Return whether goodput alone would hide what some variants cost, or when they finish."""

    def terms(row: TrainingRow) -> Iterator[float | None]:
        yield from (*row.task, row.gpu_hour_cost)
        # With `held`, what is paid for an hour follows the faults, but time in a queue is free.
        yield row.paid_gpus if row.billing == "all" else row.ledger_s.get("queued")

    every = [[x or 0 for row in training_rows(rows) for x in terms(row)] for rows in variants]
    columns = zip_longest(*every, fillvalue=0)
    return any(max(each) > _SAME_PRICE * min(each) for each in columns)
