"""The answer and the table of `sensitivity`: what each twofold improvement gains."""

import math
from collections.abc import Iterator

from simcluster.decide.search_findings import Gain, Sensitivity
from simcluster.report import choice
from simcluster.report.blocks import Block, Cell, NamedPlot, Section, Table, Text, quiet
from simcluster.report.gains import (
    gap_cells,
    gap_words,
    is_gain,
    savings_cells,
    savings_note,
    savings_words,
)
from simcluster.report.optimize import set_flags
from simcluster.report.text import NINES, joined, listed, usual_decimals
from simcluster.report.view import ResultView
from simcluster.units import format_duration

_HEADERS = {"cost": "cost saved", "finish": "time saved"}


def answer(view: ResultView, found: Sensitivity) -> Iterator[str]:
    """Yield which key to improve first, and what re-tuning the checkpoint interval alone gains."""
    top, retuned = found.gains[0], found.retuned
    if top.by_objective.low is None:
        yield "One replication cannot rank the gains: ask for more."
        return
    if top.helps:
        saved = savings_words(top) * (found.by == "goodput")
        effect = joined(", or ", _effect(found, top), saved)
        yield f"Fix {view.key(top.key, 'the')} first: {top.change} {effect}."
        if tied := [view.key(key, "the") for key in top.indistinguishable_from]:
            yield f"Improving {listed(tied)} gains as much, within noise."
    else:
        yield "No twofold improvement makes a statistically significant difference."
    if retuned and retuned.helps:
        yield f"Re-tuning the checkpoint interval alone {_effect(found, retuned)}, for free."
    elif retuned and should_retune(found):
        yield (
            f"Re-tuning the checkpoint interval alone gains {gap_words(retuned.gain)} of goodput "
            "for free, though it leaves the odds as they are."
        )
    elif retuned:
        yield "The checkpoint interval is already as good as the search could find."


def should_retune(found: Sensitivity) -> bool:
    """Return whether another save interval gains by the objective or, at level odds, in goodput."""
    if not (retuned := found.retuned):
        return False
    return retuned.helps or (found.by == "deadline" and is_gain(retuned.gain))


def _effect(found: Sensitivity, gain: Gain) -> str:
    gap, size = gain.by_objective, choice.figure(found.by, gain.by_objective.mean)
    if found.choice and found.by == "cost":
        return f"saves {size} {choice.cost_unit(found.choice)}"
    return {
        "goodput": f"gains {gap_words(gap)}",
        "finish": f"finishes the work {size} sooner",
        "deadline": f"raises the chance of meeting the deadline by {gap_words(gap)}",
    }[found.by]


def sections(view: ResultView, found: Sensitivity) -> list[Section]:
    """Return the gains as a plot and a table, the largest first, and the flags for the first."""
    gains, retuned, by = found.gains, found.retuned, found.by
    gaps = [each.by_objective for each in gains]
    decimals = max(usual_decimals(gaps), 0 if view.training else NINES)

    def line(name: Cell, change: str, each: Gain) -> list[Cell]:
        # Money is GPU-hours at a price, and a terminal has no room for both.
        (days, hours, money), gap = savings_cells(each), each.by_objective
        if by not in _HEADERS:
            return [name, quiet(change), *gap_cells(gap, decimals), money or hours or days]
        size, noise = (choice.figure(by, abs(number)) for number in (gap.mean, gap.margin))
        margin = quiet(f"±{noise}" if gap.margin else "")
        return [name, quiet(change), "−" * (gap.mean < 0) + size, margin]

    unpriced = "days" if gains[0].gpu_hours is None else "GPU-hours"
    saved = unpriced if gains[0].money is None else "money"
    headers = ["", "", _HEADERS.get(by, "points"), "95%", saved]
    lines = [line(view.key(each.key), each.change, each) for each in gains]
    amounts = "" if by in _HEADERS else savings_note(gains, "Amounts in the last column")
    note = f"Gains overlap, so they do not add up. {amounts}"
    if retuned:
        ends = (each.interval_s or math.inf for each in (found.as_written, retuned))
        one = len(view.jobs) == 1 and all(row.local_interval_s is None for row in view.training)
        change = " → ".join(map(format_duration, ends)) if one else ""
        lines.insert(0, line(Text("re-tuning alone", "strong"), change, retuned))
        note = f"Rows below the first use the best save interval, before and after. {note}"
    blocks: list[Block] = [NamedPlot("sensitivity"), Table(headers, lines, range(2, 5)).trimmed()]
    advised = gains[0] if gains[0].helps else retuned
    return [
        Section("What to fix first", [*blocks, quiet(note)], "each twice as good"),
        Section("To simulate the first fix", set_flags(advised.settings if advised else {})),
    ]
