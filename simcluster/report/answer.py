"""The sentences that open every summary: what came out, how sure it is, and what to fix first."""

from collections.abc import Iterator, Sequence

from simcluster.decide.findings import Comparison
from simcluster.decide.savings import training_rows
from simcluster.decide.search_findings import Optimum, Sensitivity
from simcluster.report import (
    drivers,
    leaders,
    odds,
    optimize,
    published,
    racks,
    recommendation,
    sensitivity,
    sweep,
)
from simcluster.report.advice import advice
from simcluster.report.text import joined, percent, quoted, with_interval
from simcluster.report.view import ResultView, mean
from simcluster.store.summary import Row


def sentences(view: ResultView) -> list[str]:
    """Return the answer, headline first. `run` and `compare` give the same on the same data."""
    several = view.variants[view.main_row.variant][1:]
    unsaid = (view.searched or view.axes or several) and published.odds_by_class(view)
    other_stops = published.beyond_the_file(view) if unsaid else ""
    if view.searched:
        found = (*of_search(view), other_stops, drivers.sentence(view))
        return list(filter(None, (*found, *view.summary.defaults)))
    named = [each.policies[0].policy for each in view.contests]
    named += [str(row.policy) for row in view.advised]
    ranking = (*leaders.details(view), *assumed(view, named)) if view.compares else ()
    costed = any(contest.choice for contest in view.contests)
    learnt = sweep.sentences(view) if view.axes else ()
    single = joined(" ", *one_run(view))
    found = (headline(view), *ranking, *learnt, single, other_stops, "" if costed else price(view))
    bound = racks.sentence(view) if len(view.rows) == 1 else ""
    closing = (bound, drivers.sentence(view), advice(view), *view.summary.defaults)
    return list(filter(None, (*found, *closing)))


def of_search(view: ResultView) -> list[str]:
    """Return what `optimize` or `sensitivity` found, and whether that misses the deadline."""
    if isinstance(found := view.findings, Sensitivity):
        said = list(sensitivity.answer(view, found))
    else:
        assert isinstance(found, Optimum)
        said = list(optimize.answer(view, found))
    said.insert(1 if view.main_row.variant else len(said), recommendation.late_search(view))
    return list(filter(None, said))


def one_run(view: ResultView) -> Iterator[str]:
    """Yield what a single run may bring under the recommended policy. A sweep has no single run."""
    if view.axes:
        return
    (row, *others) = rows = recommendation.shortlist(view, view.rows[0])[0].rows
    jobs = training_rows(rows)
    whose = f"With {quoted(str(row.policy))}, " * view.compares
    if whose and not others and (span := odds.range_of_one_run(row, view.decimals - 1)):
        yield f"{whose}{view.measure} is {span} in 9 runs out of 10."
        whose = ""
    if len(jobs) == 1 and (finish := odds.finishing(jobs[0], published.odds_by_class(view))):
        yield whose + finish[0].lower() + finish[1:] if whose else finish
    if not view.compares:
        yield recommendation.late_job(view, rows)
    if len(jobs) == 1:
        yield odds.phase_ends(jobs[0])
    if jobs and not view.choice:
        yield odds.cost(jobs)


def headline(view: ResultView) -> str:
    """Return the first sentence: which policy is best or, without policies, the goodput."""
    if view.compares:
        return leaders.headline(view)
    return _one_row(view, view.rows[0]) if len(view.rows) == 1 else _range(view)


def price(view: ResultView) -> str:
    """Give goodput over all the GPUs paid for if rows differ in spares, which goodput hides."""
    if not view.pay_differs:
        return ""
    if len(view.jobs) > 1:
        return "The rows pay for different numbers of spares or idle nodes: see paid goodput too."
    ends = (max(view.training, key=mean), max(view.training, key=lambda r: r.paid_goodput.mean))
    figures = dict.fromkeys(
        f"{percent(row.paid_goodput.mean, view.decimals)} with {quoted(view.name(row))}"
        for row in ends
    )
    return f"Over all the GPUs paid for, spares included, goodput is {', but '.join(figures)}."


def _one_row(view: ResultView, row: Row) -> str:
    subject = view.measure.capitalize()
    if span := odds.range_of_one_run(row, view.decimals - 1):
        average = percent(row.headline.mean, view.decimals)
        return f"{subject} is {span} in 9 runs out of 10, and {average} on average."
    same = " in every replication" * (row.random and row.headline.standard_error == 0)
    return f"{subject} is {with_interval(row.headline, view.decimals)}{same}."


def _range(view: ResultView) -> str:
    lowest, highest = min(view.rows, key=mean), max(view.rows, key=mean)
    opening = view.measure.capitalize()
    if mean(lowest) == mean(highest):
        figure = with_interval(highest.headline, view.decimals)
        return f"{opening} is {figure} for each of the {view.cases(len(view.rows))}."
    ends = (f"{percent(mean(row), view.decimals)} ({view.name(row)})" for row in (lowest, highest))
    sentence = f"{opening} ranges from {' to '.join(ends)}"
    if (floor := highest.headline.low) is None:
        return f"{sentence}, in one replication, so with no interval."
    rivals = sum((row.headline.high or 0) >= floor for row in view.rows) - 1
    if not rivals or not view.axes:
        return f"{sentence}."
    return f"{sentence}; the highest has a 95% interval that overlaps {rivals} of the others."


def assumed(view: ResultView, policies: Sequence[str]) -> Iterator[str]:
    """Yield what these policies assume, if they are stock policies."""
    stock = view.findings.stock if isinstance(view.findings, Comparison) else {}
    for name in dict.fromkeys(policies):
        if name in stock and stock[name].assumed:
            yield f"{quoted(name)} assumes that {stock[name].assumed}."
