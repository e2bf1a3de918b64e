"""The first sheet of a result's page: the recommendation, for a reader who has no manual."""

import textwrap
from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace

from simcluster.decide.findings import Contest
from simcluster.decide.savings import training_rows
from simcluster.decide.search_findings import Sensitivity
from simcluster.decide.sweep.grid import Axis, rows_at
from simcluster.report import (
    answer,
    choice,
    drivers,
    odds,
    options,
    published,
    racks,
    recommendation,
    sensitivity,
    sweep,
)
from simcluster.report.advice import advice
from simcluster.report.blocks import (
    Block,
    KeyFigure,
    NamedPlot,
    Section,
    Sheet,
    Table,
    Tone,
    footnote,
)
from simcluster.report.options import Alternative
from simcluster.report.outline import of_findings
from simcluster.report.text import capitalized, counted, interval_words, joined, percent, quoted
from simcluster.report.view import ResultView, evenly, keys_of
from simcluster.store.summary import Row, TrainingRow
from simcluster.units import format_duration

_TITLES = {
    "compare": "Comparison of policies",
    "optimize": "Search for the best setting",
    "sensitivity": "What to improve first",
}
_MOST_WARNINGS, _MOST_OPTIONS, _MOST_CASES, _MOST_LINES = 2, 6, 6, 8
_LONGEST_POINT, _LONGEST_DESCRIPTION = 48, 160


def first_sheet(view: ResultView, plots: Sequence[str] = ()) -> Sheet:
    """Return what to do, the date to promise, the cost, the alternatives and the assumptions.

    The sheet has a place for one of these kinds of plot.
    """
    view = view.in_plain_words()
    summary, row = view.summary, view.main_row
    shortlist = recommendation.shortlist(view, row)
    contest = view.grid.contest(row) if shortlist[1:] else None
    if view.searched:
        headline, sentences = _of_search(view, shortlist[0])
        tables = list(map(_shortened, of_findings(view)))
    else:
        headline = _headline(view, contest, shortlist)
        phases = odds.phase_ends(job) if (job := shortlist[0].job) and not view.jobs[1:] else ""
        sentences = [*_reasons(view, contest, shortlist), phases, _which_point(view, row)]
        tables = [_options(view, shortlist), _other_points(view, shortlist)]
    dated = ["finish"] * ("finish" in plots and not (view.axes or view.searched))
    whose = f"with {quoted(shortlist[0].name)}" if contest else ""
    assumptions = Section("What this rests on", [*_assumptions(view, contest, shortlist)], whose)
    blocks: list[Block] = [*tables, assumptions, *map(NamedPlot, dated or plots[:1])]
    sentences = list(filter(None, sentences))
    if published.leaves_out_stops(view):
        # A search's sentences lean on one another.
        place = len(sentences) if view.searched else 1
        sentences.insert(place, _with_other_stops(view, shortlist[0]))
    elif allowed := published.beyond_the_file(view):
        sentences.append(allowed)
    found = view.result.data.keys() & _TITLES.keys()
    about = textwrap.shorten(summary.description or "", _LONGEST_DESCRIPTION, placeholder="…")
    return Sheet(
        title=_TITLES[found.pop()] if found else "Sweep" if view.axes else "Forecast",
        name=summary.name,
        headline=headline,
        figures=[*_figures(view, shortlist[0])],
        sentences=sentences,
        warnings=_warnings(view, shortlist),
        blocks=blocks,
        footer=joined(" · ", about.rstrip("."), view.extent(), summary.provenance.made_by),
    )


def _of_search(view: ResultView, found: Alternative) -> tuple[str, list[str]]:
    """Return a search's advice, which is its answer up to the colon, and its sentences."""
    first, *rest = answer.of_search(view)
    claim, colon, _ = first.removesuffix(".").partition(": ")
    if not found.rows[0].variant:
        rest.append("The figures at the top are for the scenario as written, before any change.")
    if isinstance(gains := view.findings, Sensitivity):
        if sensitivity.should_retune(gains):
            top = gains.gains[0]
            then = f", and then improve the {view.key(top.key)}" * top.helps
            return f"Re-tune the checkpoint interval{then}", [first, *rest]
    elif colon and found.promised_s and not found.is_late:
        claim += f"; {_promise(found)}"
    return claim, [first] * bool(colon) + rest


def _warnings(view: ResultView, shortlist: Sequence[Alternative]) -> list[str]:
    """Return the first warnings about these options, and say how many others there are."""
    variants, every = {own.rows[0].variant for own in shortlist}, view.summary.warnings
    about = [each for each in every if variants & {view.rows[n].variant for n in each.rows}]
    shown = [each.message for each in about[:_MOST_WARNINGS]]
    more = len(every) - len(shown)
    others = (
        counted(more, "other warning") if shown else f"{counted(more, 'warning')} on other cases"
    )
    return shown + [f"The full report has {others}."] * bool(more)


def _shortened(section: Section) -> Section:
    """Return a section without its plot, and with only the first lines of a table."""
    blocks: list[Block] = []
    for block in section.keeping_plots(()).blocks:
        if isinstance(block, Table):
            lines = block.rows[:_MOST_LINES]
            blocks += [replace(block, rows=lines), *_left_out(lines, block.rows, "lines")]
        else:
            blocks.append(block)
    return replace(section, blocks=blocks)


def _left_out(shown: Sized, every: Sized, noun: str) -> list[Block]:
    """Return a footnote for a table that shows only some of its lines."""
    note = f"Only {len(shown)} of the {len(every):,} {noun} fit here. The full report has the rest."
    return footnote({note: len(shown) < len(every)})


def _headline(view: ResultView, contest: Contest | None, shortlist: Sequence[Alternative]) -> str:
    """Return the decision in a line: what to choose, and what to promise."""
    chosen, row = shortlist[0], shortlist[0].rows[0]
    if contest and not view.can_rank:
        return "One run is too few to choose a policy"
    point = view.point(row)
    where = f"with {point}, " if len(point) <= _LONGEST_POINT else f"for {_case(view, row)}, "
    where *= bool(point)
    if contest and not contest.leaders:
        return capitalized(f"{where}no policy meets {view.bounds}")
    tied = recommendation.equally_good(contest, shortlist) if contest else []
    tied = [name for name in tied if contest and not contest.costs_more(name, chosen.name)]
    # A policy that costs as little may take longer, and the headline has one date.
    alike = [own for own in shortlist if own.name in tied and _promise(own) == _promise(chosen)]
    what = " or ".join(quoted(own.name) for own in alike[:2])
    if view.chooses_interval:
        where, what = "", joined(" with ", what, point)
    if contest and _are_what_ifs(view, contest, chosen):
        return capitalized(f"{where}{what} does best")
    score = f"plan on {percent(chosen.terms.goodput.mean, view.decimals - 1)} {view.measure}"
    choose, promise = what and f"choose {what}", _promise(chosen) or score * (not what)
    if chosen.is_late:
        hopeless = chosen.terms.figure("deadline").mean < 0.01
        where += f"the deadline {'will be missed' if hopeless else 'is at risk'}: "
    elif where and len(alike) == 1 and all(c.recommended == chosen.name for c in view.contests):
        return capitalized(joined("; ", f"{choose} in every case", promise and where + promise))
    return capitalized(where + joined(", and ", choose, promise))


def _are_what_ifs(view: ResultView, contest: Contest, chosen: Alternative) -> bool:
    """Return whether nothing suggests a choice: no `compare`, no work to finish, and one price."""
    return not (view.findings or contest.choice or chosen.job or view.chooses_interval)


def _promise(own: Alternative) -> str:
    if own.job and own.promised_s:
        return f"promise to finish {odds.when(own.job, own.promised_s, 'by')}"
    return "promise no date yet" * bool(own.job)


def _figures(view: ResultView, own: Alternative) -> Iterator[KeyFigure]:
    """Yield the recommended option's date, odds, cost and goodput, where each applies."""
    if (job := own.job) and own.finish:
        half, date = own.date(own.finish.p50), own.date(own.promised_s)
        whole = " every job" * (len(own.rows) > 1)
        note = f"9 runs in 10 finish{whole} by then" if job.random else "nothing is random here"
        note += f", and half by {half}" * (half != date)
        if not own.promised_s:
            ends = "the simulation ends too soon: raise run.horizon"
            note = ends if own.enough_runs else "too few runs"
        yield KeyFigure(capitalized(own.promise_title), date, note)
    if own.deadline:
        tone: Tone = "bad" if own.is_late else "good" if own.terms.deadline_met else ""
        runs = "of runs meet " if own.on_time.endswith("%") else "for "
        runs = "runs meet " if " of " in own.on_time else runs
        only = ", with the listed faults only" * published.leaves_out_stops(view)
        yield KeyFigure("On time", own.on_time, runs + own.deadline + only, tone)
    if own.terms.cost:
        currency = "in the currency of the GPU-hour price" * ("GPU-hours" not in own.unit)
        note = joined(", ", own.unit, "on average" * own.rows[0].random, currency)
        yield KeyFigure("Cost", choice.cost_words(own.terms), note)
    meaning = "of the time is training that is kept" if view.training else "of the time it is up"
    score = percent(own.terms.goodput.mean, view.decimals)
    yield KeyFigure(view.measure.capitalize(), score, meaning)


def _reasons(
    view: ResultView, contest: Contest | None, shortlist: Sequence[Alternative]
) -> Iterator[str]:
    """Yield why the first option is recommended, and what the second and the baseline give."""
    if not contest and view.axes and shortlist[0].deadline:
        yield from sweep.sentences(view)
    elif not contest or not view.can_rank:
        yield recommendation.late_job(view, shortlist[0].rows)
        yield answer.headline(view)
    if not contest or not view.can_rank:
        yield answer.price(view) if view.rows[1:] else racks.sentence(view)
        yield advice(view)
        return
    yield (why := recommendation.why(view, contest, shortlist))
    yield from choice.close_calls(contest.choice) if contest.choice else ()
    yield recommendation.unpriced(view)
    if contest.choice and not contest.choice.fastest and shortlist[0].job:
        yield "The options do different amounts of training, so one may end sooner by doing less."
    chosen, second, *others = shortlist
    if quoted(second.name) not in why:
        yield recommendation.beside(view, chosen, second, "The runner-up")
    for own in () if contest.choice else others:
        if own.name == view.policies[0]:
            yield recommendation.beside(view, chosen, own, "The baseline")


def _with_other_stops(view: ResultView, chosen: Alternative) -> str:
    """Say what the promise and the odds leave out, and where the stops of real runs move them."""
    title = chosen.promise_title
    caution = (
        f"The {title} and the odds above allow only for the faults listed in the plan. "
        "Real runs also hang, or stop for other reasons."
    )
    if not (found := published.finding(view)) or not found.deadline_met:
        return caution
    own, whose = chosen, "the"
    if found.variant != chosen.rows[0].variant:
        own, whose = options.of_rows(view, view.variants[found.variant]), "its"
        policy, point = quoted(own.name) * view.compares, view.point(own.rows[0])
        caution += f" Such stops were tried in another case: {joined(' with ', policy, point)}."
    job = training_rows(own.rows)[0]
    automatic, manual = (
        f"{odds.finish_date(job, end) if end else 'far past the deadline'} "
        f"({odds.chance(found.deadline_met[restarts])} on time)"
        for restarts, end in found.finish_p90_s.items()
    )
    before = f" from {own.date(own.promised_s)}" * bool(own.promised_s)
    return (
        f"{caution} With as many such stops as published runs had, {whose} {title} moves{before} "
        f"to {automatic} if restarts are automatic, or to {manual} if they wait for a person."
    )


def _case(view: ResultView, row: Row) -> str:
    """Return what to call the point of a sweep that the sheet is about."""
    if view.chooses_interval:
        return "the best case"
    if any(axis.keys for axis in view.slice.at):
        return "the case asked for"
    own = {key: view.grid.own(key) for key in keys_of(view.axes)}
    if None in own.values():
        return "a case picked as an example"
    same = all(value == row.values.get(key) for key, value in own.items())
    return "the plan as it stands" if same else "the case nearest to the plan"


def _which_point(view: ResultView, row: Row) -> str:
    """Say which point of a sweep the sheet is about, and what is recommended at all of them."""
    if not view.axes:
        return ""
    recommended = [name for each in view.contests if (name := each.recommended)]
    firsts = choice.tally(recommended, view.points, "in", "case")
    unmet = sum(not each.leaders for each in view.contests)
    return (
        f"This sheet is about one of {view.points:,} cases: "
        f"{_case(view, row)}, with {view.point(row)}."
        + (firsts and f" The first choice is {firsts}.")
        + f" No policy is eligible in {counted(unmet, 'case')}." * bool(unmet)
    )


def _options(view: ResultView, shortlist: Sequence[Alternative]) -> Section:
    """Return the table of the best policies and the baseline or, without policies, of the jobs."""
    rows = shortlist[0].rows
    if shortlist[1:]:
        baseline = view.policies[0]
        best = [own.name for own in shortlist if own.name != baseline][: _MOST_OPTIONS - 1]
        shown = [own for own in shortlist if own.name in (baseline, *best)]
        table = options.table(view, shown, recommended=view.grid.contest(rows[0]).recommended)
        return Section("The options", [*table, *_left_out(shown, shortlist, "options")])
    if len(rows) == 1:
        return Section("")
    jobs = [options.of_rows(view, [row]) for row in rows[:_MOST_OPTIONS]]
    table = options.table(view, jobs, [own.rows[0].job for own in jobs], header="job")
    return Section("The jobs", [*table, *_left_out(jobs, rows, "jobs")])


def _other_points(view: ResultView, shortlist: Sequence[Alternative]) -> Section:
    """Return a table of what to choose along each axis of a sweep, from the featured point."""
    axes = [effect.axis for effect in view.sweep.effects][: _MOST_CASES // 2] if view.axes else []
    labels, chosen, rows = [], [], shortlist[0].rows
    for axis in axes:
        for own in _along(view, rows[0], axis, _MOST_CASES // len(axes)):
            labels.append(view.point(own.rows[0], [axis]))
            chosen.append(own)
    if not chosen:
        return Section("")
    table, *notes = options.table(view, chosen, labels, header="with", mean_finish=False)
    explained = shortlist[1:] or rows[1:]  # The table above has the same notes.
    note = joined(
        ", ",
        f"{len(chosen)} of the other {view.points - 1:,}" * (len(chosen) < view.points - 1),
        "changing one input at a time" * (len(view.axes) > 1),
        "with the policy to choose in each" * view.compares,
    )
    return Section("In other cases", [table] if explained else [table, *notes], note)


def _along(view: ResultView, here: Row, axis: Axis, most: int) -> list[Alternative]:
    """Return the choice at up to `most` other steps of an axis: its ends, and where it changes."""
    line = rows_at(view.rows, {other: other.step(here) for other in view.axes if other is not axis})
    rows = dict(sorted({axis.step(row): row for row in line}.items()))
    found = [recommendation.shortlist(view, row)[0] for row in rows.values()]
    choices = [(own.name, own.is_late, own.terms.eligible) for own in found]
    turns = {n for n in range(len(found)) if len(set(choices[max(n - 1, 0) : n + 2])) > 1}
    others = [n for n, step in enumerate(rows) if step != axis.step(here)]
    if turns and len(others) > most:
        others = [n for n in others if n in {others[0], *turns, others[-1]}]
    return [found[n] for n in evenly(others, most)]


def _assumptions(
    view: ResultView, contest: Contest | None, shortlist: Sequence[Alternative]
) -> Iterator[Block]:
    """Yield the inputs that the recommendation rests on, and how far they may be off."""
    chosen, *rivals = shortlist
    facts = [*recommendation.margins(contest, chosen, rivals)]
    if isinstance(row := chosen.job or chosen.rows[0], TrainingRow) and len(chosen.rows) == 1:
        facts.append(_stops(row))
    if rivals and not view.pay_differs and contest and not contest.choice:
        facts.append(
            "Every option pays the same for its GPUs. Any cost of setting one up is left out."
        )
    facts += [*answer.assumed(view, [chosen.name]), drivers.sentence(view, chosen.rows)]
    yield from filter(None, (*facts, *view.summary.defaults))


def _stops(row: TrainingRow) -> str:
    """Say how often the job stops, for how long, and how often it saves."""
    saves = "never saves a checkpoint"
    if interval := row.local_interval_s or row.interval_s:
        saves = f"saves a checkpoint every {interval_words(interval)}"
    if not row.mtbi_s:
        return f"No fault interrupts the job, and it {saves}."
    back = row.time_to_first_step_s
    again = f", and it trains again {format_duration(back, 2)} later" if back else ""
    every = format_duration(row.mtbi_s, 2)
    return f"On average a fault stops the job every {every}{again}. It {saves}."
