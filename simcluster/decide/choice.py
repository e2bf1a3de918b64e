"""The cost and finish time of each ranked candidate, with the cheapest and the fastest."""

from collections.abc import Sequence

from simcluster.decide.findings import Choice, CostAndTime
from simcluster.decide.objective import Objective
from simcluster.decide.ranking import Ranking, rank
from simcluster.decide.savings import training_rows
from simcluster.stats.outcomes import cost_basis, do_the_same_work
from simcluster.store.summary import Row

SAME_PRICE = 1.001
"""Hourly bills and paces within this ratio differ only by noise, as from nodes in repair."""


def choice_of(ranking: Ranking) -> Choice:
    """Return the JSON's `choice`: a ranking of training candidates, with their costs and times."""
    outcomes = ranking.scores
    by_cost = rank(outcomes, Objective("cost"))
    by_finish = rank(outcomes, Objective("finish")) if do_the_same_work(outcomes) else None

    def entry(n: int) -> CostAndTime:
        own = outcomes[n]
        return CostAndTime(
            policy=own.name,
            gpus=sum(task.gpus for task in own.tasks),
            goodput=own.goodput().estimate(),
            cost=by_cost.scores[n].estimate(),
            finish_s=own.finish().estimate() if own.has_work else None,
            finished=own.finished if own.has_work else None,
            deadline_met=own.on_time().estimate() if own.has_deadline else None,
            checks=ranking.checks[n],
            behind=own.minus(outcomes[ranking.order[0]]),
        )

    return Choice(
        by=ranking.objective.by,
        require=ranking.objective.require,
        cost_per=cost_basis(outcomes),
        cost_in="money" if all(each.priced for each in outcomes) else "GPU-hours",
        leaders=ranking.names(ranking.leaders),
        cheapest=ranking.names(by_cost.leaders),
        fastest=ranking.names(by_finish.leaders) if by_finish else [],
        policies=list(map(entry, ranking.order)),
    )


def differ_in_size_or_price(variants: Sequence[Sequence[Row]]) -> bool:
    """Return whether goodput alone would hide what some variants cost, or how fast they train."""
    terms = [
        (
            sum(row.gpus for row in rows),
            # With `held`, what is paid for an hour follows the faults, and not the offer.
            sum(row.paid_gpus for row in rows if row.billing == "all"),
            sum((row.tokens or 0) / (row.ledger_s["productive"] or 1) for row in rows),
            sum(row.gpu_hour_cost or 0 for row in rows[:1]),
        )
        for rows in map(training_rows, variants)
    ]
    return any(max(each) > SAME_PRICE * min(each) for each in zip(*terms, strict=True))
