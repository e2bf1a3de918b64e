"""The tables of `compare`: a ranking of the policies for each point and job."""

from collections.abc import Iterator
from dataclasses import replace

from simcluster.decide.findings import Comparison, Contest, RankedPolicy
from simcluster.report import choice, options
from simcluster.report.blocks import Block, Cell, NamedPlot, Section, Table, Text, footnote, quiet
from simcluster.report.gains import SAVINGS_HEADERS, gap_cells, savings_cells, savings_note
from simcluster.report.text import (
    MISSING,
    capitalized,
    counted,
    joined,
    listed,
    percent,
    quoted,
    usual_decimals,
    with_margin,
)
from simcluster.report.view import ResultView, evenly

_IN_FULL, _FEW_LINES, _MOST_LINES = 4, 12, 40
"""Up to `_IN_FULL` rankings are shown whole. More get a line each."""


def sections(view: ResultView, found: Comparison) -> list[Section]:
    """Return the rankings with their plots, and the settings of the stock policies."""
    contests = found.rankings
    if len(contests) > (1 if view.brief else _IN_FULL):
        first, rest = _leaders(view, found), []
    else:
        first, *rest = (part for each in contests for part in _in_full(view, found, each))
    if view.brief:
        stock = ", and the stock policies’ settings" * bool(found.stock)
        more = quiet(f"--verbose adds each policy’s worst runs{stock}.")
        return [replace(first, blocks=[*first.blocks, *_assumptions(found), more]), *rest]
    plots = [NamedPlot("cost"), NamedPlot("differences")]
    return [replace(first, blocks=[*plots, *first.blocks]), *rest, _stock(found)]


def _most(view: ResultView) -> int:
    return _FEW_LINES if view.brief else _MOST_LINES


def _subject(view: ResultView, contest: Contest) -> str:
    """Return the sweep point and the job that a ranking is for, in words."""
    point = view.point(view.variants[contest.policies[0].variant][0])
    job = "all jobs, weighted by their GPUs" if contest.job is None else f"job {contest.job}"
    return joined(", ", point, job) if len(view.jobs) > 1 else point


def _in_full(view: ResultView, found: Comparison, contest: Contest) -> Iterator[Section]:
    """Yield the tables of one ranking: by its objective, against the baseline, and its risks."""
    entries, subject = contest.policies[: _most(view)], _subject(view, contest)
    ties, title, by = list(_ties(entries)), "Ranking", ""
    if contest.choice:
        by = f"by {choice.MEASURES[contest.choice.by]}"
        costs = options.ranking(view, contest, len(entries))
        yield Section(capitalized(by), [*costs, *ties], subject)
        ties, title = [], f"{view.measure.capitalize()} against the baseline"
    if not (contest.choice and view.brief):
        first, more = contest is found.rankings[0], len(contest.policies) - len(entries)
        notes = {
            f"Points are {view.measure} minus the baseline’s. Policies share a rank unless they "
            f"differ significantly (paired t tests, Holm-corrected, p < {found.risk:g}).": first,
            savings_note(entries): first and not contest.choice,
            f"summary.json has {more:,} more policies.": more,
        }
        yield Section(title, [_gains(view, found, contest), *ties, *footnote(notes)], subject)
    yield Section("Risks", _risks(view, entries), joined(", ", by, subject))


def _gains(view: ResultView, found: Comparison, contest: Contest) -> Block:
    """Tabulate each policy's goodput and gain on the baseline, the one to choose in bold."""
    entries = contest.policies[: _most(view)]
    assuming = {name for name, stock in found.stock.items() if stock.assumed}
    decimals = max(usual_decimals([entry.difference for entry in entries]), view.decimals)

    def line(own: RankedPolicy) -> list[Cell]:
        chosen = own.policy == contest.instead if contest.instead else own.rank == 1
        name = Text(own.policy + " *" * (own.policy in assuming), "strong" if chosen else "")
        gain = gap_cells(own.difference, decimals) + ([] if contest.choice else savings_cells(own))
        if own.policy == view.policies[0]:
            gain = [quiet("baseline")]
        return [str(own.rank), name, with_margin(own.headline, view.decimals), *gain]

    headers = ["", "policy", view.measure, "points", "95%", *SAVINGS_HEADERS]
    return Table(headers, list(map(line, entries)), (0, *range(2, 8))).trimmed()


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


def _risks(view: ResultView, entries: list[RankedPolicy]) -> list[Block]:
    """Return a table of each policy's chance of being best, its bad runs and its ceiling."""
    by, random = view.objective.by, any(row.random for row in view.rows)

    def line(own: RankedPolicy) -> list[Cell]:
        regret = own.expected_regret or 0
        lost = f"{100 * regret:.3f}" if by == "goodput" else choice.figure(by, regret, gap=True)
        odds = ["", ""] if own.chance_best is None else [percent(own.chance_best, 0), lost]
        bad = percent(own.p5, view.decimals) * random
        ceiling = percent(own.ceiling.mean, view.decimals) if own.ceiling else ""
        return [own.policy, *odds, *([] if view.brief else [bad, ceiling])]

    best = {"cost": "cheapest", "finish": "fastest"}.get(by, "best")
    headers = ["policy", f"chance of being {best}", "expected regret"]
    headers += [f"{view.measure} P5", "ceiling"]
    table = Table(headers, list(map(line, entries)), range(1, 5)).trimmed()
    lost = {"cost": "the extra cost", "finish": "the delay"}.get(by, "the points lost")
    meanings = {
        "expected regret": f"Regret is {lost}, on average, by choosing this policy instead of the "
        "best one for the true values of the uncertain inputs.",
        "ceiling": "The ceiling is the goodput if a checkpoint were saved just before each fault, "
        "which no save schedule can beat.",
    }
    notes = [quiet(meanings[header]) for header in table.headers if header in meanings]
    return [table, *notes] if table.headers[1:] else []


def _leaders(view: ResultView, found: Comparison) -> Section:
    """Return a table with a line for each of many rankings. A page also has them in full."""
    shown, count = evenly(found.rankings, _most(view)), len(found.rankings)
    decimals = max(usual_decimals([each.policies[0].difference for each in shown]), view.decimals)
    units = {choice.cost_unit(each.choice) for each in shown if each.choice}

    def line(contest: Contest) -> list[Cell]:
        first = contest.policies[0]
        own = options.ranked(view, contest)[first.policy]
        cost = joined(" ", choice.cost_words(own.terms), own.unit * (len(units) > 1))
        costs = [cost, choice.finish_words(own.terms)]
        return [
            _subject(view, contest) or MISSING,
            Text(first.policy, "strong" if contest.best else ""),
            percent(first.headline.mean, view.decimals),
            *gap_cells(first.difference, decimals),
            *(costs if contest.choice else ["", ""]),
            Text(own.on_time, "bad" if own.is_late else ""),
            Text("" if contest.leaders else "not eligible", "bad"),
            listed(first.indistinguishable_from, 3),
            Text(contest.instead or "", "good"),
        ]

    headers = ["", "leader", view.measure, "points", "95%", "cost", "finish", "on time"]
    headers += ["", "tied with", "choose instead"]
    note = f"Points are {view.measure} minus that of the baseline, {quoted(view.policies[0])}. "
    note += "report.html and summary.json have each ranking in full."
    blocks: list[Block] = [Table(headers, [*map(line, shown)], range(2, 8)).trimmed(), quiet(note)]
    if view.wide:
        whole = evenly(found.rankings, 10 * _MOST_LINES)
        parts = [part for each in whole for part in _in_full(view, found, each)]
        blocks.append(Section("Each ranking", parts, counted(len(whole), "ranking"), folded=True))
    return Section("The leaders", blocks, f"{len(shown)} of {count:,}" * (len(shown) < count))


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
