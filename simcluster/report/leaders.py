"""The sentences that say which policy wins, by whatever objective the result has."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simcluster.decide.findings import By, Contest
from simcluster.report import choice
from simcluster.report.gains import gap_words, savings_words
from simcluster.report.text import counted, listed, percent, quoted
from simcluster.report.view import ResultView
from simcluster.stats.estimates import Estimate

_AHEAD: dict[By, str] = {
    "goodput": "points above",
    "deadline": "points above",
    "cost": "less than",
    "finish": "sooner than",
}


def headline(view: ResultView) -> str:
    """Return the sentence that names the best policy, or says why none can be named."""
    first, *others = view.contests
    if not view.can_rank:
        ending = f"; in it, {quoted(first.policies[0].policy)} came first, {_score(view, first)}"
        return f"One replication cannot rank the policies{'' if others else ending}."
    return _over_sweep(view) if others else _at_one_point(view, first)


def details(view: ResultView) -> Iterator[str]:
    """Yield what follows the headline: close calls, costs or savings, and jobs that differ."""
    first, *others = view.contests
    if view.choice:
        yield from choice.close_calls(view.choice)
    if choices := [each.choice for each in view.contests if each.choice]:
        yield choice.cheapest_and_fastest(choices)
    elif view.can_rank and not others and view.policies[0] not in first.leaders:
        saved = savings_words(first.policies[0])
        yield saved and f"Against the baseline, {quoted(first.leaders[0])} gains {saved}."
    if view.can_rank and not view.objective.requirements:
        yield _jobs_that_differ(view)


def unbeaten(contests: Sequence[Contest]) -> list[str]:
    """Return the policies that are best, or tied with the best, at every point."""
    return [name for name in contests[0].leaders if all(name in c.leaders for c in contests)]


def _at_one_point(view: ResultView, contest: Contest) -> str:
    baseline, bounds = view.policies[0], listed(view.objective.require)
    if contest.choice and not contest.leaders:
        nearest = contest.choice.policies[0]
        missed = choice.misses(nearest)
        return f"No policy meets {bounds}. The nearest is {quoted(nearest.policy)}, {missed}."
    names, score = choice.names(contest.leaders), _score(view, contest)
    rivals = [each.policy for each in contest.policies if contest.lead_over(each.policy)]
    if not rivals:
        return f"Only {names} meets {bounds}, {score}."
    among = f" of those that meet {bounds}" * (len(rivals) + 1 < len(view.policies))
    leads = {}
    if baseline not in contest.leaders:
        leads[f"the baseline, {quoted(baseline)}"] = [_lead(contest, baseline)]
    if contest.best:
        if rivals[0] != baseline:
            leads[f"the next best, {quoted(rivals[0])}"] = [_lead(contest, rivals[0])]
        subject = f"The baseline, {names}," if contest.best == baseline else names
        return f"{subject} {_wins(view)}{among}, {score}{_leads(view, leads, ': ')}."
    names += among and f", the best{among}"
    ending = f"{score}{_leads(view, leads, '; that is ')}."
    gaps = filter(None, map(contest.lead_over, contest.leaders))
    if all(gap.mean == gap.standard_error == 0 for gap in gaps):
        return f"{names}{among and ','} tie exactly, {ending}"
    return f"The data cannot separate {names}: the first is narrowly ahead, {ending}"


def _over_sweep(view: ResultView) -> str:
    contests, baseline, wins = view.contests, view.policies[0], _wins(view)
    counts = Counter(each.best for each in contests if each.best).most_common()
    names, points = choice.names(unbeaten(contests)), f"the {len(contests):,} sweep points"
    points += ", over all jobs" * any(each.job is None for each in contests)
    bounds = listed(view.objective.require)
    wins += bounds and f" of those that meet {bounds}"
    by = "" if view.objective.is_default else f" by {choice.MEASURES[view.objective.by]}"
    gains = {f"the baseline, {quoted(baseline)}": [_lead(each, baseline) for each in contests]}
    if counts == [(baseline, len(contests))]:
        leads = {"the next best": [_lead(each, each.policies[1].policy) for each in contests]}
        return f"The baseline, {names}, {wins} for each of {points}{_leads(view, leads, ': ')}."
    if [count for _, count in counts] == [len(contests)]:
        return f"{names} {wins} for each of {points}{_leads(view, gains, ': ')}."
    if len(unbeaten(contests)) > 1:
        behind = not any(baseline in each.leaders for each in contests)
        ending = _leads(view, gains, "; the better is ") * behind
        return f"The data cannot separate {names}, which lead{by} for each of {points}{ending}."
    unmet = sum(not each.leaders for each in contests)
    tied = sum(not each.best for each in contests) - unmet
    if unmet == len(contests):
        return f"No policy meets {bounds} for any of {points}."
    ending = f"; no policy meets {bounds} for {unmet:,}" * bool(unmet)
    if not counts:
        return f"No policy is clearly best{by} for any of {points}{ending}."
    (first, most), *others = counts
    clauses = [f"{quoted(first)} {wins} for {most:,} of {points}"]
    clauses += [f"{quoted(name)} for {count:,}" for name, count in others]
    ending = f"; for {tied:,} the data cannot separate the leaders" * bool(tied) + ending
    return f"{listed(clauses)}{ending}."


def _wins(view: ResultView) -> str:
    """Return the winner's verb. Where sizes or prices differ, goodput alone makes none "best"."""
    return choice.WINS[view.objective.by] if view.contests[0].choice else "is best"


def _score(view: ResultView, contest: Contest) -> str:
    if contest.choice and contest.choice.by != "goodput":
        return f"with {choice.score(contest.choice, contest.choice.policies[0])}"
    figure = percent(contest.policies[0].headline.mean, view.decimals)
    named = not (contest.choice and contest.best and view.can_rank)
    return f"at {figure}" + f" {view.measure}" * named + " over all jobs" * (contest.job is None)


def _lead(contest: Contest, rival: str) -> Estimate | None:
    """Return the gap to a rival, unless it misses a requirement or its figure means nothing."""
    found = contest.choice
    extrapolated = found.policies if found and found.by in ("cost", "finish") else []
    stalls = any(each.policy == rival and each.stalls for each in extrapolated)
    return None if stalls else contest.lead_over(rival)


def _leads(view: ResultView, leads: dict[str, list[Estimate | None]], opening: str) -> str:
    """Say how far the leader is ahead of each rival: one gap, or the smallest to the largest."""
    phrases, intervals, by = [], 0, view.objective.by
    for rival, found in leads.items():
        if len(gaps := list(filter(None, found))) == len(found):
            ends = [end(gaps, key=lambda gap: abs(gap.mean)) for end in (min, max)]
            sizes = dict.fromkeys(_size(by, gap, len(gaps) == 1) for gap in ends)
            phrases.append(f"{' to '.join(sizes)} {_AHEAD[by]} {rival}")
            intervals += sum("±" in size for size in sizes) * len(gaps)
    note = {0: "", 1: " (95% interval)"}.get(intervals, " (95% intervals)")
    return opening + ", and ".join(phrases) + note if phrases else ""


def _size(by: By, gap: Estimate, alone: bool) -> str:
    """Format a gap with its margin. A range of costs or times would be unreadable with them."""
    if by in ("goodput", "deadline"):
        return gap_words(gap, "")
    noise = f" ±{choice.figure(by, gap.margin)}" if gap.margin and alone else ""
    return choice.figure(by, abs(gap.mean)) + noise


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
