"""The answer and the table of `sensitivity`: what each twofold improvement gains."""

import math
from collections.abc import Iterator

from simcluster.decide.search_findings import Gain, Sensitivity
from simcluster.report.blocks import Cell, NamedPlot, Section, Table, Text, quiet
from simcluster.report.gains import (
    gap_cells,
    gap_words,
    is_gain,
    savings_cells,
    savings_note,
    savings_words,
)
from simcluster.report.text import NINES, listed, usual_decimals
from simcluster.report.view import ResultView
from simcluster.units import format_duration


def answer(found: Sensitivity) -> Iterator[str]:
    """Which key to improve first, and what re-tuning the interval alone gains."""
    top, retuned = found.gains[0], found.retuned
    if top.gain.low is None:
        yield "One replication cannot rank the gains: ask for more."
    elif top.gain.mean <= 0 or not top.gain.excludes_zero:
        yield "No twofold improvement makes a difference that the data can show."
    else:
        gain = ", or ".join(filter(None, (gap_words(top.gain), savings_words(top))))
        yield f"Fix {top.key} first: {top.change} gains {gain}."
        if top.indistinguishable_from:
            yield f"The gain of {listed(top.indistinguishable_from)} cannot be told from it."
    if retuned and is_gain(retuned.gain):
        yield f"Before that, re-tuning the interval gains {gap_words(retuned.gain)} for free."
    elif retuned and retuned.gain.low is not None:
        yield "The checkpoint interval is already as good as the search could find."


def section(view: ResultView, found: Sensitivity) -> Section:
    """The gains as a plot and a table, the largest first."""
    gains, retuned = found.gains, found.retuned
    decimals = max(usual_decimals([each.gain for each in gains]), 0 if view.training else NINES)

    def line(name: Cell, change: str, each: Gain) -> list[Cell]:
        # Money is GPU-hours at a price, and a terminal has no room for both.
        _, hours, money = savings_cells(each)
        return [name, quiet(change), *gap_cells(each.gain, decimals), money or hours]

    headers = ["", "", "points", "95%", "GPU-hours" if gains[0].money is None else "money"]
    lines = [line(each.key, each.change, each) for each in gains]
    note = f"Gains overlap, so they do not add up. {savings_note(gains, 'The amounts')}"
    if retuned:
        ends = (each.interval_s or math.inf for each in (found.as_written, retuned))
        one = len(view.jobs) == 1 and all(row.local_interval_s is None for row in view.training)
        change = " → ".join(map(format_duration, ends)) if one else ""
        lines.insert(0, line(Text("re-tuning alone", "strong"), change, retuned))
        note = f"The other gains come on top of re-tuning, each with its own best interval. {note}"
    table = Table(headers, lines, range(2, 5)).trimmed()
    return Section(
        "What to fix first", [NamedPlot("sensitivity"), table, quiet(note)], "each twice as good"
    )
