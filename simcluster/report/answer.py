"""The sentences that open every summary: what came out, how sure it is, and what to fix first."""

from collections.abc import Iterator, Sequence

from simcluster.decide.findings import Comparison
from simcluster.decide.sweep.grid import grouped
from simcluster.ledger import BUCKETS, LOSSES
from simcluster.report import decisions, drivers, leaders, odds, racks, sweep
from simcluster.report.text import counted, label, percent, quoted, share_interval
from simcluster.report.view import ResultView, mean, share
from simcluster.stats.estimates import Estimate
from simcluster.store.summary import Row


def sentences(view: ResultView) -> list[str]:
    """Return the answer, headline first. `run` and `compare` give the same on the same data."""
    if view.searched:
        found = (*decisions.search_answer(view), drivers.sentence(view), *view.summary.defaults)
        return list(filter(None, found))
    ranking = (*leaders.details(view), *_assumed(view)) if view.compares else ()
    costed = any(contest.choice for contest in view.contests)
    learnt = sweep.sentences(view) if view.axes else ()
    single = " ".join(filter(None, one_run(view)))
    found = (headline(view), *ranking, *learnt, single, "" if costed else price(view))
    bound = racks.sentence(view) if len(view.rows) == 1 else ""
    closing = (bound, drivers.sentence(view), advice(view), *view.summary.defaults)
    return list(filter(None, (*found, *closing)))


def one_run(view: ResultView) -> Iterator[str]:
    """Yield what a single run may bring under the leading policy. A sweep has no single run."""
    if view.axes:
        return
    (row, *others), jobs = view.leading(view.rows), view.leading(view.training)
    if view.compares and not others and (span := odds.range_of_one_run(row, view.decimals - 1)):
        yield f"With {quoted(str(row.policy))}, {view.measure} is {span} in 9 runs out of 10."
    if len(jobs) == 1:
        yield odds.finishing(jobs[0])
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


def advice(view: ResultView) -> str:
    """Say what to fix first: the largest loss under the leading policy. Empty if none."""
    if not (rows := view.leading(view.training)):
        return ""
    if view.axes and view.axes == view.interval_axes and len(view.jobs) == 1:
        rows = [max(rows, key=next(iter(view.grid.metrics.values())).merit)]
    lost = {bucket: sum(share(row, bucket) for row in rows) / len(rows) for bucket in LOSSES}
    if view.objective.by == "cost" and all(row.billing == "held" for row in rows):
        lost["queued"] = 0.0  # A job in the queue holds no nodes, so that time is free.
    remedies = {bucket: BUCKETS[bucket].remedy for bucket in LOSSES}
    if all(row.counts["resizes"] and row.loses_only_steps for row in rows):
        remedies["lost_work"] = "the length of a step"
        remedies |= dict.fromkeys(("downsized", "waiting_for_nodes"), "repair time")
    by_remedy = grouped(sorted(LOSSES, key=lambda b: -lost[b]), remedies.__getitem__)
    totals = {remedy: sum(lost[bucket] for bucket in by_remedy[remedy]) for remedy in by_remedy}
    if not totals[remedy := max(totals, key=totals.__getitem__)]:
        return ""
    parts = ", ".join(f"{label(b)} {percent(lost[b], 1)}" for b in by_remedy[remedy] if lost[b])
    detail = _which_rows(view, rows) + (f" ({parts})" if "," in parts else "")
    return f"Look at {remedy} first: {percent(totals[remedy], 1)} of wall time goes there{detail}."


def _which_rows(view: ResultView, rows: Sequence[Row]) -> str:
    if len(rows) > 1:
        policy = " with the leading policy" if view.compares else ""
        return f", averaged over the {_cases(view, len(rows))}{policy}"
    if view.axes:
        return f" with {view.name(rows[0])}"
    return f" with {quoted(str(rows[0].policy))}" if view.compares else ""


def _one_row(view: ResultView, row: Row) -> str:
    subject = view.measure.capitalize()
    if span := odds.range_of_one_run(row, view.decimals - 1):
        average = percent(row.headline.mean, view.decimals)
        return f"{subject} is {span} in 9 runs out of 10, and {average} on average."
    same = " in every replication" * (row.random and row.headline.standard_error == 0)
    return f"{subject} is {_with_interval(row.headline, view.decimals)}{same}."


def _range(view: ResultView) -> str:
    lowest, highest = min(view.rows, key=mean), max(view.rows, key=mean)
    opening = view.measure.capitalize()
    if mean(lowest) == mean(highest):
        figure = _with_interval(highest.headline, view.decimals)
        return f"{opening} is {figure} for each of the {_cases(view, len(view.rows))}."
    ends = (f"{percent(mean(row), view.decimals)} ({view.name(row)})" for row in (lowest, highest))
    sentence = f"{opening} ranges from {' to '.join(ends)}"
    if (floor := highest.headline.low) is None:
        return f"{sentence}, in one replication, so with no interval."
    rivals = sum((row.headline.high or 0) >= floor for row in view.rows) - 1
    if not rivals or not view.axes:
        return f"{sentence}."
    return f"{sentence}; the highest has a 95% interval that overlaps {rivals} of the others."


def _assumed(view: ResultView) -> Iterator[str]:
    """Yield what each leader assumes, if it is a stock policy."""
    stock = view.findings.stock if isinstance(view.findings, Comparison) else {}
    for name in dict.fromkeys(str(row.policy) for row in view.leading(view.rows)):
        if name in stock and stock[name].assumed:
            yield f"{quoted(name)} assumes that {stock[name].assumed}."


def _cases(view: ResultView, count: int) -> str:
    """Count rows in words: `9 sweep points`, `2 jobs` or `18 cases`."""
    noun = "job" if not view.axes else "sweep point" if len(view.jobs) == 1 else "case"
    return counted(count, noun)


def _with_interval(estimate: Estimate, decimals: int) -> str:
    figure = percent(estimate.mean, decimals)
    if estimate.low is None:
        return f"{figure} (one replication, so no interval)"
    interval = share_interval(estimate, decimals)
    return f"{figure} (95% interval {interval})" if interval else figure
