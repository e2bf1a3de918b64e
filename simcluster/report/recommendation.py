"""Which option to recommend, and the sentences that set it against the deadline and its rivals."""

from collections.abc import Iterator, Sequence

from simcluster.decide.findings import USUAL_ODDS, Contest
from simcluster.decide.sweep.grid import grouped
from simcluster.report import choice, odds, options
from simcluster.report.gains import amount, gap_words
from simcluster.report.options import Alternative
from simcluster.report.text import counted, joined, listed, quoted
from simcluster.report.view import ResultView
from simcluster.scenario.model.dates import instant
from simcluster.store.summary import Row
from simcluster.units import format_duration


def shortlist(view: ResultView, row: Row) -> list[Alternative]:
    """Return the options at a row's point, the recommended one first and the ineligible last."""
    if not view.compares or view.searched:
        return [options.of_rows(view, view.variants[row.variant])]
    by_name = options.ranked(view, contest := view.grid.contest(row))
    return [by_name[each.policy] for each in contest.shortlist]


def equally_good(contest: Contest, shortlist: Sequence[Alternative]) -> list[str]:
    """Return the recommended policy's name, and those of the ones tied with it that are on time."""
    chosen, *rivals = shortlist
    tied = [chosen.name, *contest.shortlist[0].indistinguishable_from]
    if contest.choice and contest.weighs_cost:
        tied = contest.choice.cheapest or contest.choice.fastest
    others = [own.name for own in rivals if {chosen.name, own.name} <= {*tied} and not own.is_late]
    return [chosen.name, *others]


def why(view: ResultView, contest: Contest, shortlist: Sequence[Alternative]) -> str:
    """Say in plain words why the first of a ranking's options is the one to choose."""
    chosen, names = shortlist[0], equally_good(contest, shortlist)
    if not contest.leaders:
        return f"The nearest is {quoted(chosen.name)}{choice.misses(chosen.terms)}."
    if contest.late_leader:
        tie = f" The simulation cannot tell {choice.names(names)} apart." * bool(names[1:])
        eligible = view.bounds and f" Eligible ones meet {view.bounds}."
        return late_leader(view, contest) + tie + eligible
    wins = choice.WINS[contest.decided_by].replace("goodput", view.measure)
    wins += view.bounds and f" of those that meet {view.bounds}"
    if names[1:]:
        cheaper = all(contest.costs_more(name, chosen.name) for name in names[1:])
        settled = f" {quoted(chosen.name)} costs less." * cheaper
        return f"The simulation cannot tell which of {choice.names(names)} {wins}.{settled}"
    on_time = f", and {meets(chosen)}" if chosen.terms.deadline_met else ""
    return f"{quoted(chosen.name)} {wins}{on_time * (contest.decided_by != 'deadline')}."


def late_leader(view: ResultView, contest: Contest) -> str:
    """Name the best policy that meets the deadline, or else the likeliest, if the leader may not.

    Where cost decides, the cheapest counts as a leader too. Return "" if the leaders are on time.
    """
    if not (late := contest.late_leader):
        return ""
    by_name = options.ranked(view, contest)
    leader, best = by_name[late.policy], by_name[contest.on_time_first[0].policy]
    name, others = quoted(best.name), "eligible " * bool(view.objective.requirements)
    usually = " in at least 90% of runs" * best.rows[0].random
    if not best.is_late:
        ours, theirs, gaps = leader.terms.cost, best.terms.cost, _gaps(leader, best)
        but = f"{gaps[0]}, but " if gaps and ours and theirs and ours.mean < theirs.mean else ""
        same = "it" * (leader.deadline == best.deadline)
        return (
            f"Of the {others}policies that meet {best.deadline}{usually}, {name} "
            f"{choice.WINS[contest.decided_by]}; {quoted(leader.name)} {but}{meets(leader, same)}."
        )
    opening = f"No {others}policy meets {best.deadline}{usually}"
    if best.terms.deadline_met and best.terms.deadline_met.mean:
        return f"{opening}: the likeliest is {name}, which {meets(best, 'it')}."
    return f"{opening}: {name} comes nearest."


def late_leaders(view: ResultView) -> str:
    """Say where a leader may miss its deadline, and what to choose instead, or return ""."""
    contests = view.contests
    if len(contests) == 1:
        return late_leader(view, contests[0])
    if not (late := [each for each in contests if each.late_leader]):
        return ""
    firsts = grouped(late, lambda each: each.is_late(each.on_time_first[0]))
    safe, nearest = (
        choice.tally([each.on_time_first[0].policy for each in firsts.get(still, [])])
        for still in (False, True)
    )
    return (
        f"At {len(late):,} of the {len(contests):,} sweep points, the leader"
        f"{' or the cheapest' * late[0].weighs_cost} meets the deadline in under 90% of runs."
        + (safe and f" The best policy that reaches 90% is {safe}.")
        + (nearest and f" Where none reaches it, the nearest is {nearest}.")
    )


def instead(view: ResultView) -> str:
    """Name the recommended policy if at some point it is not the leader, or else return ""."""
    first, *others = contests = view.contests
    # In a sweep, `late_leaders` has counted the choices where the leader is late.
    if not any(each.instead and not (others and each.late_leader) for each in contests):
        return ""
    names = [name for each in contests if (name := each.recommended)]
    which = choice.tally(names, len(contests)) if others else quoted(names[0])
    if first.weighs_cost and not any(each.late_leader for each in contests):
        best = "cheapest" if first.decided_by == "cost" else "fastest"
        best += " eligible one" * bool(view.bounds)
        return f"As the policies differ in size, pace or price, choose the {best}: {which}."
    return f"{'In all,' if others else 'So'} choose {which}."


def unpriced(view: ResultView) -> str:
    """Say that costs are not compared if only some policies have a price, or return ""."""
    mixed = len({row.gpu_hour_cost is None for row in view.training}) > 1
    return "Only some policies have a price, so none is called the cheapest." * mixed


def late_job(view: ResultView, rows: Sequence[Row]) -> str:
    """Name the one of several jobs that is most likely to be late, or return "" if none is."""
    late = [own for row in rows if rows[1:] and (own := options.of_rows(view, [row])).is_late]
    worst = min(late, key=lambda own: own.terms.figure("deadline").mean, default=None)
    return f"Job {quoted(worst.rows[0].job)} {meets(worst)}." if worst else ""


def late_search(view: ResultView) -> str:
    """Say that what a search advises may miss the deadline, or return ""."""
    (own,) = shortlist(view, row := view.main_row)
    if not own.is_late or view.objective.counts_runs:
        return ""
    if not row.variant:
        return f"As written, the job {meets(own)}."
    return f'But that {meets(own)}: to be on time, add --require "deadline_met>=90%".'


def beside(view: ResultView, chosen: Alternative, rival: Alternative, role: str) -> str:
    """Say what a rival gives beside the chosen option. `role` opens the sentence."""
    if not (phrases := _gaps(rival, chosen)):
        gap = rival.terms.goodput.mean - chosen.terms.goodput.mean
        size = gap_words(rival.terms.goodput.of(gap))
        more = f"{size} {'more' if gap > 0 else 'less'}" if gap else "the same"
        phrases = [f"has {more} {view.measure}"]
    if rival.terms.deadline_met:
        phrases.append(meets(rival, "the deadline"))
    fails = "" if rival.terms.eligible else f" It is not eligible{choice.misses(rival.terms)}."
    return f"{role}, {quoted(rival.name)}, {listed(phrases)}.{fails}"


def meets(own: Alternative, deadline: str = "") -> str:
    """Return `meets the deadline of 3 April in only 40% of runs`, or with other words for it."""
    deadline = deadline or own.deadline
    met, row = own.terms.deadline_met.mean if own.terms.deadline_met else 0.0, own.rows[0]
    if not row.random:
        return f"{'meets' if met else 'misses'} {deadline}"
    only = "only " * (0.01 <= met < USUAL_ODDS)
    return f"meets {deadline} in {only}{odds.share_of_runs(met, row.replications)}"


def _gaps(own: Alternative, other: Alternative) -> list[str]:
    """Return how an option's cost and finish differ from another's: `costs 1.2M less`."""
    ours, theirs, phrases = own.terms, other.terms, list[str]()
    if ours.stalls or theirs.stalls:
        return []
    if ours.cost and theirs.cost and (gap := ours.cost.mean - theirs.cost.mean):
        hours, each, per = own.unit.removesuffix("a run").partition("for each")
        size, sign = amount(abs(gap)), "more" if gap > 0 else "less"
        phrases.append(joined(" ", "costs", size, hours.strip(), sign, each + per))
    if ours.finish_s and theirs.finish_s and (gap := ours.finish_s.mean - theirs.finish_s.mean):
        phrases.append(
            f"finishes {format_duration(abs(gap), 2)} {'later' if gap > 0 else 'sooner'}"
        )
    return phrases


def margins(
    contest: Contest | None, chosen: Alternative, rivals: Sequence[Alternative]
) -> Iterator[str]:
    """Yield how far the pace and the price may be off before the recommendation changes."""
    row, promised = chosen.job, chosen.promised_s
    if not row or not row.work_s or len(chosen.rows) > 1:
        return
    size = f" on {counted(row.gpus, 'GPU')}" if row.gpus else ""
    start = row.begins and instant(row.begins, 0)
    starts = f"starts on {start.day} {start:%B %Y}, and " if start else ""
    sentence = f"The work {starts}takes {format_duration(row.work_s)}{size} if nothing stops it."
    if promised and row.deadline_s and row.deadline_met and not chosen.is_late:
        slack = row.deadline_s / (promised - row.start_s) - 1
        sentence += f" About {100 * slack:.2g}% more work would put the deadline at risk." * (
            0 < slack < 1
        )
    yield sentence
    if row.gpu_hour_cost and (cost := chosen.terms.cost):
        sentence = f"A GPU-hour costs {row.gpu_hour_cost:.2f}. Every cost is in the same currency."
        rival = rivals[0] if rivals and contest and contest.decided_by == "cost" else chosen
        # A price that both pay would move both bills.
        apart = rival.job and rival.job.gpu_hour_cost != row.gpu_hour_cost
        if apart and rival.terms.eligible and not rival.is_late and (theirs := rival.terms.cost):
            price = row.gpu_hour_cost * theirs.mean / cost.mean
            sentence += f" Above {price:.2f}, the runner-up would be cheaper."
        yield sentence
