"""The sentences that open every summary: what came out, how sure it is, and what to fix first."""

from collections.abc import Iterator, Sequence

from simcluster.decide.findings import Comparison
from simcluster.decide.verdict import PointVerdict, PolicyVerdict
from simcluster.ledger import BUCKETS, LOSSES
from simcluster.report import choice, decisions, odds, racks, sweep
from simcluster.report.gains import gap_words, savings_words
from simcluster.report.text import counted, label, listed, percent, quoted, share_interval
from simcluster.report.view import ResultView, grouped, mean, share
from simcluster.stats.estimates import Estimate
from simcluster.store.summary import Row, TrainingRow


def sentences(view: ResultView) -> list[str]:
    """The answer, with the headline first. `run` and `compare` give the same on the same data."""
    if view.searched:
        return list(filter(None, (*decisions.search_answer(view), odds.doubt(view))))
    learnt = sweep.sentences(view) if view.axes else ()
    found = (*_opening(view), *learnt, one_run(view), "" if view.choice else price(view))
    found += (racks.sentence(view) if len(view.rows) == 1 else "", odds.doubt(view), advice(view))
    return list(filter(None, found))


def _opening(view: ResultView) -> Iterator[str]:
    if view.choice and view.choice.was_asked:
        yield from choice.headline(view.choice)
    else:
        yield headline(view)
    if view.choice:
        yield choice.ends(view.choice)
    elif view.verdict and view.verdict.can_rank and not _was_asked(view):
        yield from _details(view, view.verdict)
    yield from _assumed(view)


def _was_asked(view: ResultView) -> bool:
    return any(each.was_asked for each in view.choices)


def one_run(view: ResultView) -> str:
    """What a run of the only job may bring, under the leading policy if there are several."""
    row, *others = view.leading(view.rows)
    finishing = ""
    if isinstance(row, TrainingRow) and not others:
        finishing = f"{odds.finishing(row)} {'' if view.choice else odds.cost(row)}".strip()
    if others or len(view.rows) == 1 or not (span := odds.range_of_one_run(row, view.decimals - 1)):
        return finishing
    return f"With {quoted(str(row.policy))}, 9 runs in 10 bring {span}. {finishing}".strip()


def headline(view: ResultView) -> str:
    """Which policy is best or, without policies, the goodput or availability."""
    if _was_asked(view):
        return (
            next(choice.headline(view.choice)) if view.choice else choice.over_sweep(view.choices)
        )
    if not (verdict := view.verdict):
        return _one_row(view, view.rows[0]) if len(view.rows) == 1 else _range(view)
    if len(verdict.points) == 1:
        return _at_one_point(view, verdict)
    return _over_sweep(verdict) if verdict.can_rank else "One replication cannot rank the policies."


def price(view: ResultView) -> str:
    """Goodput over all the GPUs paid for, if rows differ in spares, which never lower goodput."""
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
    """The remedy whose buckets lose most under the leading policy. Empty if nothing is lost."""
    if not (rows := view.leading(view.training)):
        return ""
    if view.axes and view.axes == view.interval_axes and len(view.jobs) == 1:
        rows = [max(rows, key=mean)]
    lost = {bucket: sum(share(row, bucket) for row in rows) / len(rows) for bucket in LOSSES}
    remedies = {bucket: BUCKETS[bucket].remedy for bucket in LOSSES}
    if all(row.counts["resizes"] and row.loses_only_steps for row in rows):
        remedies["lost_work"] = "the length of a step"
        remedies |= dict.fromkeys(("downsized", "waiting_for_nodes"), "how long groups are out")
    by_remedy = grouped(sorted(LOSSES, key=lambda b: -lost[b]), remedies.__getitem__)
    totals = {remedy: sum(lost[bucket] for bucket in by_remedy[remedy]) for remedy in by_remedy}
    if not totals[remedy := max(totals, key=totals.__getitem__)]:
        return ""
    parts = ", ".join(f"{label(b)} {percent(lost[b], 1)}" for b in by_remedy[remedy] if lost[b])
    detail = _which_rows(view, rows) + (f" ({parts})" if len(by_remedy[remedy]) > 1 else "")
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
    return f"{sentence}; the highest's 95% interval overlaps {rivals} of the others."


def _at_one_point(view: ResultView, verdict: PolicyVerdict) -> str:
    point, baseline = verdict.points[0], verdict.baseline
    names = listed(list(map(quoted, point.leaders)))
    score = percent(point.headline.mean, view.decimals)
    if not verdict.can_rank:
        first = quoted(point.leaders[0])
        return f"One replication cannot rank the policies; in it, {first} reached {score}."
    score += f" {view.measure}" if point.job else f" {view.measure} over all jobs"
    leads = {}
    if baseline not in point.leaders:
        leads[f"the baseline, {quoted(baseline)}"] = [point.over_baseline]
    if point.best is None:
        ending = f"; the first is {_leads(leads)}." if leads else "."
        if point.exact_tie:
            return f"{names} tie exactly, at {score}{ending}"
        return f"The data cannot separate {names}, at up to {score}{ending}"
    if point.runner_up != baseline:
        leads[f"the next best, {quoted(point.runner_up)}"] = [point.lead]
    subject = f"The baseline, {names}," if point.best == baseline else names
    # Where sizes or prices differ, the highest goodput need not be the best buy.
    return f"{subject} {'leads' if view.choice else 'is best'}, at {score}: {_leads(leads)}."


def _over_sweep(verdict: PolicyVerdict) -> str:
    points, baseline, wins = verdict.points, verdict.baseline, verdict.wins
    names, sweep = listed(list(map(quoted, verdict.unbeaten))), f"the {len(points):,} sweep points"
    if any(point.job is None for point in points):
        sweep += ", over all jobs"
    gains = _leads({f"the baseline, {quoted(baseline)}": [point.over_baseline for point in points]})
    if wins == [(baseline, len(points))]:
        lead = _leads({"the next best": [point.lead for point in points]})
        return f"The baseline, {names}, is best for each of {sweep}: {lead}."
    if [count for _, count in wins] == [len(points)]:
        return f"{names} is best for each of {sweep}: {gains}."
    if len(verdict.unbeaten) > 1:
        ending = "." if any(baseline in p.leaders for p in points) else f"; the higher is {gains}."
        return f"The data cannot separate {names}, which lead for each of {sweep}{ending}"
    if not wins:
        return f"The data single out no best policy among {sweep}."
    (first, most), *others = wins
    clauses = [f"{quoted(first)} is best for {most} of {sweep}"]
    clauses += [f"{quoted(name)} for {count}" for name, count in others]
    ties = sum(point.best is None for point in points)
    ending = f"; for {ties} the data cannot separate the leaders." if ties else "."
    return listed(clauses) + ending


def _leads(leads: dict[str, list[Estimate]]) -> str:
    """How far the leader is above each rival: one gap, or the smallest to the largest."""
    phrases, intervals = [], 0
    for rival, gaps in leads.items():
        ends = (gap_words(end(gaps, key=lambda gap: abs(gap.mean)), "") for end in (min, max))
        phrases.append(f"{' to '.join(dict.fromkeys(ends))} points above {rival}")
        intervals += sum(bool(gap.margin) for gap in gaps)
    note = {0: "", 1: " (95% interval)"}.get(intervals, " (95% intervals)")
    return ", and ".join(phrases) + note


def _details(view: ResultView, verdict: PolicyVerdict) -> Iterator[str]:
    """What the leader saves, and which jobs would choose otherwise."""
    point, *others = verdict.points
    saved = savings_words(point.savings)
    if saved and not others and verdict.baseline not in point.leaders:
        yield f"Against the baseline, {quoted(point.leaders[0])} gains {saved}."
    yield _jobs_that_differ(verdict.points)


def _assumed(view: ResultView) -> Iterator[str]:
    """What the leaders assume, if they are stock policies."""
    stock = view.findings.stock if isinstance(view.findings, Comparison) else {}
    for name in dict.fromkeys(str(row.policy) for row in view.leading(view.rows)):
        if name in stock and stock[name].assumed:
            yield f"{quoted(name)} assumes that {stock[name].assumed}."


def _jobs_that_differ(points: Sequence[PointVerdict]) -> str:
    if not (count := sum(bool(point.jobs_that_differ) for point in points)):
        return ""
    if len(points) > 1:
        return f"At {counted(count, 'point')}, some job does better with another policy."
    pairs = [
        f"{quoted(job)} with {quoted(best)}" for job, best in points[0].jobs_that_differ.items()
    ]
    return f"Some jobs do better with another policy: {listed(pairs)}."


def _cases(view: ResultView, count: int) -> str:
    """`9 sweep points`, `2 jobs` or `18 cases`."""
    noun = "job" if not view.axes else "sweep point" if len(view.jobs) == 1 else "case"
    return counted(count, noun)


def _with_interval(estimate: Estimate, decimals: int) -> str:
    figure = percent(estimate.mean, decimals)
    if estimate.low is None:
        return f"{figure} (one replication, so no interval)"
    interval = share_interval(estimate, decimals)
    return f"{figure} (95% interval {interval})" if interval else figure
