"""The tables of a run that the terminal, the page and a notebook share."""

from collections.abc import Callable, Sequence

from simcluster.decide.sweep.grid import R
from simcluster.ledger import BUCKETS
from simcluster.report.blocks import Bar, Block, Cell, Table, Text, footnote, quiet
from simcluster.report.gains import gap_cells
from simcluster.report.metrics import FINISH_QUANTILES, finish_times
from simcluster.report.odds import chance_in_table
from simcluster.report.readings import figure
from simcluster.report.text import label, margin, number, percent, usual_decimals
from simcluster.report.view import ResultView, losses_in, mean, share
from simcluster.store.summary import Row, SourceLosses, TrainingRow
from simcluster.units import format_duration


def labelled(
    view: ResultView,
    rows: Sequence[R],
    headers: Sequence[str],
    cells: Callable[[R], Sequence[Cell]],
    last: str | None = None,
) -> Table:
    """Return a table with a line for each row: its labels, unless repeated, and then `cells`.

    The cells under `headers` are numbers. `last` is the header of one more cell, of text.
    """
    lines: list[list[Cell]] = []
    label_headers, all_labels = view.labels(rows)
    first = len(label_headers)
    above = [""] * first
    for row, labels in zip(rows, all_labels, strict=True):
        same = next((n for n in range(first - 1) if labels[n] != above[n]), max(first - 1, 0))
        # A page may show a row apart from the one above, so it dims a repeat and does not drop it.
        repeats: list[Cell] = [quiet(label) if view.wide else "" for label in labels[:same]]
        lines.append([*repeats, *labels[same:], *cells(row)])
        above = labels
    titles = [*label_headers, *headers, *([] if last is None else [last])]
    return Table(titles, lines, range(first, first + len(headers))).trimmed()


def results(view: ResultView, rows: Sequence[Row], which: str = "") -> list[Block]:
    """Return a table of rows against the baseline. `which` names them, unless they are all."""
    gaps = [row.difference for row in view.rows if row.difference]
    decimals = max(usual_decimals(gaps), view.decimals)
    by = view.objective.by
    marks = [view.grid.mark(row) for row in rows]
    names = ("objective", "deadline_met", "cost" * (by != "cost"))
    outcomes = [m for n, m in view.grid.metrics.items() if n in names and any(map(m.read, rows))]

    def cells(row: Row) -> list[Cell]:
        mark, gap, paid = view.grid.mark(row), list[Cell](["", ""]), ""
        if view.compares and row.difference:
            baseline = row.policy == view.policies[0]
            gap = [quiet("baseline"), ""] if baseline else gap_cells(row.difference, decimals)
        if view.pay_differs and isinstance(row, TrainingRow):
            paid = percent(row.paid_goodput.mean, view.decimals)
        highest = by == "goodput" and mark not in ("", "recommended")
        score = Text(percent(mean(row), view.decimals), "strong" if highest else "")
        more = [figure(metric, metric.read(row), view.decimals) for metric in outcomes]
        within = quiet(margin(row.headline, view.decimals))
        verdict = Text(mark, "good" if mark in ("best", "recommended") else "")
        return [score, within, *gap, paid, *more, verdict]

    headers = [view.measure, "95%", "vs baseline", "95%", "paid", *(m.title for m in outcomes)]
    notes = {
        "Differences are in percentage points, on the same faults.": view.compares,
        f"“leads”: first by {by}, though another may be cheaper or on time.": "leads" in marks,
        "Policies are ranked over all the jobs together.": any(marks) and len(view.jobs) > 1,
        "“tied”: not significantly different from the best.": "tied" in marks,
        "“paid” is goodput over all GPU-hours, spares included.": view.pay_differs,
        f"These are {which}; summary.csv has all.": which,
    }
    return [labelled(view, rows, headers, cells, ""), *footnote(notes)]


def ledger(
    view: ResultView,
    rows: Sequence[TrainingRow],
    *,
    explained: bool = False,
    most: int = len(BUCKETS),
) -> Table:
    """Return a table of time by bucket. Past `most` losses, the smallest share one line.

    `explained` adds Google's names and, for one row, the definitions.
    """
    losses, lines = losses_in(rows), []
    longest = max((share(rows[0], bucket) for bucket in losses), default=0)
    ranked = sorted(losses, key=lambda bucket: -max(share(row, bucket) for row in rows))
    rest = ranked[most - 1 :] if len(losses) > most else []

    def amounts(*buckets: str) -> list[Cell]:
        shares = [percent(share(row, *buckets) or None) for row in rows]
        time = format_duration(sum(rows[0].ledger_s[bucket] for bucket in buckets))
        return [*shares, time] if len(rows) == 1 else [*shares]

    for bucket in ("productive", *(loss for loss in losses if loss not in rest)):
        line = [Text(label(bucket), bucket=bucket), *amounts(bucket)]
        if len(rows) == 1:
            bar = Bar(share(rows[0], bucket) / longest, bucket) if bucket in losses else ""
            line.append(quiet(BUCKETS[bucket].meaning) if explained else bar)
        if explained:
            line.append(Text(", ".join(BUCKETS[bucket].badput), "code"))
        lines.append(line)
    if rest:
        lines.append([f"{len(rest)} smaller losses", *amounts(*rest), *[""] * (len(rows) == 1)])
    headers = ["share", "time", ""] if len(rows) == 1 else view.names(rows)
    if view.brief and len(view.rows) == 1:
        headers = [""] * len(headers)
    google = ["Google’s badput name"] if explained else []
    return Table(["", *headers, *google], lines, range(1, max(len(rows), 2) + 1))


def ledger_by_row(view: ResultView, rows: Sequence[TrainingRow]) -> Table:
    """Return a table of time shares with a line for each row, and a column for each bucket."""
    buckets = ["productive", *losses_in(rows)]
    headers = list(map(label, buckets))
    return labelled(view, rows, headers, lambda r: [percent(share(r, b) or None) for b in buckets])


def sources(view: ResultView, rows: Sequence[TrainingRow], most: int) -> list[Block]:
    """Return a table of each source's faults and the time that they cost, the costliest first."""
    absent = SourceLosses(faults=0, loss_s=0, expected_faults=None)

    def lost(row: TrainingRow, name: str) -> float:
        return row.sources.get(name, absent).loss_s / row.wall_s

    def cells(row: TrainingRow, name: str) -> list[Cell]:
        source = row.sources.get(name, absent)
        expected = "" if source.expected_faults is None else number(source.expected_faults)
        if len(rows) > 1:
            of_due = f" of {expected} due" if expected and row.counts["avoided_faults"] else ""
            return [f"{number(source.faults)}{of_due} ({percent(lost(row, name), 1)})"]
        cost = [percent(lost(row, name)), format_duration(source.loss_s)]
        cost.append(percent(source.downsized_s / row.wall_s) if source.downsized_s else "")
        return [number(source.faults), quiet(expected), *cost]

    names = list(dict.fromkeys(name for row in rows for name in row.sources))
    names.sort(key=lambda name: -sum(lost(row, name) for row in rows))
    lines = [[name, *(cell for row in rows for cell in cells(row, name))] for name in names[:most]]
    single = ["faults", "expected", "share lost", "time lost", "downsized"]
    headers = ["", *(single if len(rows) == 1 else view.names(rows))]
    avoided = [row.counts["avoided_faults"] for row in rows]
    if any(avoided):
        lines.append([quiet("avoided on notice"), *(quiet(number(n)) for n in avoided)])
    notes = {
        "A fault is avoided if its part is swapped out on notice, before it strikes. The stop for "
        "that counts as time lost to its source.": any(avoided),
        f"summary.json has {len(names) - most} more sources, each costing less.": names[most:],
    }
    table = Table(headers, lines, range(1, len(headers))).trimmed()
    return [table, *footnote(notes)] if names else []


def spread(view: ResultView, rows: Sequence[TrainingRow]) -> Table:
    """Return a table of the percentiles of goodput and finish time over the replications."""

    def cells(row: TrainingRow) -> list[str]:
        goodput = row.goodput_spread
        return [
            *map(percent, (goodput.min, goodput.p5, goodput.p50, goodput.p95, goodput.max)),
            *(["", "", ""] if row.finished is None else finish_times(row.finish_time_s)),
            "" if row.deadline_s is None else chance_in_table(row.deadline_met, row.random),
        ]

    finishes = [f"finish {quantile}" for quantile in FINISH_QUANTILES]
    headers = ["worst", "P5", "median", "P95", "best", *finishes, "deadline met"]
    return labelled(view, rows, headers, cells)
