"""Which uncertain input to measure first: its share of the variance of what the user is after."""

import re
from collections.abc import Sequence

from simcluster.report.blocks import Cell, Section, Table, quiet
from simcluster.report.text import percent
from simcluster.report.view import ResultView
from simcluster.scenario.model.values import write
from simcluster.stats.drivers import LUCK
from simcluster.store.summary import Drawn, Row
from simcluster.units import format_duration

Shares = dict[str, float]

_MOST_ENTRIES = 12


def sentence(view: ResultView, rows: Sequence[Row] = ()) -> str:
    """Say which guess matters most for these rows, or the advised ones, or that there is none."""
    if not any(row.uncertain for row in view.rows):
        if view.plain:
            return "Every input is taken as exact, with no allowance for a wrong guess."
        return "All inputs were taken as exact: list guesses, with ranges, under “uncertain”."
    (figure, field), rows = _figure(view), rows or view.advised
    known = [shares for row in rows if (shares := getattr(row, field))]
    if not any((shares := _mean(known)).values()):
        return ""
    (name, share), (second, part), *_ = sorted(shares.items(), key=lambda each: -each[1])
    variance = f"{percent(share, 0)} of the variance in {figure}{', on average' * bool(known[1:])}"
    if name == LUCK:
        return f"Random faults explain {variance}, more than any uncertain input does."
    ranges = {_range_words(row.uncertain[name]) for row in rows if name in row.uncertain}
    given = min(ranges) if len(ranges) == 1 else ""
    if view.plain:
        guess = given and f" It may be {given}."
        guess = re.sub(r"×(\S+) to ×(\S+)\.$", r"\1 to \2 times the figure given.", guess)
        most = f"The guess that matters most is the {view.key(name)}."
        return (
            f"{most}{guess} The figures allow for that. It explains {variance}: measure it first."
        )
    guess = given and f", and may be {given}"
    then = "random faults explain" if second == LUCK else f"{second} explains"
    return f"Measure {name} first: it explains {variance}{guess}; {then} {percent(part, 0)}."


def section(view: ResultView) -> Section:
    """Return a table of each uncertain input's range and share of variance."""
    (rows, which), (figure, field) = view.featured(view.rows, view.detail.columns), _figure(view)
    columns: list[Shares] = [getattr(row, field) or {} for row in rows]
    headers, note = view.names(rows), f"share of the variance in {figure}"
    if len(view.rows) == 1:
        # Results of release 0.1 have the shares of goodput alone.
        found = {figure: columns[0], view.measure: rows[0].drivers or {}}
        headers, columns = [k for k in found if found[k]], list(filter(None, found.values()))
        note = "share of the variance"
    ranges = {name: drawn for row in reversed(rows) for name, drawn in row.uncertain.items()}
    mean = _mean(columns[:1] if len(view.rows) == 1 else columns)

    def cells(name: str) -> list[Cell]:
        return [percent(shares.get(name), 0) for shares in columns]

    names = sorted(ranges, key=lambda name: -mean.get(name, 0.0))[:_MOST_ENTRIES]
    lines: list[list[Cell]] = [[n, quiet(_range_words(ranges[n])), *cells(n)] for n in names]
    if mean:
        joint = [max(1 - sum(shares.values()), 0) * any(shares.values()) for shares in columns]
        lines.append(["random faults", "", *cells(LUCK)])
        if max(joint) >= 0.005:
            lines.append(["inputs acting together", "", *(percent(each, 0) for each in joint)])
    table = Table(["", "90% range", *headers], lines, range(2, 2 + len(headers)))
    note = (
        note if mean else "their shares of the variance were not estimated"
    ) + f", in {which}" * bool(which)
    return Section("What is not known", [table] if ranges else [], note)


def _figure(view: ResultView) -> tuple[str, str]:
    """Return the figure that the objective makes matter, and the rows' field with its shares."""
    if view.objective.by == "cost":
        return "cost", "cost_drivers"
    if any(row.work_s for row in view.training):
        return "finish time", "finish_drivers"
    return view.measure, "drivers"


def _mean(rows: Sequence[Shares]) -> Shares:
    known = list(filter(None, rows))
    names = dict.fromkeys(name for shares in known for name in shares)
    return {name: sum(each.get(name, 0.0) for each in known) / len(known) for name in names}


def _range_words(drawn: Drawn) -> str:
    if drawn.kind == "times":
        return f"×{drawn.p5:.3g} to ×{drawn.p95:.3g}"
    if drawn.kind == "duration":
        return f"{format_duration(drawn.p5)} to {format_duration(drawn.p95)}"
    return f"{write(drawn.kind, drawn.p5, 3)} to {write(drawn.kind, drawn.p95, 3)}"
