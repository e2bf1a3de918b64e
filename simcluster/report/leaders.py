"""The sentences that say which policy wins, by whatever objective the result has."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simcluster.decide.findings import Contest
from simcluster.report import choice, recommendation
from simcluster.report.gains import gap_words, savings_words
from simcluster.report.text import counted, joined, listed, percent, quoted
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate


def headline(view: ResultView) -> str:
    """Return the sentence that names the best policy, or says why none can be named."""
    contests, first = view.contests, view.contests[0]
    if not view.can_rank:
        ending = f"; in it, {quoted(first.policies[0].policy)} came first, {_score(view, first)}"
        return f"One replication cannot rank the policies{'' if contests[1:] else ending}."
    if first.choice and not any(each.leaders for each in contests):
        nearest, bounds = first.choice.policies[0], view.bounds
        if contests[1:]:
            return f"No policy meets {bounds} for any of {_points(view)}."
        missed = choice.misses(nearest)
        return f"No policy meets {bounds}. The nearest is {quoted(nearest.policy)}{missed}."
    names = unbeaten(contests)
    agree = len(names) > 1 or (names and all(each.best for each in contests))
    return _everywhere(view, names) if agree else _by_points(view)


def details(view: ResultView) -> Iterator[str]:
    """Yield what follows the headline: the deadline, close calls, costs, and jobs that differ."""
    first, *others = view.contests
    if view.can_rank:
        yield joined(" ", recommendation.late_leaders(view), recommendation.instead(view))
    if view.choice:
        yield from choice.close_calls(view.choice)
    if choices := [each.choice for each in view.contests if each.choice]:
        yield choice.cheapest_and_fastest(choices) or recommendation.unpriced(view)
    elif view.can_rank and not others and view.policies[0] not in first.leaders:
        saved = savings_words(first.policies[0])
        yield saved and f"Against the baseline, {quoted(first.leaders[0])} gains {saved}."
    if view.can_rank and not view.objective.requirements:
        yield _jobs_that_differ(view)


def unbeaten(contests: Sequence[Contest]) -> list[str]:
    """Return the policies that are best, or tied with the best, at every point."""
    return [name for name in contests[0].leaders if all(name in c.leaders for c in contests)]


def _everywhere(view: ResultView, leaders: list[str]) -> str:
    """Name the policies that lead at the only point, or at every point, and say by how much."""
    contests, first, baseline = view.contests, view.contests[0], view.policies[0]
    names, bounds = choice.names(leaders), view.bounds
    where = f" for each of {_points(view)}" if contests[1:] else f", {_score(view, first)}"
    if not any(each.pairs for each in contests):
        return f"Only {names} meets {bounds}{where}."
    choices = [each.choice for each in contests if each.choice]
    missed = not all(own.eligible for each in choices for own in each.policies)
    among, leads = f" of those that meet {bounds}" * missed, {}
    if not any(baseline in each.leaders for each in contests):
        leads[f"the baseline, {quoted(baseline)}"] = [each.lead_over(baseline) for each in contests]
    if len(leaders) > 1:
        gaps = [each.lead_over(name) for each in contests for name in leaders[1:]]
        ending = f"{where}{_leads(view, leads, '; that is ')}."
        if all(gap and gap.mean == gap.standard_error == 0 for gap in gaps):
            return f"{names} tie exactly for first place{among}{ending}"
        return f"The data cannot separate {names} for first place{among}{ending}"
    second = first.policies[1].policy
    if second != baseline and not (contests[1:] and leads):
        rival = "the next best" + f", {quoted(second)}" * (not contests[1:])
        leads[rival] = [each.lead_over(each.policies[1].policy) for each in contests]
    subject = f"The baseline, {names}," if leaders == [baseline] else names
    return f"{subject} {_wins(view)}{among}{where}{_leads(view, leads, ': ')}."


def _by_points(view: ResultView) -> str:
    """Say at how many points of a sweep each policy wins, where no policy wins at all of them."""
    contests, bounds = view.contests, view.bounds
    counts = Counter(each.best for each in contests if each.best).most_common()
    unmet = sum(not each.leaders for each in contests)
    tied = sum(not each.best for each in contests) - unmet
    clauses = [f"{quoted(name)} for {count:,}" for name, count in counts]
    if counts:
        wins = _wins(view) + (bounds and f" of those that meet {bounds}")
        clauses[0] = f"{quoted(counts[0][0])} {wins} for {counts[0][1]:,} of {_points(view)}"
    opening = listed(clauses) or f"No policy clearly wins for any of {_points(view)}"
    opening += f"; for {tied:,} the data cannot separate the leaders" * bool(tied)
    return opening + f"; no policy meets {bounds} for {unmet:,}" * bool(unmet) + "."


def _points(view: ResultView) -> str:
    overall = ", over all jobs" * any(each.job is None for each in view.contests)
    return f"the {len(view.contests):,} sweep points{overall}"


def _wins(view: ResultView) -> str:
    """Return the winner's verb. Where sizes or prices differ, goodput alone makes none "best"."""
    return choice.WINS[view.objective.by] if view.contests[0].choice else "is best"


def _score(view: ResultView, contest: Contest) -> str:
    if contest.choice and contest.choice.by != "goodput":
        return f"with {choice.score(contest.choice, contest.choice.policies[0])}"
    figure = percent(contest.policies[0].headline.mean, view.decimals)
    named = not (contest.choice and contest.best and view.can_rank)
    return f"at {figure}" + f" {view.measure}" * named + " over all jobs" * (contest.job is None)


def _leads(view: ResultView, leads: dict[str, list[Estimate | None]], opening: str) -> str:
    """Say how far the leader is ahead of each rival: one gap, or the smallest to the largest."""
    if view.contests[0].choice:
        return _lead_in_cost_or_time(view, opening)
    phrases, intervals = [], 0
    for rival, found in leads.items():
        if len(gaps := list(filter(None, found))) == len(found):
            ends = [end(gaps, key=lambda gap: abs(gap.mean)) for end in (min, max)]
            sizes = dict.fromkeys(gap_words(gap, "") for gap in ends)
            phrases.append(f"{' to '.join(sizes)} points above {rival}")
            intervals += sum("±" in size for size in sizes) * len(gaps)
    note = {0: "", 1: " (95% interval)"}.get(intervals, " (95% intervals)")
    return opening + ", and ".join(phrases) + note if phrases else ""


def _lead_in_cost_or_time(view: ResultView, opening: str) -> str:
    """Say how far the one leader by cost or finish is ahead of the next best, or return ""."""
    contest, by = view.contests[0], view.objective.by
    gap = contest.lead_over(second := contest.policies[1].policy)
    if by not in ("cost", "finish") or not (view.choice and contest.best and gap):
        return ""
    noise = f" ±{choice.figure(by, gap.margin)}" * bool(gap.margin)
    lead = f"{choice.figure(by, abs(gap.mean))}{noise} less than {quoted(second)}"
    return (opening + lead) * (not view.choice.of(second).stalls)


def _jobs_that_differ(view: ResultView) -> str:
    """Name the jobs that do significantly better under another policy than the overall leader."""
    points = [
        [job for job in jobs if overall.policies[0].policy not in job.leaders]
        for overall, *jobs in view.grid.contests
    ]
    if not (count := sum(map(bool, points))):
        return ""
    if len(points) > 1:
        return f"At {counted(count, 'point')}, some job does better with another policy."
    pairs = [f"{quoted(str(each.job))} with {quoted(each.leaders[0])}" for each in points[0]]
    return f"Some jobs do better with another policy: {listed(pairs)}."
