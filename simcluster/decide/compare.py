"""`compare`: run the policies on the same faults, and rank them at each point."""

from dataclasses import replace
from itertools import combinations
from typing import Literal

from simcluster.decide.candidates import AS_WRITTEN, Request, measured, with_policies
from simcluster.decide.chances import chances
from simcluster.decide.choice import Weighed, weighed_contests
from simcluster.decide.contests import Contest
from simcluster.decide.findings import (
    LOWEST_IS_BEST,
    Comparison,
    Pair,
    PolicyRanking,
    RankedPolicy,
    StockPolicy,
)
from simcluster.decide.goal import Goal
from simcluster.decide.savings import savings
from simcluster.decide.search_findings import store_findings
from simcluster.decide.stock_policies import stock_policies
from simcluster.decide.trials import simulated
from simcluster.decide.vary import Vary, varied
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.model import Scenario, Schedule
from simcluster.scenario.model.tree import Place, from_python, one_line
from simcluster.scenario.parsing.loading import variants
from simcluster.stats.ranking import RISK, rank
from simcluster.stats.samples import Sample
from simcluster.store.result import StoredResult
from simcluster.store.summary import Row, TrainingRow
from simcluster.study.execution import Execution
from simcluster.study.sets import draws_of

_MOST_FOR_CEILING = 10_000


def compare(
    scenario: Scenario, vary: Vary | None, goal: Goal | None, request: Request
) -> StoredResult:
    """A study with a `Comparison`. The policies are `vary`'s, the scenario's or else stock ones."""
    described: dict[str, StockPolicy] = {}
    notes: list[str] = []
    source: Literal["vary", "file", "stock"] = "file"
    if vary:
        source, scenario = "vary", varied(scenario, vary)
    elif variants(scenario)[0].policy is None:
        source, (stock, notes) = "stock", stock_policies(scenario)
        scenario = with_policies(scenario, {name: each.settings for name, each in stock.items()})
        for name, (settings, assumed) in stock.items():
            written = {key: one_line(from_python(v, Place())) for key, v in settings.items()}
            described[name] = StockPolicy(settings=written, assumed=assumed)
    if len({variant.policy for variant in variants(scenario)}) < 2:
        cause = "there is one policy" if source == "file" else "no stock policy suits this scenario"
        hint = f"list two under `policies`, or use {argument('vary', 'KEY=A,B', '{KEY: [A, B]}')}"
        raise InputError(Problem(f"{cause}, so there is nothing to compare", hint, "policies"))
    cases = [variant.scenario for variant in variants(scenario)]
    if goal:
        goal.refuse_unless_answerable(cases)
    result = request.run(scenario, "compare", {AS_WRITTEN} if source == "stock" else None)
    count = max(row.replications for row in result.record.results)
    ceilings = _ceilings(scenario, min(count, _MOST_FOR_CEILING), request.execution)
    rankings = [_ranking(*each, ceilings, cases) for each in weighed_contests(result, goal)]
    found = Comparison(source=source, stock=described, risk=RISK, rankings=rankings)
    store_findings(result, found, notes)
    return result


def with_foresight(scenario: Scenario) -> Scenario | None:
    """The same job, knowing every fault in advance. None where that would be no ceiling."""
    if len(scenario.jobs) != 1 or not scenario.failures:
        return None
    (job,) = scenario.jobs
    if job.checkpoint.local or job.elastic or any(source.latent for source in scenario.failures):
        return None
    checkpoint = replace(job.checkpoint, interval="never", schedule=Schedule("foresight"))
    return replace(scenario, jobs=(replace(job, checkpoint=checkpoint),), document=None)


def _ceilings(scenario: Scenario, count: int, execution: Execution) -> list[Sample | None]:
    """Each variant's goodput with foresight. Policies that differ only in timing share one."""
    cases = [with_foresight(variant.scenario) for variant in variants(scenario)]
    distinct = list(dict.fromkeys(filter(None, cases)))
    found = dict(zip(distinct, simulated(distinct, range(count), execution), strict=True))
    return [found[case] if case else None for case in cases]


def _ranking(
    contest: Contest,
    samples: list[Sample],
    weighed: Weighed | None,
    ceilings: list[Sample | None],
    cases: list[Scenario],
) -> PolicyRanking:
    """Those that miss a requirement come last, each with a rank of its own, and are in no pair."""
    names = [rows[0].policy for rows in contest.rows]
    ranking, scores, eligible = contest.ranking, samples, list(range(len(names)))
    lowest_best = weighed is not None and weighed.choice.by in LOWEST_IS_BEST
    if weighed:
        scores, eligible = [weighed.scores[n] for n in weighed.eligible], weighed.eligible
        ranking = rank(scores, lowest_best)
    draws = {k: v for rows in contest.rows for k, v in draws_of(cases[rows[0].variant]).items()}
    if weighed and (weighed.choice.by == "deadline" or weighed.choice.require):
        # A requirement holds over all the values, and for most of them deadlines are ties.
        draws = {}
    odds = dict(zip(eligible, chances(scores, draws, lowest_best), strict=True)) if draws else {}
    ranks = dict(zip((eligible[n] for n in ranking.order), ranking.ranks(), strict=True))
    if weighed and not weighed.choice.leaders:
        ranks = {}
    for standing in weighed.choice.policies if weighed else ():
        ranks.setdefault(names.index(standing.policy), len(ranks) + 1)
    ties = {index: ranking.tied_with(n) for n, index in enumerate(eligible)}

    def entry(index: int, rank: int) -> RankedPolicy:
        rows: list[Row] = contest.rows[index]
        sample, ceiling = samples[index], ceilings[rows[0].variant]
        alone = rows[0] if len(rows) == 1 and isinstance(rows[0], TrainingRow) else None
        return RankedPolicy(
            policy=names[index],
            rank=rank,
            indistinguishable_from=[names[eligible[other]] for other in ties.get(index, ())],
            variant=rows[0].variant,
            **measured(not isinstance(rows[0], TrainingRow), sample),
            difference=sample.minus(samples[0]),
            **dict(savings(rows, contest.rows[0])),
            p5=sample.quantile(0.05),
            finish_time_s=alone.finish_time_s if alone else None,
            deadline_met=alone.deadline_met if alone else None,
            ceiling=None if ceiling is None else ceiling.estimate(),
            headroom=None if ceiling is None else ceiling.minus(sample),
            chance_best=odds[index][0] if index in odds else None,
            expected_regret=odds[index][1] if index in odds else None,
        )

    leaders = weighed.choice.leaders if weighed else [names[n] for n in ranking.leaders]
    return PolicyRanking(
        point=contest.rows[0][0].point,
        job=contest.job,
        best=leaders[0] if len(leaders) == 1 else None,
        policies=list(map(entry, ranks, ranks.values())),
        pairs=[
            Pair(
                higher=names[eligible[higher]],
                lower=names[eligible[lower]],
                difference=scores[higher].minus(scores[lower]),
                p=float(ranking.p[higher, lower]),
                verdict="better" if ranking.separates(higher, lower) else "indistinguishable",
            )
            for higher, lower in combinations(ranking.order, 2)
        ],
        **{"choice": weighed.choice} if weighed else {},
    )
