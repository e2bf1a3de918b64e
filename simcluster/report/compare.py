"""The tables of `compare`: a ranking of the policies for each point and job."""

from collections.abc import Iterator
from dataclasses import replace

from simcluster.decide.findings import Comparison, Contest, RankedPolicy
from simcluster.report import choice
from simcluster.report.blocks import Block, Cell, NamedPlot, Section, Table, Text, quiet
from simcluster.report.gains import (
    SAVINGS_HEADERS,
    gap_cells,
    gap_words,
    savings_cells,
    savings_note,
)
from simcluster.report.metrics import finish_times
from simcluster.report.text import MISSING, counted, listed, margin, percent, quoted, usual_decimals
from simcluster.report.view import ResultView, evenly

_IN_FULL, _FEW_LINES, _MOST_LINES = 4, 12, 40
"""Up to `_IN_FULL` rankings are shown whole. More get a line each."""


def sections(view: ResultView, found: Comparison) -> list[Section]:
    """Return the rankings with their plots, the bad runs, and the settings of stock policies."""
    rankings = found.rankings
    if len(rankings) > (1 if view.brief else _IN_FULL):
        first, rest = _leaders(view, found), []
    else:
        first, *rest = (_ranking(view, found, each, each is rankings[-1]) for each in rankings)
        if chosen := [_choice(view, each) for each in rankings if each.choice]:
            first, *rest = *chosen, *([] if view.brief else [first, *rest])
        parts = (_chances,) if view.brief else (_chances, _tail)
        rest += [part(view, each) for part in parts for each in rankings]
    if view.brief:
        more = quiet("--verbose adds each policy’s worst runs, and the stock policies’ settings.")
        return [replace(first, blocks=[*first.blocks, *_assumptions(found), more]), *rest]
    plots = [NamedPlot("cost")] * bool(view.choice) + [NamedPlot("differences")]
    return [replace(first, blocks=[*plots, *first.blocks]), *rest, _stock(found)]


def _most(view: ResultView) -> int:
    return _FEW_LINES if view.brief else _MOST_LINES


def _subject(view: ResultView, ranking: Contest) -> str:
    """Return the sweep point and the job that a ranking is for, in words."""
    point = view.point(next(r for r in view.rows if r.variant == ranking.policies[0].variant))
    job = "all jobs, weighted by their GPUs" if ranking.job is None else f"job {ranking.job}"
    return ", ".join(filter(None, (point, job))) if len(view.jobs) > 1 else point


def _choice(view: ResultView, ranking: Contest) -> Section:
    assert ranking.choice
    ranks = {entry.policy: entry.rank for entry in ranking.policies}
    blocks = [
        *choice.table(ranking.choice, _most(view), ranks),
        *_ties(ranking.policies[: _most(view)]),
    ]
    return Section(f"By {choice.MEASURES[ranking.choice.by]}", blocks, _subject(view, ranking))


def _ranking(view: ResultView, found: Comparison, ranking: Contest, explained: bool) -> Section:
    entries = ranking.policies
    assuming = {name for name, stock in found.stock.items() if stock.assumed}
    decimals = max(usual_decimals([entry.difference for entry in entries]), view.decimals)
    lines: list[list[Cell]] = []
    for entry in entries[: _most(view)]:
        name = f"{entry.policy} *" if entry.policy in assuming else entry.policy
        gain = [*gap_cells(entry.difference, decimals), *savings_cells(entry)]
        if entry.policy == view.policies[0]:
            gain = [quiet("baseline"), *[""] * 4]
        score = (
            f"{percent(entry.headline.mean, view.decimals)} {margin(entry.headline, view.decimals)}"
        )
        lines.append(
            [str(entry.rank), Text(name, "strong" if entry.rank == 1 else ""), score.strip(), *gain]
        )
    headers = ["", "policy", view.measure, "points", "95%", *SAVINGS_HEADERS]
    blocks: list[Block] = [Table(headers, lines, (0, *range(2, 8))).trimmed()]
    if len(entries) > _most(view):
        blocks.append(quiet(f"summary.json has {len(entries) - _most(view):,} more policies."))
    blocks += _ties(entries[: _most(view)])
    if explained:
        method = (
            f"Points are {view.measure} minus the baseline’s. Policies share a rank unless they "
            f"differ significantly (paired t tests, Holm-corrected, p < {found.risk:g})."
        )
        blocks.append(quiet(f"{method} {savings_note(entries)}"))
    title = f"{view.measure.capitalize()} against the baseline" if ranking.choice else "Ranking"
    return Section(title, blocks, _subject(view, ranking))


def _ties(entries: list[RankedPolicy]) -> Iterator[str]:
    """Yield a sentence for each policy that ties with some below it, without repeats."""
    rivals = {entry.policy: entry.indistinguishable_from for entry in entries}
    said: list[set[str]] = []
    for place, policy in enumerate(rivals, 1):
        names = [policy, *(below for below in list(rivals)[place:] if below in rivals[policy])]
        if len(names) < 2 or any(set(names) <= group for group in said):
            continue
        first, *rest = map(quoted, names)
        if all(set(names) <= {name, *rivals[name]} for name in names):
            said.append(set(names))
            yield f"{listed([first, *rest], 8)} are indistinguishable."
        else:
            yield f"{first} is indistinguishable from {listed(rest, 8)}."


def _chances(view: ResultView, ranking: Contest) -> Section:
    """Return a table of each policy's chance of being best, over the uncertain inputs."""
    entries = [entry for entry in ranking.policies[: _most(view)] if entry.chance_best is not None]
    if view.brief:
        entries = [entry for entry in entries if entry.chance_best or entry.rank == 1]
    by = ranking.choice.by if ranking.choice else "goodput"

    def regret(value: float) -> str:
        return f"{100 * value:.3f}" if by == "goodput" else choice.figure(by, value, gap=True)

    lines = [
        [entry.policy, percent(entry.chance_best, 0), regret(entry.expected_regret or 0)]
        for entry in entries
    ]
    lost = {"cost": "the extra cost", "finish": "the delay"}.get(by, f"the {view.measure} lost")
    table = Table(["policy", "chance of being best", "expected regret"], lines, (1, 2))
    note = (
        f"Regret is {lost}{', in points,' * (by == 'goodput')} from choosing this policy instead "
        "of the best one for the true inputs, on average."
    )
    if not view.brief:
        note += " So measuring the inputs first could gain at most the smallest regret."
    blocks: list[Block] = [table, quiet(note)] if lines else []
    return Section("Over the uncertain inputs", blocks, _subject(view, ranking))


def _tail(view: ResultView, ranking: Contest) -> Section:
    """Return a table of each policy's bad runs, and its goodput with perfectly timed saves."""
    entries, random = ranking.policies[: _most(view)], any(row.random for row in view.rows)
    times = ["finish P50", "P90", "P99"] if random else ["finish"]
    lines = [
        [
            entry.policy,
            percent(entry.p5, view.decimals) if random else "",
            *(
                finish_times(entry.finish_time_s, "unfinished")[: len(times)]
                if entry.finish_time_s
                else [""] * len(times)
            ),
            "" if entry.deadline_met is None else percent(entry.deadline_met, 1),
            percent(entry.ceiling.mean, view.decimals) if entry.ceiling else "",
        ]
        for entry in entries
    ]
    headers = ["policy", f"{view.measure} P5", *times, "deadline met", "ceiling"]
    table = Table(headers, lines, range(1, len(headers))).trimmed()
    notes = [
        quiet(
            "The ceiling is the goodput of the same job if it knew every fault in advance. So no "
            f"save schedule beats {quoted(entry.policy)} by over {gap_words(entry.headroom)}."
        )
        for entry in entries
        if entry.headroom
    ]
    blocks: list[Block] = [table, *notes[:1]] if len(table.headers) > 1 else []
    return Section(
        "Bad runs, and the ceiling" if notes else "Bad runs", blocks, _subject(view, ranking)
    )


def _leaders(view: ResultView, found: Comparison) -> Section:
    """Return a table with a line for each of many rankings. A page also has them in full."""
    shown, lines = evenly(found.rankings, _most(view)), list[list[Cell]]()
    decimals = max(usual_decimals([each.policies[0].difference for each in shown]), view.decimals)
    for ranking in shown:
        first = ranking.policies[0]
        lines.append(
            [
                _subject(view, ranking) or MISSING,
                Text(first.policy, "strong" if ranking.best else ""),
                percent(first.headline.mean, view.decimals),
                *gap_cells(first.difference, decimals),
                *_cost_cells(ranking),
                listed(first.indistinguishable_from, 3),
            ]
        )
    headers = ["", "leader", view.measure, "points", "95%", *choice.HEADERS, "", "tied with"]
    note = f"Points are {view.measure} minus that of the baseline, {quoted(view.policies[0])}. "
    note += "report.html and summary.json have each ranking in full."
    blocks: list[Block] = [Table(headers, lines, range(2, 8)).trimmed(), quiet(note)]
    if view.wide:
        whole = evenly(found.rankings, 10 * _MOST_LINES)
        parts = [
            section
            for one in whole
            for section in (
                _choice(view, one) if one.choice else _ranking(view, found, one, False),
                _chances(view, one),
                _tail(view, one),
            )
        ]
        blocks.append(Section("Each ranking", parts, counted(len(whole), "ranking"), folded=True))
    count = len(found.rankings)
    return Section(
        "The leaders", blocks, f"{len(shown)} of {count:,}" if len(shown) < count else ""
    )


def _cost_cells(ranking: Contest) -> list[Cell]:
    """Return the leader's cost and time, and a mark if even it misses a requirement."""
    if not (found := ranking.choice):
        return [""] * 4
    return [*choice.cells(found.policies[0]), Text("" if found.leaders else "not eligible", "bad")]


def _stock(found: Comparison) -> Section:
    lines: list[list[Cell]] = []
    for name, stock in found.stock.items():
        for index, (key, value) in enumerate(stock.settings.items()):
            lines.append(["" if index else name, quiet(f"{key}: {value}")])
    blocks: list[Block] = [Table(["", ""], lines), *_assumptions(found)] if lines else []
    return Section(
        "The stock policies", blocks, "also in the folder’s scenario.yaml, to copy and edit"
    )


def _assumptions(found: Comparison) -> list[str]:
    return [
        f"* Assumed for {quoted(name)}: {stock.assumed}."
        for name, stock in found.stock.items()
        if stock.settings and stock.assumed
    ]
